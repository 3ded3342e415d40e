//! Holds the simulator against recordings of the real stack's callbacks.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{self, Outcome, Sandbox, json_lines, number, project_root, run};

/// HIP calls, code objects, dispatches, copies and runtime initialization.
const USUAL_KINDS: &str = "5 10 12 13 17";
const WITH_STREAMS: &str = "5 10 12 13 17 20";

fn transcript_tool() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libtranscript.so");
        let mut compile = Command::new("cc");
        compile.current_dir(project_root()).args([
            "-shared",
            "-fPIC",
            "-Isys/abi",
            "tests/collect/transcript.c",
        ]);
        compile.arg(support::simulator().with_file_name("librocscope_sim.so"));
        run(compile.arg("-o").arg(&path)).success();
        path
    })
}

fn run_with_tool(kinds: &str, variables: &[(&str, &str)], workload: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    let mut command = sandbox.simulate(workload);
    command
        .env("ROCP_TOOL_LIBRARIES", transcript_tool())
        .env("TRANSCRIPT_KINDS", kinds);
    run(command.envs(variables.iter().copied()))
}

fn simulated(kinds: &str, variables: &[(&str, &str)], workload: &[&str]) -> Vec<Value> {
    let stdout = run_with_tool(kinds, variables, workload).success().stdout;
    // The workload's last words are written apart from the tool's, and can land inside a line.
    json_lines(&stdout.replace(&format!("{} ok\n", workload[0]), ""))
}

fn recorded(name: &str) -> Option<Vec<Value>> {
    let path = support::shared(&format!("rig/recordings/callbacks/{name}"))?;
    let (bytes, mut text) = (std::fs::read(path).unwrap(), String::new());
    match name.ends_with(".gz") {
        true => flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text),
        false => (&bytes[..]).read_to_string(&mut text),
    }
    .unwrap();
    Some(json_lines(&text))
}

fn text<'a>(event: &'a Value, key: &str) -> &'a str {
    event[key].as_str().unwrap_or("")
}

/// One line for each callback on the main thread, but for allocations and symbols, whose numbers
/// are the runtime's own affair.
fn main_thread_sequence(events: &[Value]) -> Vec<String> {
    let describe = |event: &Value| {
        let (kind, operation, phase) =
            (text(event, "kind"), text(event, "op"), text(event, "phase"));
        match (text(event, "what"), kind) {
            ("request", "KERNEL_DISPATCH") => Some("request".into()),
            ("finalize", _) => Some("finalize".into()),
            ("callback", "HIP_RUNTIME_API") if phase == "exit" => Some(format!(
                "{operation} ({}) returns {}",
                event["op_id"], event["ret"]
            )),
            ("callback", _) if kind != "MEMORY_ALLOCATION" && !operation.contains("SYMBOL") => {
                Some(format!("{operation} {phase}"))
            }
            _ => None,
        }
    };
    events
        .iter()
        .filter(|event| event["main"] == true)
        .filter_map(describe)
        .collect()
}

/// Each HIP call that put work on the GPU, with that work in order.
fn work_by_call(events: &[Value]) -> Vec<String> {
    let (mut names, mut calls) = (HashMap::new(), BTreeMap::new());
    for event in events
        .iter()
        .filter(|event| event["what"] == "callback" && event["phase"] == "enter")
    {
        let work = match text(event, "kind") {
            "CODE_OBJECT" if text(event, "op").contains("DEVICE_KERNEL") => {
                names.insert(number(&event["kernel_id"]), text(event, "name"));
                continue;
            }
            "HIP_RUNTIME_API" => text(event, "op").to_owned(),
            "MEMORY_COPY" => format!(" | copy of {}", event["bytes"]),
            "KERNEL_DISPATCH" => {
                let name = names[&number(&event["kernel_id"])];
                let name = if name.contains("rocclr") {
                    name
                } else {
                    "kernel"
                };
                format!(" | {name} {}/{}", event["grid"][0], event["workgroup"][0])
            }
            _ => continue,
        };
        *calls.entry(number(&event["corr"])).or_insert(String::new()) += &work;
    }
    calls
        .into_values()
        .filter(|call| call.contains('|'))
        .collect()
}

#[test]
fn the_graph_workload_gives_the_real_sequence() {
    let Some(real) = recorded("attribution.jsonl") else {
        return;
    };
    let simulated = simulated(WITH_STREAMS, &[], &["graph", "2"]);
    assert_eq!(
        main_thread_sequence(&simulated),
        main_thread_sequence(&real)
    );
    assert_eq!(work_by_call(&simulated), work_by_call(&real));
}

