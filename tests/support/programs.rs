//! What the test programs' traces must hold, on the simulator and on a real ROCm alike.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Results, handle, number, triple};

const KERNEL_A: &str = "_Z8kernel_aPf";
const KERNEL_B: &str = "_Z8kernel_bPf";
const COPY: &str = "__amd_rocclr_copyBuffer";

/// The trace of `examples/graph.hip`, or of the `graph` workload, with its 50 iterations.
pub fn check_graph(results: &Results) {
    let dispatches = results.dispatches();
    assert_eq!(dispatches.len(), 607);
    let (plain, attributed): (Vec<&Value>, Vec<_>) = dispatches
        .iter()
        .partition(|dispatch| dispatch["graph_exec_id"] == 0);
    assert_eq!(attributed.len(), 606);
    assert_eq!(results.kernel_name(plain[0]), COPY);
    assert_eq!(call_name(results, plain[0]), "hipMemcpy");
    assert_eq!(handle(&plain[0]["stream_id"]), 0);

    let launches = results.in_order("hip_graph");
    let execs: Vec<_> = launches
        .iter()
        .map(|launch| handle(&launch["graph_exec_id"]))
        .collect();
    let (first, second) = (execs[0], execs[1]);
    assert!(first != second && first != 0 && second != 0);
    assert_eq!(execs, [[first, second].repeat(50), vec![second]].concat());

    let stream = handle(&attributed[0]["stream_id"]);
    assert_ne!(stream, 0);
    for (launch, nodes) in launches.iter().zip(attributed.chunks(6)) {
        assert_eq!(launch["kernel_dispatch_count"], 6);
        let names: Vec<_> = nodes.iter().map(|node| results.kernel_name(node)).collect();
        assert_eq!(
            names,
            [KERNEL_A, KERNEL_B, KERNEL_A, KERNEL_A, COPY, KERNEL_B]
        );
        for (ordinal, node) in nodes.iter().enumerate() {
            assert_eq!(node["graph_node_id"], ordinal);
            assert_eq!(node["graph_exec_id"], launch["graph_exec_id"]["handle"]);
            assert_eq!(
                node["correlation_id"]["internal"],
                launch["correlation_id"]["internal"]
            );
            assert_eq!(handle(&node["stream_id"]), stream);
            assert!(number(&launch["start_timestamp"]) <= number(&node["start_timestamp"]));
        }
        assert_eq!(call_name(results, nodes[0]), "hipGraphLaunch");
        assert_eq!(
            triple(&nodes[0]["dispatch_info"]["grid_size"]),
            [1024, 1, 1]
        );
        assert_eq!(
            triple(&nodes[0]["dispatch_info"]["workgroup_size"]),
            [128, 1, 1]
        );
    }
    // The failed launch is a call, though not a launch.
    assert_eq!(results.operation_counts("hip_api")["hipGraphLaunch"], 102);
    check_complete(results);
}

/// The trace of a `streams` program, whose launches are known by their block counts.
pub fn check_streams(results: &Results) {
    /// The launches that share a stream, the null stream's first. 13 is the cooperative launch,
    /// which not every program makes.
    const SHARED: [&[u64]; 5] = [&[9, 17], &[1, 4, 6, 13], &[2, 7], &[3, 8], &[14, 15]];
    const ALONE: [u64; 10] = [10, 11, 12, 16, 20, 21, 22, 23, 24, 25];
    const CALLS: [(u64, &str); 3] = [
        (4, "hipExtLaunchKernel"),
        (7, "hipExtModuleLaunchKernel"),
        (14, "hipLaunchKernel_spt"),
    ];

    let mut launches = results.dispatches();
    launches.retain(|dispatch| !results.kernel_name(dispatch).starts_with("__amd_rocclr"));
    let mut by_stream = BTreeMap::<_, BTreeSet<_>>::new();
    for launch in &launches {
        let (stream, blocks) = (handle(&launch["stream_id"]), Results::blocks(launch));
        assert!(by_stream.entry(stream).or_default().insert(blocks));
        let call = results.call_of("hip_api", launch).unwrap();
        assert_eq!(handle(&call["stream_id"]), stream);
        assert_eq!(call["thread_id"], launch["thread_id"]);
        if let Some((_, name)) = CALLS.iter().find(|(known, _)| *known == blocks) {
            assert_eq!(results.operation(call), *name);
        }
    }
    let cooperative = launches.iter().any(|launch| Results::blocks(launch) == 13);
    let made = |blocks: &u64| cooperative || *blocks != 13;
    let shared = SHARED.map(|group| group.iter().copied().filter(made).collect::<BTreeSet<_>>());
    assert_eq!(by_stream[&0], shared[0]);
    let expected: BTreeSet<_> = shared
        .into_iter()
        .chain(ALONE.map(|blocks| [blocks].into()))
        .collect();
    assert_eq!(by_stream.into_values().collect::<BTreeSet<_>>(), expected);
}

