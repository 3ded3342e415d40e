//! Random graphs of equal-looking kernels, held against the simulator's log of what ran.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

use crate::support::graphs::{SCHEDULING, check_nodes, launches};
use crate::trace;

/// From long runs with few branches to tangles, on both sides of HIP's choice of order.
fn random_edges(dice: &mut fastrand::Rng, size: usize) -> Vec<(usize, usize)> {
    let (branching, reach) = ([3, 8, 20, 50, 100][dice.usize(..5)], dice.usize(2..32));
    let mut edges = BTreeSet::new();
    for child in 1..size {
        if dice.u32(..100) >= branching {
            edges.insert((child - 1, child));
            continue;
        }
        for _ in 0..dice.usize(..4) {
            edges.insert((dice.usize(child.saturating_sub(reach)..child), child));
        }
    }
    let mut edges = Vec::from_iter(edges);
    dice.shuffle(&mut edges);
    edges
}

/// Each node's place in `hipGraphGetNodes` order, which is breadth first from the roots as created.
fn ids(created: &[usize], edges: &[(usize, usize)]) -> Vec<u64> {
    let mut waiting = vec![0; created.len()];
    edges.iter().for_each(|edge| waiting[edge.1] += 1);
    let mut ready: VecDeque<usize> = created
        .iter()
        .copied()
        .filter(|&n| waiting[n] == 0)
        .collect();
    let mut ids = vec![0; created.len()];
    for id in 0..created.len() as u64 {
        let node = ready.pop_front().unwrap();
        ids[node] = id;
        for &(_, child) in edges.iter().filter(|edge| edge.0 == node) {
            waiting[child] -= 1;
            ready.extend((waiting[child] == 0).then_some(child));
        }
    }
    ids
}

fn check(seed: u64, sizes: &[usize], variables: &[(&str, &str)]) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let (mut script, mut all_ids) = (String::new(), Vec::new());
    for &size in sizes {
        let edges = random_edges(&mut dice, size);
        let mut created = Vec::from_iter(0..size);
        if dice.bool() {
            dice.shuffle(&mut created);
        }
        script += "graph g\n";
        created
            .iter()
            .for_each(|node| writeln!(script, "node g {node}").unwrap());
        edges
            .iter()
            .for_each(|(a, b)| writeln!(script, "edges g {a}-{b}").unwrap());
        script += "instantiate g; replay g 2; sync; destroy-exec g; destroy-graph g\n";
        all_ids.push(ids(&created, &edges));
    }
    let sandbox = trace(&script, &[], variables);
    let results = sandbox.results();
    let counts = launches(&results).into_iter().map(|events| events.len());
    assert!(counts.eq(sizes.iter().flat_map(|&size| [size; 2])));
    check_nodes(
        &results,
        &sandbox.json_lines("packets.jsonl"),
        |exec, tag| all_ids[exec as usize - 1][tag as usize],
    );
}

fn check_seed(seed: u64, variables: &[(&str, &str)]) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let sizes = [5, 200]
        .into_iter()
        .chain((0..14).map(|_| dice.usize(5..=200)));
    check(seed, &sizes.collect::<Vec<_>>(), variables);
}

#[test]
fn in_hips_default_order() {
    check_seed(1, &[]);
}

#[test]
fn depth_first() {
    check_seed(2, &[(SCHEDULING, "0")]);
}

#[test]
fn by_level() {
    check_seed(3, &[(SCHEDULING, "2")]);
}

#[test]
fn over_fewer_streams() {
    check_seed(4, &[("DEBUG_HIP_FORCE_GRAPH_QUEUES", "2")]);
}

#[test]
fn hundreds_of_execs_that_share_a_handle() {
    check(5, &[6; 300], &[]);
}

#[test]
fn a_graph_of_ten_thousand_nodes() {
    let script = "capture g; repeat 100; push layer {i}; launch 100; pop; end; end
        instantiate g; replay g";
    let results = trace(script, &[], &[("ROCSCOPE_SIM_KERNEL_NS", "100")]).results();
    let events = &launches(&results)[0];
    assert_eq!(events.len(), 10_000);
    for (id, event) in events.iter().enumerate() {
        assert_eq!(
            event["graph_node"],
            serde_json::json!({"id": id, "match": "exact"})
        );
        assert_eq!(event["labels"][0], format!("layer {}", id / 100 + 1));
    }
}
