//! HSA's signal thread. It tells tools of finished work late and in reverse, and runs host
//! functions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use crate::api::HostNodeParams;
use crate::process::{PerProcess, lock, now};

/// How long the thread lets completions gather.
const LAG_NS: u64 = 200_000;
/// Submitters wait when so many completions are outstanding, which keeps memory flat.
const CAPACITY: usize = 2048;

/// When it is due, and a serial number.
type Key = (u64, u64);

struct Job {
    awaited: bool,
    run: Box<dyn FnOnce() + Send>,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<Key, Job>,
    /// The jobs that are host functions, until they have run.
    host_functions: BTreeSet<Key>,
    serial: u64,
    awaited: usize,
    /// `None` until the thread is started.
    wakes_at: Option<u64>,
}

#[derive(Default)]
struct SignalThread {
    state: Mutex<State>,
    new_job: Condvar,
    progress: Condvar,
}

static THREAD: PerProcess<SignalThread> = PerProcess::new();

impl SignalThread {
    fn wait_until(&self, done: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waiting = |state: &mut State| !done(state);
        self.progress
            .wait_while(lock(&self.state), waiting)
            .unwrap()
    }

    fn add(&'static self, due: u64, job: Job, is_host_function: bool) {
        let mut state = self.wait_until(|state| state.awaited < CAPACITY);
        state.serial += 1;
        state.awaited += usize::from(job.awaited);
        let key = (due, state.serial);
        state.jobs.insert(key, job);
        if is_host_function {
            state.host_functions.insert(key);
        }
        match state.wakes_at {
            Some(wakes_at) if wakes_at <= due + LAG_NS => return,
            Some(_) => self.new_job.notify_one(),
            None => drop(std::thread::spawn(|| self.run())),
        }
        state.wakes_at = Some(due + LAG_NS);
    }

    fn run(&self) {
        let mut state = lock(&self.state);
        loop {
            let first_due = state.jobs.first_key_value().map(|((due, _), _)| *due);
            let wakes_at = first_due.map_or(u64::MAX, |due| due + LAG_NS);
            state.wakes_at = Some(wakes_at);
            let time = now();
            if time < wakes_at {
                let timeout = Duration::from_nanos(wakes_at - time);
                state = self.new_job.wait_timeout(state, timeout).unwrap().0;
                continue;
            }
            let later = state.jobs.split_off(&(time, 0));
            let due = std::mem::replace(&mut state.jobs, later);
            let awaited = due.values().filter(|job| job.awaited).count();
            let is_host_function = |(key, _): &(Key, Job)| state.host_functions.contains(key);
            let (functions, reports): (Vec<_>, Vec<_>) =
                due.into_iter().partition(is_host_function);
            let finished: Vec<_> = functions.iter().map(|(key, _)| *key).collect();
            drop(state);

            for (_, job) in reports.into_iter().rev().chain(functions) {
                (job.run)();
            }
            state = lock(&self.state);
            state.awaited -= awaited;
            for key in finished {
                state.host_functions.remove(&key);
            }
            self.progress.notify_all();
        }
    }
}

/// Runs `report` some time after `due`. [`settle`] waits for it if it is `awaited`.
pub fn deliver(due: u64, awaited: bool, report: impl FnOnce() + Send + 'static) {
    let run = Box::new(report);
    THREAD.get().add(due, Job { awaited, run }, false);
}

pub fn call_on_signal_thread(due: u64, host: HostNodeParams) {
    let run = Box::new(move || (host.function)(host.data));
    THREAD.get().add(due, Job { awaited: true, run }, true);
}

pub fn wait_for_host_functions(due_by: u64) {
    let done = |state: &State| {
        state
            .host_functions
            .first()
            .is_none_or(|key| key.0 > due_by)
    };
    drop(THREAD.get().wait_until(done));
}

/// Waits until tools have heard of all the work submitted so far.
pub fn settle() {
    crate::hip::stream::catch_up();
    drop(THREAD.get().wait_until(|state| state.awaited == 0));
}
