//! Snapshots and labels, through captures, changes, pauses and reused handles.

use serde_json::json;

use crate::support::graphs::{SCHEDULING, check_capture, launches, outlines};
use crate::support::{Sandbox, run};
use crate::trace;

fn outline(script: &str) -> Vec<String> {
    outlines(&trace(script, &[], &[]).results())
}

#[test]
fn captured_kernels_carry_their_labels_in_every_order() {
    for value in [None, Some("0"), Some("2")] {
        let sandbox = Sandbox::new();
        let variables = value.map(|value| (SCHEDULING, value));
        run(sandbox.trace(&[], &["capture"]).envs(variables)).success();
        check_capture(&sandbox.results());
    }
}

#[test]
fn each_launch_sees_the_exec_as_it_then_stood() {
    let script = "push old; graph g; node g 1 blocks=1; node g 2 copy h2d 100 after=1
        node g 3 memset 64 after=2; node g 4 module blocks=4 after=3; pop
        instantiate e g; replay e
        disable e g 1; set e g 2 copy h2d 200; set e g 3 memset 128; set e g 4 kernel blocks=40
        replay e; enable e g 1; replay e
        push new; graph h; node h 1 blocks=5; node h 2 copy h2d 300 after=1
        node h 3 memset 256 after=2; node h 4 blocks=8 after=3; pop
        update e h; replay e
        graph i; node i 1 blocks=9; node i 2 empty after=1; node i 3 empty after=2
        node i 4 blocks=12 after=3; fails update e i; replay e";
    let expected = [
        "0:1/old 1:copy100/old 2:memset64/old 3:4/old",
        "1:copy200/old 2:memset128/old 3:40/old",
        "0:1/old 1:copy200/old 2:memset128/old 3:40/old",
        "0:5/new 1:copy300/new 2:memset256/new 3:8/new",
        "0:9 1:copy300/new 2:memset256/new 3:8/new",
    ];
    assert_eq!(outline(script), expected);
}

#[test]
fn an_exec_that_switches_between_two_forms_has_two_snapshots() {
    let script = "graph g; node g 1; node g 2 after=1; instantiate g
        repeat 20; set g g 1 kernel tag={i}; disable g g 2; replay g; enable g g 2; replay g; end";
    let results = trace(script, &[], &[]).results();
    assert_eq!(outlines(&results), ["0:1", "0:1 1:1"].repeat(20));
    assert_eq!(
        results.json["rocscope"]["graphs"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn child_graphs_come_after_their_parents_and_keep_their_labels() {
    let script = "push deep; graph deep; node deep 1 blocks=21; pop
        push inner; graph inner; node inner 1 blocks=11; node inner 2 child deep after=1; pop
        destroy-graph deep
        graph g; node g 1 blocks=1; node g 2 child inner after=1; node g 3 blocks=3 after=2
        destroy-graph inner; instantiate g; destroy-graph g; replay g";
    assert_eq!(outline(script), ["0:1 2:3 3:11/inner 5:21/deep"]);
}

#[test]
fn reused_handles_inherit_nothing() {
    let script = "capture g; push gone; launch blocks=1; launch blocks=2; pop; end
        instantiate g; replay g; sync; destroy-exec g; destroy-graph g
        capture g; launch blocks=3; end; instantiate g; replay g";
    assert_eq!(outline(script), ["0:1/gone 1:2/gone", "0:3"]);
}

#[test]
fn graphs_made_while_paused_keep_their_nodes_and_labels() {
    let script = "pause; push captured; capture g; launch blocks=2; end; pop
        push added; graph h; node h 1 blocks=3; node h 2 after=1; pop
        instantiate g; instantiate h; disable h h 2; replay g; sync; settle
        resume; replay g; replay h";
    assert_eq!(outline(script), ["0:2/captured", "0:3/added"]);
}

#[test]
fn a_wait_during_a_capture_leaves_the_last_nodes_labels_alone() {
    let script = "stream side; capture g; push a; launch blocks=1; pop; record e
        push b; wait e stream=side; pop; launch blocks=2 stream=side
        record f stream=side; push c; wait f; pop; end; instantiate g; replay g";
    assert_eq!(outline(script), ["0:1/a 1:2"]);
}

#[test]
fn a_replayed_collective_carries_its_call() {
    let script = "comm c 1 4; capture g; ncclAllReduce c 1024 type=7; launch; end
        instantiate g; replay g";
    let results = trace(script, &[], &[]).results();
    let [collective, kernel] = launches(&results)[0][..] else {
        panic!("two events");
    };
    let fields = ["function", "bytes", "rank", "ranks"].map(|key| &collective["rccl"][key]);
    assert_eq!(json!(fields), json!(["ncclAllReduce", 4096, 1, 4]));
    assert!(kernel["rccl"].is_null());
}

#[test]
fn nodes_on_two_devices_are_mapped() {
    let script = "graph g; node g 1; node g 2 after=1; node g 3 after=1
        device 1; node g 4 after=2; device 0; node g 5 after=3; instantiate g; replay g";
    let results = trace(script, &[], &[]).results();
    assert_eq!(outlines(&results), ["0:1 1:1 2:1 3:1 4:1"]);
    let events = &launches(&results)[0];
    let agent = |event: &serde_json::Value| event["dispatch_info"]["agent_id"].clone();
    let elsewhere = events
        .iter()
        .filter(|event| agent(event) != agent(events[0]));
    assert!(
        elsewhere
            .map(|event| &event["graph_node"]["id"])
            .eq([3].iter())
    );
}

#[test]
fn a_missing_dispatch_never_shifts_its_neighbours_onto_wrong_nodes() {
    let script = "graph g; edges g 1-2 2-3; node g 4 blocks=4 after=3; edges g 4-5 5-6
        instantiate g; hide 1; replay g";
    let results = trace(script, &[], &[]).results();
    let launches = launches(&results);
    let nodes = launches[0].iter().map(|event| &event["graph_node"]);
    let sure = nodes.map(|node| (node["match"] != "ambiguous").then_some(&node["id"]));
    assert_eq!(
        json!(sure.collect::<Vec<_>>()),
        json!([null, null, 3, 4, 5])
    );
}

#[test]
fn the_tools_own_queries_are_not_traced_and_leave_the_last_error() {
    let script = "graph g; node g 1 module; node g 2 copy h2d 64 pageable; node g 3 memset 8
        instantiate g; last-error; destroy-exec g; fails replay g; instantiate g; last-error";
    let sandbox = Sandbox::new();
    let untraced = run(&mut sandbox.simulate(&["script", script])).success();
    let traced = run(&mut sandbox.trace(&["--hip-trace"], &["script", script])).success();
    assert_eq!(traced.stdout, untraced.stdout);
    assert_eq!(
        traced
            .stdout
            .lines()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        2
    );
    let results = sandbox.results();
    let calls = results.operation_counts("hip_api");
    let queries = calls
        .keys()
        .filter(|name| name.contains("Get") && name.contains("Graph"));
    assert_eq!((queries.count(), calls["hipGetLastError"]), (0, 2));
}
