//! Streams, and the hardware queues that they share.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::error::{Error, Result};
use super::graph::capture::{self, Capture};
use super::handles::Handles;
use super::work::{Submission, Work};
use super::{code, device, runtime};
use crate::api::{self, Out, Ptr, Stream};
use crate::gpu::completion;
use crate::gpu::queue::Queue;
use crate::process::{PerProcess, Worker, now, thread_id};
use crate::settings::SETTINGS;

const NON_BLOCKING: u32 = 1;

pub struct State {
    pub queue: Queue,
    /// When the work given so far ends.
    pub busy_until: u64,
    pub capture: Option<Capture>,
    /// Whether it takes turns with its device's null stream.
    blocking: bool,
}

/// A hardware queue, and how many streams and execs use it.
struct Shared {
    queue: Queue,
    priority: i32,
    users: usize,
}

pub struct Streams {
    pub all: Handles<State>,
    queues: Vec<Shared>,
    /// The streams that HIP makes on first use, by GPU and thread; the null stream's thread is 0.
    implicit: HashMap<(usize, u64), Ptr>,
}

impl Default for Streams {
    fn default() -> Self {
        Self {
            all: Handles::new(0x57),
            queues: Vec::new(),
            implicit: HashMap::new(),
        }
    }
}

impl Streams {
    /// A new queue until the GPU has its share, then the least used one.
    pub fn acquire_queue(&mut self, gpu: usize, priority: i32) -> Queue {
        let fits = |shared: &Shared| shared.queue.gpu == gpu && shared.priority == priority;
        if self.queues.iter().filter(|shared| fits(shared)).count() < SETTINGS.hardware_queues {
            let queue = Queue::new(self.queues.len(), gpu);
            self.queues.push(Shared {
                queue,
                priority,
                users: 0,
            });
        }
        let candidates = self.queues.iter_mut().filter(|shared| fits(shared));
        let shared = candidates.min_by_key(|shared| shared.users).unwrap();
        shared.users += 1;
        shared.queue
    }

    pub fn release_queue(&mut self, queue: Queue) {
        self.queues[queue.index].users -= 1;
    }

    fn create(&mut self, gpu: usize, flags: u32, priority: i32) -> Ptr {
        let queue = self.acquire_queue(gpu, priority);
        self.all.insert(State {
            queue,
            busy_until: 0,
            capture: None,
            blocking: flags & NON_BLOCKING == 0,
        })
    }

    /// The handle of the stream that the calling thread means.
    pub fn resolve(&mut self, stream: Stream) -> Ptr {
        let thread = match stream {
            Stream::NULL | Stream::LEGACY => 0,
            Stream::PER_THREAD => thread_id(),
            Stream(address) => return Ptr(address),
        };
        let gpu = device::current_gpu();
        if let Some(&handle) = self.implicit.get(&(gpu, thread)) {
            return handle;
        }
        let handle = self.create(gpu, 0, 0);
        self.implicit.insert((gpu, thread), handle);
        handle
    }

    pub fn get(&mut self, stream: Stream) -> Result<&mut State> {
        let handle = self.resolve(stream);
        self.all.get_mut(handle).ok_or(Error::InvalidHandle)
    }

    /// When the next work may start on a stream, by the null stream's rules.
    pub fn ready_at(&self, handle: Ptr) -> u64 {
        let Some(state) = self.all.get(handle) else {
            return 0;
        };
        let gpu = state.queue.gpu;
        match self.implicit.get(&(gpu, 0)) {
            Some(&null) if null == handle => self.last_end(|other| other.blocking, gpu),
            Some(&null) if state.blocking => {
                let null = self.all.get(null).map_or(0, |null| null.busy_until);
                state.busy_until.max(null)
            }
            _ => state.busy_until,
        }
    }

    pub fn extend(&mut self, handle: Ptr, end: u64) {
        if let Some(state) = self.all.get_mut(handle) {
            state.busy_until = state.busy_until.max(end);
        }
    }

    fn last_end(&self, counts: impl Fn(&State) -> bool, gpu: usize) -> u64 {
        let states = self
            .all
            .values()
            .filter(|state| state.queue.gpu == gpu && counts(state));
        states.map(|state| state.busy_until).max().unwrap_or(0)
    }
}

