//! One traced operation, and the contexts that were listening when it began.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::abi;
use super::contexts::{self, Context};
use super::kinds::Kind;
use super::registration;
use crate::process::thread_id;
use crate::settings::newer_sdk;

pub const NONE: u32 = abi::ROCPROFILER_CALLBACK_PHASE_NONE;
pub const ENTER: u32 = abi::ROCPROFILER_CALLBACK_PHASE_ENTER;
pub const EXIT: u32 = abi::ROCPROFILER_CALLBACK_PHASE_EXIT;

/// What fills a payload once its callback has returned, and the fields that a newer SDK appends.
const RUBBISH: u64 = 0xdddd_dddd_dddd_dddd;

/// How many bytes the SDK being played appends to each record.
pub fn growth() -> usize {
    if newer_sdk() { 16 } else { 0 }
}

/// A callback's payload or a buffer's record.
#[derive(Clone)]
#[repr(C)]
pub struct Payload(pub [u64; 32]);

impl Payload {
    pub fn new(size: usize) -> Self {
        let mut words = [RUBBISH; 32];
        words[0] = size as u64;
        Self(words)
    }

    /// `T` begins with its size, which is filled in here.
    pub fn of<T: Copy>(value: T) -> Self {
        let mut payload = Self::without_size(value);
        payload.0[0] = (size_of::<T>() + growth()) as u64;
        payload
    }

    pub fn without_size<T: Copy>(value: T) -> Self {
        let mut payload = Self::new(0);
        // SAFETY: a whole `T` is readable there.
        unsafe { payload.write(0, (&raw const value).cast(), size_of::<T>()) };
        payload
    }

    /// # Safety
    /// `length` bytes must be readable at `source`.
    pub unsafe fn write(&mut self, offset: usize, source: *const u8, length: usize) {
        assert!(offset + length <= size_of_val(&self.0));
        // SAFETY: the target was just checked, and the source is the caller's promise.
        unsafe { source.copy_to(self.0.as_mut_ptr().cast::<u8>().add(offset), length) };
    }

    pub fn spoil(&mut self) {
        self.0.fill(RUBBISH);
        std::hint::black_box(&self.0);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Correlation {
    pub internal: u64,
    pub ancestor: u64,
}

thread_local! {
    /// Of the innermost traced call.
    static CURRENT: Cell<Correlation> = const { Cell::new(Correlation { internal: 0, ancestor: 0 }) };
}

impl Correlation {
    /// A new id, under the innermost traced call.
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self {
            internal: NEXT.fetch_add(1, Relaxed),
            ancestor: CURRENT.get().internal,
        }
    }

    pub fn current_or_fresh() -> Self {
        match CURRENT.get() {
            Self { internal: 0, .. } => Self::fresh(),
            current => current,
        }
    }

    pub fn enclose<T>(self, call: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        let result = call();
        CURRENT.set(outer);
        result
    }
}

pub struct Listener {
    pub context: &'static Context,
    pub external: u64,
    /// The tool's word, kept from one phase to the next.
    pub user: u64,
}

pub struct Span {
    kind: &'static Kind,
    pub thread: u64,
    pub correlation: Correlation,
    pub listeners: Vec<Listener>,
}

impl Span {
    /// `None` if no active context wants the operation.
    pub fn open(kind: &'static Kind, operation: i32) -> Option<Self> {
        Self::among(kind, |context| context.wants(kind, operation))
    }

    pub fn among(kind: &'static Kind, listens: impl Fn(&Context) -> bool) -> Option<Self> {
        let contexts = contexts::active().filter(|context| listens(context));
        let listeners: Vec<_> = contexts
            .map(|context| Listener {
                context,
                external: 0,
                user: 0,
            })
            .collect();
        (!listeners.is_empty()).then(|| Self {
            kind,
            thread: thread_id(),
            correlation: Correlation::default(),
            listeners,
        })
    }

    /// Gives the span its id, and asks each tool for its own.
    pub fn correlate(&mut self, operation: i32, correlation: Correlation) {
        self.correlation = correlation;
        for Listener {
            context, external, ..
        } in &mut self.listeners
        {
            *external = context.request_id(self.kind, operation, self.thread, correlation.internal);
        }
    }

    pub fn notify(&mut self, operation: i32, phase: u32, payload: &Payload) {
        if registration::has_ended() {
            return;
        }
        for listener in &mut self.listeners {
            let Some((callback, data)) = listener.context.callback(self.kind, operation) else {
                continue;
            };
            let mut lent = payload.clone();
            let record = abi::rocprofiler_callback_tracing_record_t {
                context_id: abi::rocprofiler_context_id_t {
                    handle: listener.context.handle(),
                },
                thread_id: self.thread,
                correlation_id: listener.correlation_id(self.correlation),
                kind: self.kind.callback as u32,
                operation,
                phase,
                payload: (&raw mut lent).cast(),
            };
            callback(record, &mut listener.user, data);
            lent.spoil();
        }
    }

    /// Puts a record in each listener's buffer. `T` begins with its size, kind and operation,
    /// which are filled in here.
    pub fn record<T: Copy>(
        &self,
        operation: i32,
        make: impl Fn(abi::rocprofiler_correlation_id_t) -> T,
    ) {
        for listener in &self.listeners {
            if let Some(buffer) = listener.context.buffer(self.kind, operation) {
                let mut record = Payload::of(make(listener.correlation_id(self.correlation)));
                record.0[1] = self.kind.buffer as u64 | (operation as u64) << 32;
                let size = record.0[0] as usize;
                buffer.push(
                    abi::ROCPROFILER_BUFFER_CATEGORY_TRACING,
                    self.kind.buffer as u32,
                    record,
                    size,
                );
            }
        }
    }
}

impl Listener {
    fn correlation_id(&self, correlation: Correlation) -> abi::rocprofiler_correlation_id_t {
        abi::rocprofiler_correlation_id_t {
            internal: correlation.internal,
            external: abi::rocprofiler_user_data_t {
                value: self.external,
            },
            ancestor: correlation.ancestor,
        }
    }
}

/// The shorter id that the records of GPU work carry.
pub fn without_ancestor(
    id: abi::rocprofiler_correlation_id_t,
) -> abi::rocprofiler_async_correlation_id_t {
    abi::rocprofiler_async_correlation_id_t {
        internal: id.internal,
        external: id.external,
    }
}

pub fn address(handle: usize) -> abi::rocprofiler_address_t {
    abi::rocprofiler_address_t {
        handle: handle as u64,
    }
}

/// A single callback, without a correlation id.
pub fn announce(kind: &'static Kind, operation: i32, phase: u32, payload: &Payload) {
    if let Some(mut span) = Span::open(kind, operation) {
        span.notify(operation, phase, payload);
    }
}
