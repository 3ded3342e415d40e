//! Scratch memory events, which a program orders since no simulated kernel needs scratch.

use super::kinds::SCRATCH_MEMORY;
use super::span::{Correlation, ENTER, EXIT, Payload, Span};
use super::{abi, agents};
use crate::hip::device;
use crate::process::now;

const ALLOC: i32 = 1;
const FREE: i32 = 2;
const USE_ONCE: u32 = 1;

pub fn allocate_and_free(bytes: u64) {
    report(ALLOC, bytes);
    report(FREE, 0);
}

fn report(operation: i32, bytes: u64) {
    let Some(mut span) = Span::open(&SCRATCH_MEMORY, operation) else {
        return;
    };
    span.correlate(operation, Correlation::current_or_fresh());
    let mut data = abi::rocprofiler_callback_tracing_scratch_memory_data_t {
        agent_id: agents::id(agents::gpu(device::current_gpu())),
        queue_id: abi::rocprofiler_queue_id_t { handle: 1 },
        flags: USE_ONCE,
        // HSA numbers each operation's start, then its end.
        args_kind: 2 * operation as u32 - 1,
        ..Default::default()
    };
    span.notify(operation, ENTER, &Payload::of(data));
    let start_timestamp = now();
    data.args_kind += 1;
    data.args.alloc_end.size = bytes as usize;
    let end_timestamp = now();
    span.notify(operation, EXIT, &Payload::of(data));
    span.record(operation, |correlation_id| {
        abi::rocprofiler_buffer_tracing_scratch_memory_record_t {
            correlation_id,
            agent_id: data.agent_id,
            queue_id: data.queue_id,
            thread_id: span.thread,
            start_timestamp,
            end_timestamp,
            flags: data.flags,
            allocation_size: bytes,
            ..Default::default()
        }
    });
}
