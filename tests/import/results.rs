//! rocprofv3's JSON and rocpd.

use serde_json::{Value, json};

use crate::tables::{Tables, totals};
use crate::workshop::{Workshop, assert_is_the_run, assert_problem, fixture, gzip};

fn import(content: impl AsRef<[u8]>) -> Tables {
    let workshop = Workshop::default();
    workshop.import(&workshop.write("results", content))
}

/// The JSON fixture with its one process changed.
pub fn changed(change: impl FnOnce(&mut Value)) -> Value {
    let mut file: Value = serde_json::from_str(&fixture("run_results.json")).unwrap();
    change(&mut file["rocprofiler-sdk-tool"][0]);
    file
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

#[test]
fn json_is_read_with_its_tables_before_or_after_the_records() {
    assert_is_the_run(&import(fixture("run_results.json")));
    assert_is_the_run(&import(gzip(changed(Value::sort_all_objects).to_string())));
}

#[test]
fn numbers_may_be_quoted_or_have_a_point() {
    let text = fixture("run_results.json");
    assert_is_the_run(&import(
        text.replace(": 71", ": \"71\"").replace(": 2,", ": 2.0,"),
    ));
}

#[test]
fn each_process_of_a_json_is_a_trace() {
    let mut file = changed(|_| {});
    let second = changed(|process| process["metadata"]["pid"] = 101.into());
    push(
        &mut file["rocprofiler-sdk-tool"],
        second["rocprofiler-sdk-tool"][0].clone(),
    );
    let tables = import(file.to_string());
    assert_eq!(tables.cells("process_info", "Process_Id"), ["100", "101"]);
    assert_eq!(tables.rows("kernel_trace").len(), 10);
}

#[test]
fn a_cut_json_gives_the_records_before_the_cut() {
    let text = fixture("run_results.json");
    let tables = import(&text[..text.find("\"dispatch_id\": 2").unwrap()]);
    assert_eq!(
        tables.totals("kernel_trace"),
        totals([("second", 1, 260), ("scale(float*, int)", 1, 301)])
    );
    assert_problem(&tables, &["cut off"]);

    let workshop = Workshop::default();
    let no_records = workshop.write("early.json", &text[..400]);
    assert!(
        workshop
            .refusal(&no_records)
            .contains("cut off at byte 400")
    );
}

#[test]
fn a_kernel_credited_to_an_hsa_call_goes_to_the_hip_call_around_it() {
    let file = changed(|process| {
        let kind = json!({"kind": "HSA_CORE_API", "operations": ["hsa_signal_store_screlease"]});
        push(&mut process["strings"]["buffer_records"], kind);
        let records = &mut process["buffer_records"];
        records["hsa_api"] = json!([{"kind": 5, "operation": 0, "thread_id": 100, "correlation_id": {"internal": 9},
            "start_timestamp": 5_000_000_003_010_u64, "end_timestamp": 5_000_000_003_020_u64}]);
        records["kernel_dispatch"][2]["correlation_id"]["internal"] = 9.into();
    });
    assert_is_the_run(&import(file.to_string()));
}

#[test]
fn kernels_that_share_a_ranges_id_are_no_graph() {
    let file = changed(|process| {
        process["buffer_records"]["hip_api"] = json!([]);
        for record in process["buffer_records"]["kernel_dispatch"]
            .as_array_mut()
            .unwrap()
        {
            record["correlation_id"]["internal"] = 1.into();
        }
    });
    assert_eq!(
        import(file.to_string()).cells("kernel_trace", "Graph_Exec_Id"),
        ["0"; 5]
    );
}

#[test]
fn execs_are_told_apart_by_their_stated_id_or_their_handle() {
    let by_handle = changed(|process| {
        for (call, handle) in [(2, "0x10"), (3, "0x20")] {
            process["buffer_records"]["hip_api"][call]["args"] =
                json!([{"name": "graphExec", "value": handle}]);
        }
    });
    assert_eq!(
        import(by_handle.to_string()).cells("kernel_trace", "Graph_Exec_Id"),
        ["0", "1", "1", "2", "2"]
    );

    let stated = changed(|process| {
        for (kernel, node) in [(2, 5), (3, 6)] {
            let record = &mut process["buffer_records"]["kernel_dispatch"][kernel];
            (record["graph_exec_id"], record["graph_node_id"]) = (7.into(), node.into());
        }
    });
    let cells = import(stated.to_string()).cells("kernel_trace", "Graph_Exec_Id Graph_Node_Id");
    assert_eq!(cells, ["0 0", "7 5", "7 6", "8 0", "8 1"]);
}

#[test]
fn counters_bring_their_dispatch_if_no_kernel_trace_has_it() {
    let file = changed(|process| {
        process["counters"] = json!([{"id": {"handle": 4}, "name": "SQ_WAVES"}]);
        let dispatches = process["buffer_records"]["kernel_dispatch"]
            .as_array_mut()
            .unwrap();
        let values = json!([{"counter_id": {"handle": 4}, "value": 1.5}, {"counter_id": {"handle": 4}, "value": 2}]);
        let counted = [dispatches.remove(1), dispatches[0].clone()]
            .map(|data| json!({"thread_id": 100, "dispatch_data": data, "records": values}));
        process["callback_records"] = json!({"counter_collection": counted});
    });
    let tables = import(file.to_string());
    assert_eq!(tables.rows("kernel_trace").len(), 5);
    assert_eq!(
        tables.cells(
            "counter_collection",
            "Dispatch_Id Counter_Name Counter_Value"
        ),
        ["1 SQ_WAVES 3.500000", "5 SQ_WAVES 3.500000"]
    );
}

#[test]
fn a_database_is_read_gzipped_or_not_and_left_as_it_was() {
    let workshop = Workshop::default();
    let path = workshop.database("in/odd?name#%20.db", &fixture("run_results.sql"));
    let before = std::fs::read(&path).unwrap();
    assert_is_the_run(&workshop.import(&path));
    assert_is_the_run(&import(gzip(&before)));
    assert_eq!(std::fs::read(&path).unwrap(), before);
    assert_eq!(
        std::fs::read_dir(path.parent().unwrap()).unwrap().count(),
        1
    );
}

#[test]
fn a_merged_database_has_a_trace_for_each_process() {
    let (workshop, sql) = (Workshop::default(), fixture("run_results.sql"));
    let second = sql.replace("'a1', 100", "'b2', 101").replace("_a1", "_b2");
    let tables = workshop.import(&workshop.database("merged.db", &(sql + &second)));
    assert_eq!(tables.cells("process_info", "Process_Id"), ["100", "101"]);
    assert_eq!(tables.rows("kernel_trace").len(), 10);
}

#[test]
fn a_cut_database_gives_the_tables_before_the_cut() {
    let workshop = Workshop::default();
    let bytes = std::fs::read(workshop.database("whole.db", &fixture("run_results.sql"))).unwrap();
    // The last page is the table of dispatches.
    let tables = import(&bytes[..bytes.len() - 4096]);
    assert_eq!(
        (
            tables.rows("hip_api_trace").len(),
            tables.rows("kernel_trace").len()
        ),
        (4, 0)
    );
    assert_problem(&tables, &["cut off", "kernel_dispatch"]);
}
