//! Inputs that lack what a format wants, or stretch it.

use std::collections::HashSet;
use std::fs;

use crate::support::{Results, Sandbox, number};
use crate::{column, export, listing};

const ALL_FORMATS: &str = "-d a -o x --stats -S -f json csv pftrace rocpd kineto parquet";

#[test]
fn extreme_numbers_and_repeated_ids_go_through_every_format() {
    let sandbox = Sandbox::new();
    let (most, most_32) = (u64::MAX, u32::MAX);
    let kernels = format!(
        "Kind,Agent_Id,Queue_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
         Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z
KERNEL_DISPATCH,1,{most_32},{most},long,{most},1,{most},0,0,0,{most_32},{most_32},{most_32}
KERNEL_DISPATCH,1,1,7,long,0,2,{most},1,1,1,1,1,1
KERNEL_DISPATCH,2,1,7,reversed,5,{most},3,1,1,1,1,1,1
"
    );
    let markers =
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp
MARKER_CORE_RANGE_API,first,0,0,9,10,20
MARKER_CORE_RANGE_API,second,0,0,9,15,30
";
    fs::create_dir(sandbox.path("in")).unwrap();
    fs::write(sandbox.path("in/w_kernel_trace.csv"), kernels).unwrap();
    fs::write(sandbox.path("in/w_marker_api_trace.csv"), markers).unwrap();
    export(&sandbox, &format!("in {ALL_FORMATS}")).success();

    let results = sandbox.results();
    let dispatches = results.in_order("kernel_dispatch");
    let names: Vec<_> = dispatches.iter().map(|d| results.kernel_name(d)).collect();
    assert_eq!(names, ["long", "long", "reversed"]);
    assert_eq!(number(&dispatches[0]["end_timestamp"]), most);
    assert_eq!(results.messages(), ["first", "second"]);
    let ids = column(&sandbox, "x_marker_api_trace.csv", "Correlation_Id");
    assert_eq!(HashSet::<_>::from_iter(ids).len(), 2);
    assert_eq!(column(&sandbox, "x_kernel_stats.csv", "Calls"), ["2"]);
}

#[test]
fn an_empty_trace_gives_files_that_can_be_read() {
    let sandbox = Sandbox::new();
    let empty = r#"{"schemaVersion": 1, "traceEvents": []}"#;
    fs::write(sandbox.path("empty.json"), empty).unwrap();
    export(&sandbox, &format!("empty.json {ALL_FORMATS}")).success();
    assert!(listing(&sandbox, "a").contains(&"x_parquet/kernels/rank=0/0.parquet".into()));
    for file in ["x_results.json", "x_results.db", "x_kineto"] {
        export(&sandbox, &format!("a/{file} -o again")).success();
        let again = Results::read(&sandbox.path("again_results.json"));
        assert!(again.dispatches().is_empty());
    }
}
