//! The kernel driver's events: one of each kind, with the values that `README.md` lists.

use super::kinds::{self, Kind};
use super::span::{Span, address};
use super::{abi, agents};
use crate::process::{now, sleep_until};

const FIRST_ADDRESS: usize = 0x10_0000;
const END_ADDRESS: usize = 0x30_0000;
const DURATION_NS: u64 = 1_000;
const DROPPED: u32 = 7;

fn report<T: Copy>(kind: &'static Kind, operation: i32, record: T) {
    if let Some(span) = Span::open(kind, operation) {
        span.record(operation, |_| record);
    }
}

pub fn report_events() {
    let (pid, timestamp) = (std::process::id(), now());
    let (start_timestamp, end_timestamp) = (timestamp, timestamp + DURATION_NS);
    let (cpu, agent_id) = (agents::id(agents::CPU), agents::id(agents::gpu(0)));
    let (start_address, end_address) = (address(FIRST_ADDRESS), address(END_ADDRESS));
    sleep_until(end_timestamp);

    let fault = abi::rocprofiler_buffer_tracing_kfd_page_fault_record_t {
        start_timestamp,
        end_timestamp,
        pid,
        agent_id,
        address: start_address,
        ..Default::default()
    };
    report(
        &kinds::KFD_PAGE_FAULT,
        abi::ROCPROFILER_KFD_PAGE_FAULT_WRITE_FAULT_MIGRATED,
        fault,
    );

    let migration = abi::rocprofiler_buffer_tracing_kfd_page_migrate_record_t {
        start_timestamp,
        end_timestamp,
        pid,
        start_address,
        end_address,
        src_agent: cpu,
        dst_agent: agent_id,
        ..Default::default()
    };
    report(
        &kinds::KFD_PAGE_MIGRATE,
        abi::ROCPROFILER_KFD_PAGE_MIGRATE_PAGEFAULT_GPU,
        migration,
    );

    let eviction = abi::rocprofiler_buffer_tracing_kfd_queue_record_t {
        start_timestamp,
        end_timestamp,
        pid,
        agent_id,
        ..Default::default()
    };
    report(
        &kinds::KFD_QUEUE,
        abi::ROCPROFILER_KFD_QUEUE_EVICT_USERPTR,
        eviction,
    );

    let restore = abi::rocprofiler_buffer_tracing_kfd_event_queue_record_t {
        timestamp,
        pid,
        agent_id,
        ..Default::default()
    };
    report(
        &kinds::KFD_EVENT_QUEUE,
        abi::ROCPROFILER_KFD_EVENT_QUEUE_RESTORE_RESCHEDULED,
        restore,
    );

    let unmap = abi::rocprofiler_buffer_tracing_kfd_event_unmap_from_gpu_record_t {
        timestamp,
        pid,
        agent_id,
        start_address,
        end_address,
        ..Default::default()
    };
    report(
        &kinds::KFD_EVENT_UNMAP_FROM_GPU,
        abi::ROCPROFILER_KFD_EVENT_UNMAP_FROM_GPU_UNMAP_FROM_CPU,
        unmap,
    );

    let dropped = abi::rocprofiler_buffer_tracing_kfd_event_dropped_events_record_t {
        timestamp,
        pid,
        count: DROPPED,
        ..Default::default()
    };
    report(&kinds::KFD_EVENT_DROPPED_EVENTS, 0, dropped);
}
