//! Each dispatch's call and stream, where the real SDK credits another call or none.

use crate::bench::{Bench, Run};
use crate::support::crowd::{check_crowd, check_multi_device};
use crate::support::graphs::first_arguments;
use crate::support::{self, Results, number};
use crate::{with_own_program, with_shared_program};

const FUNCTIONS: [&str; 2] = ["hipLaunchKernel", "hipGraphLaunch"];
const WAYS: [(&str, &str); 3] = [("", ""), ("", "--sys-trace"), ("AMD_DIRECT_DISPATCH=0", "")];

/// When threads launch graphs on one queue, HIP 7.2 and SDK 1.0 crash in some runs under any tool
/// that traces kernels, even an idle one. Such a run is repeated.
fn trace(bench: &Bench, name: &str, variable: &str, flags: &str, program: &str) -> Run {
    const ATTEMPTS: usize = 8;
    let may_crash = program.to_lowercase().contains("graph");
    let mut runs = (0..ATTEMPTS).map(|_| bench.trace_under(variable, name, flags, program));
    let survivor = runs.find(|run| !(may_crash && run.outcome.stderr.contains("by SIGSEGV")));
    survivor.unwrap_or_else(|| panic!("{program} crashed {ATTEMPTS} times"))
}

#[test]
fn kernels_that_differ_by_thread_all_have_their_stream_and_call() {
    let Some(bench) = with_own_program("crowd", "") else {
        return;
    };
    for function in FUNCTIONS {
        for (variable, flags) in WAYS {
            let program = format!("crowd distinct {function}");
            let run = trace(bench, "crowd-distinct", variable, flags, &program);
            let flagged = check_crowd(&run.results(), function, Results::blocks);
            println!("{program} {variable}{flags}: {flagged:?}");
            assert_eq!(flagged.doubtful, 0);
        }
    }
}

#[test]
fn the_shared_crowd_program_has_every_stream_and_call_right() {
    let Some(bench) = with_shared_program("crowd") else {
        return;
    };
    for (function, argument) in FUNCTIONS.into_iter().zip(["", "graph"]) {
        let run = trace(
            bench,
            "shared-crowd",
            "",
            "",
            &format!("shared-crowd 8 300 {argument}"),
        );
        let flagged = check_crowd(&run.results(), function, Results::blocks);
        println!("{function}: {flagged:?}");
        assert_eq!(flagged.doubtful, 0);
    }
}

#[test]
fn equal_kernels_are_right_or_flagged() {
    let Some(bench) = with_own_program("crowd", "") else {
        return;
    };
    for function in FUNCTIONS {
        for (variable, flags) in WAYS {
            let program = format!("crowd equal {function}");
            let run = trace(bench, "crowd-equal", variable, flags, &program);
            let Some(packets) = run.packet_log() else {
                return;
            };
            let results = run.results();
            let streams = first_arguments(&results, &packets);
            let flagged = check_crowd(&results, function, |dispatch| {
                streams[&number(&dispatch["dispatch_info"]["dispatch_id"])]
            });
            println!("{program} {variable}{flags}: {flagged:?}");
        }
    }
}

#[test]
fn a_launch_on_two_devices_has_a_kernel_for_each_stream() {
    let Some(bench) = with_own_program("multi_device", "") else {
        return;
    };
    let run = bench.trace("multi-device", "", "multi_device");
    let functions: Vec<_> = run.outcome.stdout.lines().collect();
    if functions.is_empty() && run.outcome.status.success() {
        return support::skip("it needs two GPUs");
    }
    println!("{functions:?}");
    // After a cooperative launch, SDK 1.0 crashes at exit under any tool that traces kernels.
    check_multi_device(&run.results_whatever_the_status(), &functions);
}
