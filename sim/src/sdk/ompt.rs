//! The OMPT callbacks of one parallel loop and one target region.

use super::abi;
use super::kinds::OMPT;
use super::span::{Correlation, ENTER, EXIT, NONE, Payload, Span};

const LOOP_ITERATIONS: u64 = 100;
const TRANSFER_BYTES: usize = 4096;
const TEAMS: u32 = 8;

type Arguments = abi::rocprofiler_ompt_args_t;

fn payload(fill: impl FnOnce(&mut Arguments)) -> Payload {
    let mut data = abi::rocprofiler_callback_tracing_ompt_data_t::default();
    fill(&mut data.args);
    Payload::of(data)
}

fn open(operation: i32) -> Option<Span> {
    let mut span = Span::open(&OMPT, operation)?;
    span.correlate(operation, Correlation::fresh());
    Some(span)
}

fn event(operation: i32, fill: impl FnOnce(&mut Arguments)) {
    if let Some(mut span) = open(operation) {
        span.notify(operation, NONE, &payload(fill));
    }
}

fn scope(operation: i32, fill: impl FnOnce(&mut Arguments), body: impl FnOnce()) {
    let Some(mut span) = open(operation) else {
        return body();
    };
    let payload = payload(fill);
    span.notify(operation, ENTER, &payload);
    span.correlation.enclose(body);
    span.notify(operation, EXIT, &payload);
}

fn share_of_loop() {
    scope(
        abi::ROCPROFILER_OMPT_ID_implicit_task,
        |_| {},
        || {
            scope(
                abi::ROCPROFILER_OMPT_ID_work,
                |args| args.work.count = LOOP_ITERATIONS,
                || {},
            );
        },
    );
}

fn worker() {
    const WORKER: u32 = 2;
    event(abi::ROCPROFILER_OMPT_ID_thread_begin, |args| {
        args.thread_begin.thread_type = WORKER
    });
    share_of_loop();
    event(abi::ROCPROFILER_OMPT_ID_thread_end, |_| {});
}

pub fn run_parallel_region(threads: u32) {
    event(abi::ROCPROFILER_OMPT_ID_thread_begin, |args| {
        args.thread_begin.thread_type = abi::ompt_thread_initial
    });
    event(abi::ROCPROFILER_OMPT_ID_parallel_begin, |args| {
        args.parallel_begin.requested_parallelism = threads
    });
    std::thread::scope(|team| {
        for _ in 1..threads {
            team.spawn(worker);
        }
        share_of_loop();
    });
    event(abi::ROCPROFILER_OMPT_ID_parallel_end, |_| {});
    scope(
        abi::ROCPROFILER_OMPT_ID_target_emi,
        |_| {},
        || {
            scope(
                abi::ROCPROFILER_OMPT_ID_target_data_op_emi,
                |args| args.target_data_op_emi.bytes = TRANSFER_BYTES,
                || {},
            );
            scope(
                abi::ROCPROFILER_OMPT_ID_target_submit_emi,
                |args| args.target_submit_emi.requested_num_teams = TEAMS,
                || {},
            );
        },
    );
}