#[test]
fn calls_on_streams_make_the_real_work() {
    let Some(real) = recorded("streams-no-stream-service.jsonl.gz") else {
        return;
    };
    let mut simulated = work_by_call(&simulated(USUAL_KINDS, &[], &["streams"]));
    // The recording leaves it out, as it crashes the real stack.
    simulated.retain(|call| !call.starts_with("hipLaunchCooperativeKernel"));
    assert_eq!(simulated, work_by_call(&real));
}

#[test]
fn captured_graphs_replay_in_the_real_order() {
    let Some(real) = recorded("capture.jsonl.gz") else {
        return;
    };
    assert_eq!(
        work_by_call(&simulated(USUAL_KINDS, &[], &["capture"])),
        work_by_call(&real)
    );
}

fn shapes() -> String {
    const LAUNCH: &str = "instantiate g; replay g 2\n";
    let mut script = include_str!("shapes.txt").to_owned();
    for size in [15, 16, 31] {
        script += "graph g; node g 1 blocks=1\n";
        script.extend((2..=size).map(|id| format!("node g {id} blocks={id} after={}\n", id / 2)));
        script += LAUNCH;
    }
    for bytes in [4096, 4 << 20] {
        script += "graph g; node g 1 blocks=1\n";
        let copies = ["h2d", "d2h", "d2d", "pageable h2d", "pageable d2h", "h2h"];
        for (id, copy) in (2..).step_by(2).zip(copies) {
            let (before, after) = (id - 1, id + 1);
            script += &format!("node g {id} copy {copy} {bytes} after={before}\n");
            script += &format!("node g {after} blocks={after} after={id}\n");
        }
        script += LAUNCH;
    }
    script
}

#[test]
fn graphs_are_submitted_in_the_real_orders() {
    for (recording, scheduling) in [("shapes.jsonl.gz", "1"), ("shapes-classic.jsonl.gz", "0")] {
        let Some(real) = recorded(recording) else {
            return;
        };
        let variables = [("DEBUG_HIP_GRAPH_SEGMENT_SCHEDULING", scheduling)];
        let simulated = simulated(USUAL_KINDS, &variables, &["script", &shapes()]);
        assert_eq!(work_by_call(&simulated), work_by_call(&real), "{recording}");
    }
}

#[test]
fn completions_come_out_of_order_on_another_thread() {
    let events = simulated("12", &[("ROCSCOPE_SIM_KERNEL_NS", "1")], &["graph"]);
    let completions: Vec<_> = events
        .iter()
        .filter(|event| event["op"] == "KERNEL_DISPATCH_COMPLETE")
        .collect();
    assert_eq!(completions.len(), 607);
    assert!(completions.iter().all(|event| event["main"] == false));
    assert!(!completions.is_sorted_by_key(|event| number(&event["dispatch_id"])));
}

#[test]
fn threads_that_share_a_queue_take_each_others_dispatches() {
    let calls_with_several = |queues| {
        let variables = [
            ("ROCSCOPE_SIM_DOORBELL_NS", "200000"),
            ("GPU_MAX_HW_QUEUES", queues),
        ];
        let calls = work_by_call(&simulated(USUAL_KINDS, &variables, &["crowd", "8", "50"]));
        calls
            .iter()
            .filter(|call| call.matches('|').count() > 1)
            .count()
    };
    assert!(calls_with_several("4") > 0);
    assert_eq!(calls_with_several("16"), 0);
}

#[test]
fn what_aborts_the_real_sdk_aborts_the_simulated_one() {
    let aborts = |kinds, sdk, script| {
        let outcome = run_with_tool(kinds, &[("ROCSCOPE_SIM_SDK", sdk)], &["script", script]);
        outcome.status.signal() == Some(libc::SIGABRT)
    };
    const HIP_GRAPH: &str = "22";
    for (kinds, script) in [
        (HIP_GRAPH, "launch"),
        (WITH_STREAMS, "launch stream=perthread"),
        (WITH_STREAMS, "launch stream=legacy"),
    ] {
        assert!(aborts(kinds, "1.0", script), "{kinds}: {script}");
        assert!(!aborts(kinds, "1.3", script), "{kinds}: {script}");
    }
}
