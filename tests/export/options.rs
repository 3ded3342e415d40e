//! rocprofv3's naming and summary options.

use std::fs;

use crate::support::{Results, Sandbox};
use crate::{column, export, listing, record};

#[test]
fn kernels_are_named_as_asked() {
    let sandbox = Sandbox::new();
    let launch = "launch kernel=_ZN2ns4stepILi1EEEvPi";
    record(
        &sandbox,
        &format!("push outer; push inner; {launch}; pop; pop; {launch}; sync"),
    );
    let demangled = "void ns::step<1>(int*)";
    for (flags, names) in [
        ("", [demangled; 2]),
        (" -M", ["_ZN2ns4stepILi1EEEvPi.kd"; 2]),
        (" -T", ["step"; 2]),
        (" --kernel-rename", ["inner", demangled]),
    ] {
        export(&sandbox, &format!("out -f csv json{flags}")).success();
        assert_eq!(column(&sandbox, "_kernel_trace.csv", "Kernel_Name"), names);

        let results = sandbox.results();
        let ranges = results.json["strings"]["correlation_id"]["external"].as_array();
        for (dispatch, name) in results.dispatches().into_iter().zip(names) {
            let key = &dispatch["correlation_id"]["external"];
            let range = ranges.unwrap().iter().find(|range| &range["key"] == key);
            let own = &results.symbol(dispatch)["formatted_kernel_name"];
            assert_eq!(range.map_or(own, |range| &range["value"]), name);
        }
    }
}

#[test]
fn agents_are_numbered_as_asked() {
    let sandbox = Sandbox::new();
    record(&sandbox, "device 1; launch; sync");
    for (index, label) in [
        ("absolute", "Agent 2"),
        ("relative", "Agent 2"),
        ("type-relative", "GPU 1"),
    ] {
        export(&sandbox, &format!("out -f csv -A {index}")).success();
        assert_eq!(column(&sandbox, "_kernel_trace.csv", "Agent_Id"), [label]);
    }
}

fn titles(tables: &str) -> Vec<&str> {
    let lines = tables.lines();
    lines
        .filter_map(|line| line.trim().strip_prefix("ROCSCOPE "))
        .collect()
}

#[test]
fn summaries_are_whole_by_domain_or_by_group() {
    let sandbox = Sandbox::new();
    record(
        &sandbox,
        r"push \x1B[31m; launch ns=1000; launch ns=3000; pop; sync",
    );
    let outcome = export(
        &sandbox,
        "out -f none -S -D --summary-groups MARKER.*|KERNEL.* API",
    )
    .success();
    assert_eq!(
        titles(&outcome.stderr),
        [
            "HIP_API SUMMARY:",
            "MARKER_API SUMMARY:",
            "KERNEL_DISPATCH SUMMARY:",
            "MARKER_API + KERNEL_DISPATCH SUMMARY:",
            "SUMMARY:",
        ]
    );
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains('\x1b'));

    let kernels = "out -f none --summary-groups KERNEL_DISPATCH -u usec --summary-output-file";
    let table = export(&sandbox, &format!("{kernels} stdout"))
        .success()
        .stdout;
    let row = table.lines().find(|line| line.contains("work")).unwrap();
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    let figures = ["2", "4", "2.000e+00", "100.000000", "1", "3", "1.414e+00"];
    assert_eq!(cells[1..3], ["work(int*)", "KERNEL_DISPATCH"]);
    assert_eq!(cells[3..10], figures);

    export(&sandbox, &format!("{kernels} totals")).success();
    let file = fs::read_to_string(sandbox.path("trace_totals.txt")).unwrap();
    assert!(file.lines().eq(table.lines().map(str::trim)));
}

#[test]
fn statistics_go_into_the_json_and_leave_out_impossible_times() {
    let sandbox = Sandbox::new();
    record(
        &sandbox,
        "times 100 400; times 900 500; times 1000 1100; launch 3; sync",
    );
    export(&sandbox, "out --stats").success();
    let results = sandbox.results();
    let domains = results.json["summary"].as_array().unwrap();
    let kernels = domains.iter().find(|d| d["domain"] == "KERNEL_DISPATCH");
    let stats = &kernels.unwrap()["stats"]["operations"][0]["value"];
    assert_eq!(
        ["count", "sum", "min", "max"].map(|key| &stats[key]),
        [2, 400, 100, 300]
    );
    assert_eq!(stats["variance"], 20_000.0);
    assert_eq!(results.dispatches()[1]["impossible"], true);
}

#[test]
fn a_small_trace_is_left_out_on_request() {
    let sandbox = Sandbox::new();
    record(&sandbox, "launch 10; sync");
    let outcome = export(&sandbox, "out -d a --minimum-output-data 100").success();
    assert!(outcome.stderr.contains("--minimum-output-data"));
    assert_eq!(listing(&sandbox, "a"), [""; 0]);
    export(&sandbox, "out -d a --minimum-output-data 1").success();
    assert_eq!(listing(&sandbox, "a"), ["trace_results.json"]);
}

#[test]
fn the_launcher_writes_its_settings_on_request() {
    let sandbox = Sandbox::new();
    let flags = ["--output-config", "--marker-trace", "-T", "-f", "csv"];
    crate::run(&mut sandbox.trace(&flags, &["script", "mark a"])).success();
    let file = Results::read(&sandbox.path("out/trace_config.json"));
    let config = &file.json["metadata"]["config"];
    assert_eq!(
        ["truncate", "csv_output", "json_output"].map(|key| &config[key]),
        [true, true, false]
    );
    assert_eq!(config["traced"], serde_json::json!(["marker"]));
}
