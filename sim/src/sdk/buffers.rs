//! Buffers. Records wait until the watermark or a flush, and nothing flushes them at exit.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::span::Payload;
use super::{Status, abi, contexts, ensure, registration, status, threads};
use crate::api::{Out, Ptr};
use crate::process::lock;

const FIRST_HANDLE: u64 = 0x6100;

type Header = abi::rocprofiler_record_header_t;
type Deliver = extern "C" fn(u64, u64, *const &Header, usize, Ptr, u64);

#[derive(Default)]
struct Waiting {
    /// Each with its category and kind.
    records: Vec<(u64, Payload)>,
    bytes: usize,
}

pub struct Buffer {
    handle: u64,
    context: u64,
    watermark: usize,
    deliver: Deliver,
    data: Ptr,
    thread: AtomicU64,
    waiting: Mutex<Waiting>,
}

static BUFFERS: Mutex<Vec<Option<&'static Buffer>>> = Mutex::new(Vec::new());

pub fn find(handle: u64) -> Result<&'static Buffer, Status> {
    let found = lock(&BUFFERS)
        .get(handle.wrapping_sub(FIRST_HANDLE) as usize)
        .copied();
    found
        .flatten()
        .ok_or(abi::ROCPROFILER_STATUS_ERROR_BUFFER_NOT_FOUND)
}

impl Buffer {
    pub fn push(&'static self, category: u32, kind: u32, record: Payload, size: usize) {
        let mut waiting = lock(&self.waiting);
        waiting
            .records
            .push((u64::from(category) | u64::from(kind) << 32, record));
        waiting.bytes += size;
        if waiting.bytes >= self.watermark {
            drop(waiting);
            self.flush();
        }
    }

    /// Returns once the tool has seen the records.
    fn flush(&'static self) {
        let worker = threads::worker(self.thread.load(Relaxed));
        worker.run(|| {
            let mut records = std::mem::take(&mut *lock(&self.waiting)).records;
            if records.is_empty() || registration::has_ended() {
                return;
            }
            let header = |(hash, record): &mut (u64, Payload)| Header {
                __bindgen_anon_1: abi::rocprofiler_record_header_t__bindgen_ty_1 { hash: *hash },
                payload: std::ptr::from_mut(record).cast(),
            };
            let headers: Vec<_> = records.iter_mut().map(header).collect();
            let addresses: Vec<_> = headers.iter().collect();
            (self.deliver)(
                self.context,
                self.handle,
                addresses.as_ptr(),
                addresses.len(),
                self.data,
                0,
            );
            records.iter_mut().for_each(|(_, record)| record.spoil());
        });
        worker.wait();
    }
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_buffer(
    context: u64,
    size: usize,
    watermark: usize,
    _policy: u32,
    deliver: Deliver,
    data: Ptr,
    made: Out<u64>,
) -> Status {
    status(|| {
        contexts::configurable(context)?;
        let named = made.get().unwrap_or(0);
        ensure(
            find(named).is_err(),
            abi::ROCPROFILER_STATUS_ERROR_SERVICE_ALREADY_CONFIGURED,
        )?;
        threads::worker(threads::DEFAULT);
        let mut buffers = lock(&BUFFERS);
        let handle = FIRST_HANDLE + buffers.len() as u64;
        buffers.push(Some(Box::leak(Box::new(Buffer {
            handle,
            context,
            watermark: watermark.min(size),
            deliver,
            data,
            thread: AtomicU64::new(threads::DEFAULT),
            waiting: Mutex::default(),
        }))));
        made.set(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_flush_buffer(handle: u64) -> Status {
    status(|| {
        ensure(
            !registration::has_ended(),
            abi::ROCPROFILER_STATUS_ERROR_FINALIZED,
        )?;
        find(handle).map(Buffer::flush)
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_destroy_buffer(handle: u64) -> Status {
    status(|| find(handle).map(|_| lock(&BUFFERS)[(handle - FIRST_HANDLE) as usize] = None))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_assign_callback_thread(buffer: u64, thread: u64) -> Status {
    status(|| {
        registration::ensure_starting()?;
        ensure(
            threads::exists(thread),
            abi::ROCPROFILER_STATUS_ERROR_THREAD_NOT_FOUND,
        )?;
        find(buffer).map(|buffer| buffer.thread.store(thread, Relaxed))
    })
}
