//! The SDK's own threads, which deliver buffers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{SUCCESS, Status, abi, registration, status};
use crate::api::{Out, Ptr};
use crate::process::{PerProcess, Worker, lock};

pub const DEFAULT: u64 = 0;

type Notice = Option<extern "C" fn(u32, Ptr)>;

/// What each tool wants called before and after a thread is made.
static NOTICES: Mutex<Vec<([Notice; 2], Ptr)>> = Mutex::new(Vec::new());
static WORKERS: PerProcess<Mutex<BTreeMap<u64, Worker>>> = PerProcess::new();
static LAST: AtomicU64 = AtomicU64::new(DEFAULT);

pub fn exists(handle: u64) -> bool {
    handle <= LAST.load(Relaxed)
}

/// Starts the thread on first use, which in a forked child comes again.
pub fn worker(handle: u64) -> Worker {
    let notify = |moment: usize| {
        let listeners = lock(&NOTICES).clone();
        for (notices, data) in listeners {
            if let Some(notice) = notices[moment] {
                notice(abi::ROCPROFILER_LIBRARY, data);
            }
        }
    };
    let start = || {
        notify(0);
        let worker = Worker::spawn();
        notify(1);
        worker
    };
    lock(WORKERS.get())
        .entry(handle)
        .or_insert_with(start)
        .clone()
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_at_internal_thread_create(
    before: Notice,
    after: Notice,
    libraries: u32,
    data: Ptr,
) -> Status {
    if libraries & abi::ROCPROFILER_LIBRARY != 0 {
        lock(&NOTICES).push(([before, after], data));
    }
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_callback_thread(made: Out<u64>) -> Status {
    status(|| {
        registration::ensure_starting()?;
        let handle = LAST.fetch_add(1, Relaxed) + 1;
        worker(handle);
        made.set(handle);
        Ok(())
    })
}
