//! Time, threads and state that stays usable in a forked child.

use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, mpsc};
use std::time::Duration;

use crate::settings::SETTINGS;

/// The SDK's clock.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is a valid place.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64 + SETTINGS.clock_offset_ns
}

pub fn sleep_until(time: u64) {
    let remaining = time.saturating_sub(now());
    if remaining > 0 {
        std::thread::sleep(Duration::from_nanos(remaining));
    }
}

/// A panic aborts at the C boundary, so no lock is ever found poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD_ID: Cell<u64> = const { Cell::new(0) };
    static HELD_FOR_FORK: Cell<Option<MutexGuard<'static, crate::hip::Runtime>>> =
        const { Cell::new(None) };
}

pub fn thread_id() -> u64 {
    if THREAD_ID.get() == 0 {
        // SAFETY: no preconditions.
        THREAD_ID.set(unsafe { libc::gettid() } as u64);
    }
    THREAD_ID.get()
}

/// Lets a forked child go on using its parent's streams, memory and kernels.
pub fn prepare_for_forks() {
    extern "C" fn before() {
        HELD_FOR_FORK.set(Some(lock(&crate::hip::RUNTIME)));
    }
    extern "C" fn in_parent() {
        HELD_FOR_FORK.take();
    }
    extern "C" fn in_child() {
        HELD_FOR_FORK.take();
        THREAD_ID.set(0);
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers live as long as the library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

/// A value that a forked child makes anew, since its parent's threads may have held its locks.
pub struct PerProcess<T>(AtomicPtr<(u64, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&self) -> &T {
        let generation = GENERATION.load(Ordering::Relaxed);
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: null, or a box that is never freed.
            match unsafe { current.as_ref() } {
                Some((made_in, value)) if *made_in == generation => return value,
                _ => {
                    let fresh = Box::into_raw(Box::new((generation, T::default())));
                    // The loser of a race leaks its value.
                    let (success, failure) = (Ordering::Release, Ordering::Relaxed);
                    let _ = self.0.compare_exchange(current, fresh, success, failure);
                }
            }
        }
    }
}

type Job = Box<dyn FnOnce() + Send>;

/// A thread that runs jobs in order.
#[derive(Clone)]
pub struct Worker(mpsc::Sender<Job>);

impl Worker {
    pub fn spawn() -> Self {
        let (sender, receiver) = mpsc::channel::<Job>();
        std::thread::spawn(move || receiver.into_iter().for_each(|job| job()));
        Self(sender)
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(job)).expect("workers never end");
    }

    /// Waits for the jobs given so far.
    pub fn wait(&self) {
        let done = std::sync::Arc::new(std::sync::Barrier::new(2));
        let reached = done.clone();
        self.run(move || _ = reached.wait());
        done.wait();
    }
}
