//! What tools hear of allocations and of the copy engines' work.

use super::kinds::{MEMORY_ALLOCATION, MEMORY_COPY};
use super::span::{self, Correlation, ENTER, EXIT, Payload, Span};
use super::{abi, agents};
use crate::api::Ptr;
use crate::process::now;

const ALLOCATE: i32 = 1;
const FREE: i32 = 3;

pub fn allocated(agent: u64, address: Ptr, bytes: usize) {
    report_allocation(ALLOCATE, agent, address, bytes);
}

/// As in the SDK, a free names neither its agent nor its size.
pub fn freed(address: Ptr) {
    report_allocation(FREE, 0, address, 0);
}

fn report_allocation(operation: i32, agent: u64, address: Ptr, bytes: usize) {
    let Some(mut span) = Span::open(&MEMORY_ALLOCATION, operation) else {
        return;
    };
    span.correlate(operation, Correlation::current_or_fresh());
    let mut data = abi::rocprofiler_callback_tracing_memory_allocation_data_t {
        agent_id: agents::id(agent),
        allocation_size: bytes as u64,
        ..Default::default()
    };
    span.notify(operation, ENTER, &Payload::of(data));
    data.start_timestamp = now();
    data.address = span::address(address.0);
    data.end_timestamp = now();
    span.notify(operation, EXIT, &Payload::of(data));
    span.record(operation, |correlation_id| {
        abi::rocprofiler_buffer_tracing_memory_allocation_record_t {
            correlation_id,
            thread_id: span.thread,
            start_timestamp: data.start_timestamp,
            end_timestamp: data.end_timestamp,
            agent_id: data.agent_id,
            address: data.address,
            allocation_size: data.allocation_size,
            ..Default::default()
        }
    });
}

/// An address, and the agent that it belongs to.
type Side = (Ptr, u64);

pub struct Copy {
    span: Span,
    direction: i32,
    to: Side,
    from: Side,
    bytes: usize,
}

impl Copy {
    pub fn begin(to: Side, from: Side, bytes: usize) -> Option<Self> {
        let on_gpu = |side: Side| i32::from(side.1 != agents::CPU);
        let direction = 1 + on_gpu(to) + 2 * on_gpu(from);
        let mut span = Span::open(&MEMORY_COPY, direction)?;
        span.correlate(direction, Correlation::current_or_fresh());
        let mut copy = Self {
            span,
            direction,
            to,
            from,
            bytes,
        };
        let payload = Payload::of(copy.data(0, 0));
        copy.span.notify(direction, ENTER, &payload);
        Some(copy)
    }

    pub fn end(mut self, start: u64, end: u64) {
        let data = self.data(start, end);
        self.span.notify(self.direction, EXIT, &Payload::of(data));
        self.span.record(self.direction, |id| {
            abi::rocprofiler_buffer_tracing_memory_copy_record_t {
                correlation_id: span::without_ancestor(id),
                thread_id: self.span.thread,
                start_timestamp: start,
                end_timestamp: end,
                dst_agent_id: data.dst_agent_id,
                src_agent_id: data.src_agent_id,
                bytes: data.bytes,
                dst_address: data.dst_address,
                src_address: data.src_address,
                ..Default::default()
            }
        });
    }

    fn data(&self, start: u64, end: u64) -> abi::rocprofiler_callback_tracing_memory_copy_data_t {
        abi::rocprofiler_callback_tracing_memory_copy_data_t {
            size: 0,
            start_timestamp: start,
            end_timestamp: end,
            dst_agent_id: agents::id(self.to.1),
            src_agent_id: agents::id(self.from.1),
            bytes: self.bytes as u64,
            dst_address: span::address(self.to.0.0),
            src_address: span::address(self.from.0.0),
        }
    }
}
