//! Pausing and resuming from the app, and by the clock.

use crate::support::{Results, handle, number};
use crate::trace;

#[test]
fn nothing_is_recorded_between_pause_and_resume() {
    let script = "launch blocks=1; mark before; pause; launch blocks=2; copy h2d 100000; mark during; call hipGetDevice
                  resume; launch blocks=3; mark after";
    let results = trace(&["--runtime-trace"], script);
    assert_eq!(results.launched(), [1, 3]);
    assert_eq!(results.messages(), ["before", "after"]);
    assert!(results.records("memory_copy").is_empty());
    assert_eq!(
        results.operation_counts("hip_api"),
        [("hipLaunchKernel", 2)].into()
    );
    assert_eq!(
        results.json["rocscope"]["verdict"]["paused"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn selected_regions_need_no_marker_trace() {
    let script = "launch 5 blocks=1; resume; launch 3 blocks=2; pause; launch 5 blocks=3";
    let results = trace(&["--kernel-trace", "--selected-regions"], script);
    assert_eq!(results.launched(), [2, 2, 2]);
}

#[test]
fn counted_regions_nest() {
    let script = "resume; launch blocks=1; resume; pause; launch blocks=2; pause; launch blocks=3";
    assert_eq!(trace(&["--selected-regions"], script).launched(), [1]);
    let flags = ["--selected-regions", "--selected-regions-ref-count"];
    assert_eq!(trace(&flags, script).launched(), [1, 2]);
}

#[test]
fn a_kernel_launched_before_a_pause_is_kept() {
    let results = trace(&[], "launch ns=20000000; pause; sync");
    let dispatch = results.dispatches()[0];
    let duration = number(&dispatch["end_timestamp"]) - number(&dispatch["start_timestamp"]);
    assert_eq!(duration, 20_000_000);
}

#[test]
fn pausing_loses_no_name_stream_or_graph() {
    let script = "stream s; destroy-stream s; stream s; stream t; use t; launch kernel=early
                  capture g; launch kernel=node blocks=2; launch kernel=node blocks=3; end; instantiate g; replay g
                  resume; launch kernel=early stream=s; replay g; sync";
    let results = trace(&["--selected-regions"], script);
    let describe = |d| {
        (
            results.kernel_name(d),
            Results::blocks(d),
            handle(&d["stream_id"]),
            &d["graph_exec_id"],
            &d["graph_node_id"],
        )
    };
    let seen: Vec<_> = results.dispatches().into_iter().map(describe).collect();
    let (zero, one) = (&0.into(), &1.into());
    assert_eq!(
        seen,
        [
            ("early", 1, 2, zero, zero),
            ("node", 2, 3, one, zero),
            ("node", 3, 3, one, one)
        ]
    );
    assert_eq!(results.records("hip_graph").len(), 1);
}

#[test]
fn a_collection_period_begins_and_ends_by_itself() {
    const DELAY_NS: u64 = 200_000_000;
    let flags = [
        "--kernel-trace",
        "--collection-period-unit",
        "msec",
        "-P",
        "200:400:1",
    ];
    let results = trace(&flags, "repeat 150; launch blocks={i}; sleep 10; end");
    let launched = results.launched();
    let (first, last) = (launched[0], launched[launched.len() - 1]);
    assert_eq!(launched, Vec::from_iter(first..=last));
    assert!(last < 150);
    let began = number(&results.dispatches()[0]["start_timestamp"]);
    assert!(began >= number(&results.json["metadata"]["init_time"]) + DELAY_NS);
}