/// With direct dispatch off, a thread of HIP's submits what the app's threads ask for.
static DISPATCHER: PerProcess<OnceLock<Worker>> = PerProcess::new();

/// Waits until every stream's `busy_until` is up to date.
pub fn catch_up() {
    if let Some(dispatcher) = DISPATCHER.get().get() {
        dispatcher.wait();
    }
}

/// Runs or captures the work that `prepare` makes for the stream's GPU.
pub fn enqueue(stream: Stream, prepare: impl FnOnce(usize) -> Result<Work>) -> Result {
    super::start_hsa();
    let (handle, queue, capturing) = {
        let streams = &mut runtime().streams;
        let handle = streams.resolve(stream);
        let state = streams.all.get(handle).ok_or(Error::InvalidHandle)?;
        (handle, state.queue, state.capture.is_some())
    };
    let work = prepare(queue.gpu)?;
    if capturing {
        return capture::append(stream, work);
    }
    let submit = move || {
        let ready = runtime().streams.ready_at(handle);
        let mut submission = Submission::new(handle.0, false);
        submission.add(&work, queue, ready, &[]);
        let end = submission.finish();
        runtime().streams.extend(handle, end);
    };
    if SETTINGS.direct_dispatch {
        submit();
    } else {
        DISPATCHER.get().get_or_init(Worker::spawn).run(submit);
    }
    Ok(())
}

/// What the `_spt` functions make of a stream.
pub fn per_thread(stream: Stream) -> Stream {
    match stream {
        Stream::NULL => Stream::PER_THREAD,
        other => other,
    }
}

pub fn create(made: Out<Stream>) -> Result {
    create_with_flags(made, 0)
}

pub fn create_with_flags(made: Out<Stream>, flags: u32) -> Result {
    create_with_priority(made, flags, 0)
}

pub fn create_with_priority(made: Out<Stream>, flags: u32, priority: i32) -> Result {
    super::start_hsa();
    let gpu = device::current_gpu();
    code::built_in(code::COPY, gpu);
    made.set(Stream(runtime().streams.create(gpu, flags, priority).0));
    Ok(())
}

pub fn destroy(stream: Stream) -> Result {
    catch_up();
    let state = {
        let streams = &mut runtime().streams;
        let state = streams
            .all
            .remove(Ptr(stream.0))
            .ok_or(Error::InvalidHandle)?;
        streams.release_queue(state.queue);
        state
    };
    wait_until(state.busy_until);
    Ok(())
}

/// Host functions have run by then, but tools may not yet have heard of the kernels.
pub fn wait_until(time: u64) {
    api::hsa_signal_wait_scacquire(time, 0, 0, u64::MAX, 0);
    completion::wait_for_host_functions(time);
}

fn busy_until(stream: Stream) -> Result<u64> {
    catch_up();
    let streams = &mut runtime().streams;
    if streams.get(stream)?.capture.is_some() {
        return Err(Error::StreamCaptureUnsupported);
    }
    let handle = streams.resolve(stream);
    Ok(streams.ready_at(handle))
}

pub fn synchronize(stream: Stream) -> Result {
    busy_until(stream).map(wait_until)
}

pub fn query(stream: Stream) -> Result {
    let done = busy_until(stream)? <= now();
    done.then_some(()).ok_or(Error::NotReady)
}

pub fn synchronize_device() -> Result {
    catch_up();
    let end = runtime().streams.last_end(|_| true, device::current_gpu());
    wait_until(end);
    Ok(())
}

pub fn device(stream: Stream, device: Out<i32>) -> Result {
    device.set(device::of_gpu(runtime().streams.get(stream)?.queue.gpu));
    Ok(())
}

pub fn device_id(stream: Stream) -> i32 {
    let gpu = runtime().streams.get(stream).map(|state| state.queue.gpu);
    gpu.map_or(-1, device::of_gpu)
}

pub fn copy_attributes(to: Stream, from: Stream) -> Result {
    let streams = &mut runtime().streams;
    streams.get(to)?;
    streams.get(from).map(drop)
}
