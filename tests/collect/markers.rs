//! ROCTx marks, ranges and names.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Results, number};
use crate::{encloses, operations, trace, trace_with};

fn marker<'a>(results: &'a Results, message: &str) -> &'a Value {
    let mut markers = results.records("marker_api").iter();
    markers
        .find(|marker| results.message(marker) == Some(message))
        .unwrap()
}

#[test]
fn ranges_nest_and_cross_threads_by_table_and_by_callback() {
    let script = "push outer; start across; push inner; mark here; launch; sync; pop; pop; pop
                  threads 1; stop across; end; mark last";
    for flags in [&[][..], &["--force-callbacks"]] {
        let results = trace(flags, script);
        assert_eq!(
            results.messages(),
            ["outer", "across", "inner", "here", "last"]
        );
        let expected = [
            "roctxThreadRangeA",
            "roctxProcessRangeA",
            "roctxThreadRangeA",
            "roctxMarkA",
            "roctxMarkA",
        ];
        assert_eq!(operations(&results, "marker_api"), expected);
        let [outer, across, inner, here, last] =
            ["outer", "across", "inner", "here", "last"].map(|text| marker(&results, text));
        assert!(encloses(outer, inner) && encloses(inner, here) && encloses(across, inner));
        assert!(encloses(inner, results.dispatches()[0]));
        assert!(!encloses(outer, across) && !encloses(across, last));
    }
}

#[test]
fn any_bytes_in_a_label_leave_the_json_valid() {
    let results = trace(&[], r#"mark a\xff\x01",\x0a\ é"#);
    assert_eq!(results.messages(), ["a\\xFF\u{1}\",\n\\ é"]);
}

#[test]
fn threads_streams_and_devices_take_the_apps_names() {
    let script = "stream s; use s; name stream copies; name thread loader; name device left; name agent right; launch";
    let results = trace(&[], script);
    let (own, dispatch) = (&results.json["rocscope"], results.dispatches()[0]);
    let name_in = |list: &str, key: &str| {
        let mut entries = own[list].as_array().unwrap().iter();
        &entries.find(|entry| entry[key] == dispatch[key]).unwrap()["name"]
    };
    assert_eq!(name_in("streams", "stream_id"), "copies");
    assert_eq!(name_in("threads", "thread_id"), "loader");
    let notes = own["verdict"]["notes"].to_string();
    assert!(notes.contains("left") && notes.contains("right"), "{notes}");
}

#[test]
fn kernel_rename_uses_the_innermost_range() {
    let script = "launch; push outer; launch; push inner; launch; pop; launch; pop; launch";
    let results = trace(&["--kernel-trace", "--kernel-rename"], script);
    let renamed = results.new_kernel_names();
    assert_eq!(
        renamed,
        [None, Some("outer"), Some("inner"), Some("outer"), None]
    );
}

#[test]
fn eight_threads_lose_no_range() {
    const EVENTS: u64 = 2_500;
    let results = trace_with(&[], &[], &["storm", "8", &EVENTS.to_string(), "unique"]);
    assert_eq!(results.records("marker_api").len() as u64, 8 * EVENTS);
    let labels = results.json["strings"]["marker_api"]
        .as_array()
        .unwrap()
        .iter();
    let labels: BTreeSet<_> = labels
        .map(|label| label["value"].as_str().unwrap().to_owned())
        .collect();
    let expected =
        (1..=8).flat_map(|thread| (1..=EVENTS).map(move |event| format!("{thread}:{event}")));
    assert_eq!(labels, expected.collect());
    let threads = results
        .records("marker_api")
        .iter()
        .map(|range| number(&range["thread_id"]));
    assert_eq!(threads.collect::<BTreeSet<_>>().len(), 8);
}
