//! Whole workloads, checked as on a real ROCm.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::programs::*;
use crate::support::{Results, Route, Sandbox, handle, number, run, triple};
use crate::{trace, trace_with};

#[test]
fn the_graph_program_is_attributed_by_every_route() {
    for route in Route::ALL {
        let sandbox = Sandbox::new();
        let mut command = sandbox.trace_by(route, &["graph"]);
        let outcome = run(command.env("ROCSCOPE_SIM_LOG", "packets")).success();
        assert_eq!(outcome.stdout, "graph ok\n", "{route:?}");
        let results = Results::read(&sandbox.path("out/trace_results.json"));
        check_graph(&results);
        check_against_packet_log(&results, &sandbox.json_lines("packets"));
    }
}

#[test]
fn graphs_are_attributed_when_hsa_is_traced() {
    check_graph(&trace_with(&[], &["--sys-trace"], &["graph"]));
}

#[test]
fn every_launch_and_copy_has_its_stream() {
    let results = trace_with(&[], &[], &["streams"]);
    check_streams(&results);
    check_copies(&results);
    check_complete(&results);
}

#[test]
fn times_are_the_devices_own() {
    let sandbox = Sandbox::new();
    run(sandbox
        .trace(&[], &["streams"])
        .env("ROCSCOPE_SIM_LOG", "packets"))
    .success();
    let results = sandbox.results();
    let work = ["kernel_dispatch", "memory_copy"]
        .into_iter()
        .flat_map(|name| results.records(name));
    let mut traced: Vec<_> = work
        .map(|w| (number(&w["start_timestamp"]), number(&w["end_timestamp"])))
        .collect();
    let packets = sandbox.json_lines("packets");
    let mut ran: Vec<_> = packets
        .iter()
        .map(|p| (number(&p["start"]), number(&p["end"])))
        .collect();
    traced.sort();
    ran.sort();
    assert_eq!(traced, ran);
}

#[test]
fn sizes_are_triples_and_grids_count_work_items() {
    let results = trace(
        &[],
        "launch blocks=2,3,4 block=8,4,2 kernel=_Z4stepILi7EEvPi",
    );
    let dispatch = results.dispatches()[0];
    assert_eq!(
        triple(&dispatch["dispatch_info"]["workgroup_size"]),
        [8, 4, 2]
    );
    assert_eq!(triple(&dispatch["dispatch_info"]["grid_size"]), [16, 12, 8]);
    assert_eq!(
        results.symbol(dispatch)["formatted_kernel_name"],
        "void step<7>(int*)"
    );
}

#[test]
fn a_stream_address_used_100_times_gives_100_streams() {
    let results = trace(
        &[],
        "repeat 100; stream s; launch stream=s; destroy-stream s; end",
    );
    let streams: BTreeSet<_> = results
        .dispatches()
        .iter()
        .map(|d| handle(&d["stream_id"]))
        .collect();
    assert_eq!(streams.len(), 100);
}

#[test]
fn eight_streams_on_four_queues_stay_apart() {
    let script = "repeat 8; stream s{i}; use s{i}; launch blocks={i}; copy h2d {i}00000; end; sync";
    let results = trace(&[], script);
    let kernels = results.dispatches();
    let queues: BTreeSet<_> = kernels
        .iter()
        .map(|d| handle(&d["dispatch_info"]["queue_id"]))
        .collect();
    assert_eq!(queues.len(), 4);
    let by_kernel: BTreeMap<_, _> = kernels
        .iter()
        .map(|d| (handle(&d["stream_id"]), Results::blocks(d)))
        .collect();
    let copies = results.records("memory_copy").iter();
    let by_copy: BTreeMap<_, _> = copies
        .map(|c| (handle(&c["stream_id"]), number(&c["bytes"]) / 100_000))
        .collect();
    assert_eq!(by_kernel.len(), 8);
    assert_eq!(by_kernel, by_copy);
}

#[test]
fn work_is_on_the_agent_behind_its_device() {
    let script = "launch blocks=1; copy peer 100000; device 1; launch blocks=2; copy d2h 200000";
    let results = trace_with(&[("HIP_VISIBLE_DEVICES", "1,0")], &[], &["script", script]);
    let agents: Vec<_> = results.json["agents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| handle(&agent["id"]))
        .collect();
    let [cpu, gpu0, gpu1] = agents[..] else {
        panic!("{agents:?}")
    };
    let kernels: Vec<_> = results
        .dispatches()
        .iter()
        .map(|d| handle(&d["dispatch_info"]["agent_id"]))
        .collect();
    assert_eq!(kernels, [gpu1, gpu0]);
    let copies = results.in_order("memory_copy").into_iter();
    let copies: Vec<_> = copies
        .map(|c| {
            (
                results.operation(c),
                handle(&c["src_agent_id"]),
                handle(&c["dst_agent_id"]),
            )
        })
        .collect();
    assert_eq!(
        copies,
        [
            ("MEMORY_COPY_DEVICE_TO_DEVICE", gpu1, gpu0),
            ("MEMORY_COPY_DEVICE_TO_HOST", gpu0, cpu)
        ]
    );
}

#[test]
fn a_graphs_large_copy_has_its_ordinal() {
    let script = "graph g; node g 1; node g 2 copy h2d 100000 pageable after=1; node g 3 after=2
                  instantiate g; replay g 2";
    let results = trace(&[], script);
    let ordinals = |name| -> Vec<_> {
        results
            .in_order(name)
            .iter()
            .map(|work| number(&work["graph_node_id"]))
            .collect()
    };
    assert_eq!(ordinals("kernel_dispatch"), [0, 2, 0, 2]);
    assert_eq!(ordinals("memory_copy"), [1, 1]);
    let launch = &results.records("hip_graph")[0];
    assert_eq!(launch["kernel_dispatch_count"], 2);
    assert_eq!(
        results.records("memory_copy")[0]["graph_exec_id"],
        launch["graph_exec_id"]["handle"]
    );
}

#[test]
fn export_gives_the_launchers_json_again() {
    let sandbox = Sandbox::new();
    run(&mut sandbox.trace(&[], &["graph"])).success();
    let original = sandbox.results();
    run(&mut sandbox.rocscope(&["export", "out", "-d", "again", "-o", "trace"])).success();
    let exported = Results::read(&sandbox.path("again/trace_results.json"));
    assert_eq!(
        exported.json["buffer_records"],
        original.json["buffer_records"]
    );
    check_graph(&exported);
}