/// The copies and memsets with which the `streams` workload begins, be they kernels or not.
pub fn check_copies(results: &Results) {
    const SMALL: u64 = 4096;
    const LARGE: u64 = 4 << 20;
    let stream_of = |blocks| {
        let mut launches = results.dispatches().into_iter();
        let found = launches.find(|d| d["transfer"].is_null() && Results::blocks(d) == blocks);
        handle(&found.unwrap()["stream_id"])
    };
    let (a, b) = (stream_of(1), stream_of(2));
    let copies = |bytes| {
        let asynchronous = [a, a, a, b].map(|stream| ("hipMemcpyAsync", stream, bytes));
        asynchronous.into_iter().chain([("hipMemcpy", 0, bytes)])
    };
    let mut expected: Vec<_> = copies(SMALL).chain(copies(LARGE)).collect();
    expected.push(("hipMemcpy2DAsync", a, 1 << 20));
    expected.extend([SMALL, SMALL + 3].map(|bytes| ("hipMemsetAsync", a, bytes)));
    expected.push(("hipMemset", 0, LARGE));

    // One call can take several kernels.
    let mut by_call = BTreeMap::new();
    let kernels = results
        .records("kernel_dispatch")
        .iter()
        .map(|kernel| (kernel, &kernel["transfer"]["bytes"]));
    let engine = results
        .records("memory_copy")
        .iter()
        .map(|copy| (copy, &copy["bytes"]));
    for (work, bytes) in kernels.chain(engine).filter(|(_, bytes)| !bytes.is_null()) {
        let start = number(&results.call_of("hip_api", work).unwrap()["start_timestamp"]);
        let call = (call_name(results, work), handle(&work["stream_id"]), 0);
        by_call.entry(start).or_insert(call).2 += number(bytes);
    }
    assert_eq!(by_call.into_values().collect::<Vec<_>>(), expected);
}

/// Holds the kernels' names, grids and counts against a device's own log of its packets.
pub fn check_against_packet_log(results: &Results, packets: &[Value]) {
    let kernels = packets.iter().filter(|packet| packet["aql_type"] == 2);
    let mut ran: Vec<_> = kernels
        .map(|packet| (packet["kernel"].as_str(), number(&packet["grid_x"])))
        .collect();
    let mut traced: Vec<_> = results
        .records("kernel_dispatch")
        .iter()
        .map(|dispatch| {
            (
                results.symbol(dispatch)["kernel_name"].as_str(),
                triple(&dispatch["dispatch_info"]["grid_size"])[0],
            )
        })
        .collect();
    ran.sort();
    traced.sort();
    assert!(!ran.is_empty());
    assert_eq!(traced, ran);
}

#[track_caller]
pub fn check_complete(results: &Results) {
    let verdict = &results.json["rocscope"]["verdict"];
    assert_eq!(verdict["complete"], true, "{verdict:#}");
}

/// The name of the HIP call that launched a kernel or copy.
#[track_caller]
pub fn call_name<'a>(results: &'a Results, work: &Value) -> &'a str {
    match results.call_of("hip_api", work) {
        Some(call) => results.operation(call),
        None => panic!("no HIP call for {work}"),
    }
}
