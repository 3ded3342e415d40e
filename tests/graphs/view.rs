//! `rocscope report --view graphs`, on launches whose times are set by hand.

use serde_json::{Value, json};

use crate::support::{Sandbox, run, shared};
use crate::trace;

/// 0 → {1, 2} → 3, where 2 is the slower branch. Times are in microseconds.
fn diamond(label: &str) -> Sandbox {
    let mut script = format!(
        "graph g; node g 0 kernel=head; push {label}; node g 1 kernel=quick after=0
        node g 2 kernel=slow after=0; pop; node g 3 kernel=tail after=1,2; instantiate g\n"
    );
    for (base, slow) in [(0, 50), (1000, 60), (2000, 90)] {
        for (start, length) in [(0, 10), (12, 20), (15, slow), (15 + slow + 4, 10)] {
            let start = (base + start) * 1000;
            script += &format!("times {start} {}\n", start + length * 1000);
        }
        script += "replay g\n";
    }
    trace(&script, &[], &[])
}

fn report(sandbox: &Sandbox, input: &str, flags: &[&str]) -> String {
    let mut command = sandbox.rocscope(&["report", input, "--view", "graphs"]);
    run(command.args(flags)).success().stdout
}

fn json_of(sandbox: &Sandbox, input: &str, flags: &[&str]) -> Value {
    serde_json::from_str(&report(sandbox, input, &[&["-f", "json"], flags].concat())).unwrap()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

#[test]
fn times_gaps_and_the_critical_path_are_as_worked_out_by_hand() {
    let sandbox = diamond("branch");
    let execs = json_of(&sandbox, "out", &[]);
    let (exec, nodes) = (&execs[0], &execs[0]["nodes"]);
    assert_eq!(
        json!([exec["graph_exec_id"], exec["launches"]]),
        json!([1, 3])
    );
    assert_eq!(exec["edges"], json!([[0, 1], [0, 2], [1, 3], [2, 3]]));
    assert_eq!(column(nodes, "id"), json!([0, 1, 2, 3]));
    assert_eq!(
        column(nodes, "kernel"),
        json!(["head", "quick", "slow", "tail"])
    );
    assert_eq!(
        column(nodes, "labels"),
        json!([[], ["branch"], ["branch"], []])
    );
    assert_eq!(column(nodes, "calls"), json!([3, 3, 3, 3]));
    assert_eq!(
        column(nodes, "total_ns"),
        json!([30_000, 60_000, 200_000, 30_000])
    );
    assert_eq!(nodes[2]["share"], 200.0 / 320.0);
    assert_eq!(column(nodes, "gap_ns"), json!([null, 2_000, 5_000, 4_000]));
    assert_eq!(exec["critical_path"], json!([0, 2, 3]));
    assert_eq!(exec["critical_path_ns"], 80_000);
    assert_eq!(exec["replay"]["median_ns"], 89_000);
    assert_eq!(exec["replay"]["p99_ns"], 119_000);
    assert_eq!(exec["idle_ns"], 6_000);
    assert_eq!(json_of(&sandbox, "out/trace_results.json", &[]), execs);

    let table = report(&sandbox, "out", &[]);
    assert!(
        table.contains("Critical path, 80.0 us in 3 nodes: 0 2-3"),
        "{table}"
    );
    let csv = report(&sandbox, "out", &["-f", "csv"]);
    assert_eq!(
        csv::Reader::from_reader(csv.as_bytes()).records().count(),
        4
    );
}

#[test]
fn drawings_mark_the_critical_path_and_keep_labels_as_text() {
    let sandbox = diamond(r#"<b>"&\N\x1b"#);
    let dot = report(&sandbox, "out", &["-f", "dot"]);
    let edges = dot.lines().filter(|line| line.contains(" -> "));
    let (critical, plain): (Vec<_>, Vec<_>) = edges.partition(|line| line.contains("penwidth"));
    assert!(critical[0].contains("g0_n0 -> g0_n2") && critical[1].contains("g0_n2 -> g0_n3"));
    assert_eq!((critical.len(), plain.len()), (2, 2));
    assert!(dot.contains("<b>&quot;&amp;\\\\N\u{fffd}"), "{dot}");

    let svg = report(&sandbox, "out", &["-f", "svg"]);
    assert_eq!(svg.matches("class=\"edge critical\"").count(), 2);
    assert!(
        svg.contains(">&lt;b&gt;&quot;&amp;\\N\u{fffd}</text>"),
        "{svg}"
    );
}

#[test]
fn long_chains_fold_by_label_around_their_costly_nodes() {
    let script = "capture g; repeat 2; push layer {i}; launch 100 ns=1000; pop; end
        launch kernel=costly ns=900000; launch 50 ns=1000; end; instantiate g; replay g";
    let dot = report(&trace(script, &[], &[]), "out", &["-f", "dot"]);
    let labels = dot.lines().filter(|line| line.contains("fillcolor"));
    let ids = labels.map(|line| line.split('#').nth(1).unwrap().split(' ').next().unwrap());
    assert_eq!(
        ids.collect::<Vec<_>>(),
        ["0…99", "100…199", "200", "201…250"]
    );
}

#[test]
fn execs_can_be_picked_and_a_trace_without_any_says_so() {
    let script = "repeat 3; graph g; node g 1 ns={i}00000; instantiate g; replay g; end";
    let sandbox = trace(script, &[], &[]);
    let ids = |flags: &[&str]| column(&json_of(&sandbox, "out", flags), "graph_exec_id");
    assert_eq!(ids(&["--top", "2"]), json!([2, 3]));
    assert_eq!(ids(&["--exec", "1"]), json!([1]));
    assert!(report(&sandbox, "out", &["--exec", "9"]).contains("Leave out --exec"));
    assert!(report(&trace("launch", &[], &[]), "out", &[]).contains("--kernel-trace"));
}

#[test]
fn a_launch_that_lacks_nodes_stays_out_of_the_replay_times() {
    let script = "graph g; node g 1 kernel=a ns=500000; node g 2 kernel=b after=1; instantiate g
        replay g; sync; hide 1; replay g";
    let exec = &json_of(&trace(script, &[], &[]), "out", &[])[0];
    assert_eq!(
        json!([exec["launches"], exec["partial_launches"]]),
        json!([2, 1])
    );
    assert!(exec["replay"]["min_ns"].as_u64().unwrap() >= 510_000);
}

#[test]
fn another_tools_trace_is_read_by_ordinal() {
    let Some(path) = shared("rig/recordings/rocprofv3/capture/out_results.json.gz") else {
        return;
    };
    let (sandbox, path) = (Sandbox::new(), path.to_str().unwrap());
    let execs = json_of(&sandbox, path, &[]);
    assert_eq!(column(&execs, "launches"), json!([3, 3]));
    assert_eq!(column(&execs, "by_ordinal"), json!([true, true]));
    let step = |number: u32| format!("void step<{number}>(int*)");
    let line = [
        step(11),
        step(12),
        "__amd_rocclr_copyBuffer".into(),
        step(13),
        step(14),
    ];
    assert_eq!(column(&execs[1]["nodes"], "kernel"), json!(line));
    assert!(report(&sandbox, path, &["-f", "svg"]).contains("by ordinal"));
}
