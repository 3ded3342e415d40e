//! Graph execs, and the captures that build graphs.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::{pause, recorder};
use crate::hip::{Arguments, Signature, capture};
use crate::record::{Captured, ExecCreate, Time};

/// Captures that have begun and not ended, on any thread.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

/// A call that the tool follows even while paused.
#[derive(Clone, Copy)]
pub enum Call {
    Instantiate,
    BeginCapture,
    EndCapture,
}

impl Call {
    pub fn of(name: &str) -> Option<Self> {
        Some(match name.strip_suffix("_spt").unwrap_or(name) {
            "hipGraphInstantiate"
            | "hipGraphInstantiateWithFlags"
            | "hipGraphInstantiateWithParams" => Self::Instantiate,
            "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Self::BeginCapture,
            "hipStreamEndCapture" => Self::EndCapture,
            _ => return None,
        })
    }
}

#[inline]
pub fn is_capturing() -> bool {
    CAPTURES.load(SeqCst) > 0
}

pub fn after(call: Call, arguments: Arguments, status: u32, time: u64) {
    match call {
        Call::Instantiate if status == 0 => recorder::define(&ExecCreate {
            time: Time(time),
            exec: arguments.created_handle(),
        }),
        Call::BeginCapture if status == 0 => {
            CAPTURES.fetch_add(1, SeqCst);
            pause::update();
        }
        Call::EndCapture if capture::has_ended(status) => {
            CAPTURES.update(SeqCst, SeqCst, |count| count.saturating_sub(1));
            pause::update();
        }
        _ => {}
    }
}

/// After a successful call on a stream, while some stream is being captured.
#[cold]
pub fn after_call_in_capture(signature: &Signature, arguments: Arguments) {
    let stream = signature.stream(arguments).filter(|_| signature.is_work());
    if let Some(node) = stream.and_then(|stream| recorder::untraced(|| capture::last_node(stream)))
    {
        recorder::with(|recorder| {
            if recorder.is_call_recorded() {
                recorder.event(&Captured { node });
            }
        });
    }
}
