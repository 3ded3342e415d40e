//! Graph nodes, under each of the real HIP's orders.

use crate::bench::Run;
use crate::support::graphs::{SCHEDULING, check_capture, check_nodes, launches, outlines};
use crate::support::{Results, number};
use crate::{WITH_ROCTX, with_own_program, with_shared_program};

/// A name for each setting, and its variable.
fn settings() -> [(&'static str, String); 3] {
    let set = |value| format!("{SCHEDULING}={value}");
    [("default", String::new()), ("0", set(0)), ("2", set(2))]
}

#[test]
fn the_capture_programs_kernels_have_their_nodes_and_labels() {
    let Some(bench) = with_shared_program("capture") else {
        return;
    };
    for (name, variable) in settings() {
        let run = bench.trace_under(&variable, &format!("capture-{name}"), "", "shared-capture");
        check_capture(&run.results());
    }
}

#[test]
fn every_node_of_the_shapes_program_is_right() {
    let Some(bench) = with_shared_program("shapes") else {
        return;
    };
    for (name, variable) in settings() {
        let run = bench.trace_under(&variable, &format!("shapes-{name}"), "", "shared-shapes");
        let results = run.results();
        // The program lists each graph's nodes by their block counts, as `hipGraphGetNodes` does.
        let lists = run.outcome.stdout.lines();
        let lists: Vec<_> = lists
            .filter_map(|l| l.split_once(": hipGraphGetNodes "))
            .collect();
        assert_eq!(lists.len(), 12);
        let expected = lists.iter().flat_map(|&(graph, list)| {
            let inner = (graph == "child").then_some([11, 12, 13]);
            let numbers = list.split(' ').map(|number| number.parse().unwrap());
            let word = |(id, number): (usize, u64)| match (graph, number) {
                ("empty and disabled", 4 | 5) | ("child", 2) => None,
                ("copies 4 KiB" | "copies 4 MiB", 12) => None,
                ("copies 4 KiB", _) if number % 2 == 0 => Some(format!("{id}:copy4096")),
                ("copies 4 MiB", _) if number % 2 == 0 => Some(format!("{id}:copy4194304")),
                _ => Some(format!("{id}:{number}")),
            };
            let all = numbers.chain(inner.into_iter().flatten()).enumerate();
            vec![all.filter_map(word).collect::<Vec<_>>().join(" "); 2]
        });
        assert_eq!(outlines(&results), expected.collect::<Vec<_>>(), "{name}");
    }
}

fn check_random_graphs(run: &Run) -> Results {
    const SLOT: u64 = 256;
    const ARENA: u64 = 1 << 24;
    let results = run.results();
    let lists = run.outcome.stdout.lines();
    let tags = |list: &str| -> std::collections::BTreeMap<u64, u64> {
        let tag = |word: &str| word[1..].split('@').next().unwrap().parse().unwrap();
        list.split(' ').map(tag).zip(0..).collect()
    };
    let ids: Vec<_> = lists
        .filter_map(|l| l.strip_prefix("nodes "))
        .map(tags)
        .collect();
    assert_eq!(launches(&results).len(), 2 * ids.len());
    if let Some(packets) = run.packet_log() {
        check_nodes(&results, &packets, |exec, argument| {
            ids[exec as usize - 1][&(argument % ARENA / SLOT)]
        });
    }
    results
}

#[test]
fn random_graphs_of_equal_kernels_are_mapped() {
    let Some(bench) = with_own_program("random_graphs", "") else {
        return;
    };
    for (name, variable) in settings() {
        let mut programs = vec!["11 40 200", "12 20 100 shuffled mixed"];
        // HIP 7.2 itself crashes on these in its other orders.
        programs.extend((name != "default").then_some("13 20 60 children"));
        programs.extend((name == "2").then_some("14 20 60 devices"));
        for arguments in programs {
            let (name, program) = (
                format!("random-{name}"),
                format!("random_graphs {arguments}"),
            );
            print!("{name} {arguments}: ");
            check_random_graphs(&bench.trace_under(&variable, &name, "", &program));
        }
    }
}

#[test]
fn large_graphs_and_many_execs_are_mapped() {
    let Some(bench) = with_own_program("random_graphs", "") else {
        return;
    };
    let results =
        check_random_graphs(&bench.trace("random-large", "", "random_graphs 3 1 10000 largest"));
    assert_eq!(launches(&results)[0].len(), 10_000);
    let results = check_random_graphs(&bench.trace("random-many", "", "random_graphs 5 300 12"));
    assert_eq!(number(&launches(&results)[599][0]["graph_exec_id"]), 300);
}

#[test]
fn every_change_to_an_exec_is_followed() {
    let Some(bench) = with_own_program("graph_changes", WITH_ROCTX) else {
        return;
    };
    let expected = [
        "0:1/old 1:2/old 2:3/old",
        "1:20/old 2:3/old",
        "0:1/old 1:20/old 2:30/old",
        "0:4/new 1:5/new 2:6/new",
        "0:7/half 1:5/new 2:6/new",
        "0:memset64 1:copy101 2:copy64 3:copy96 4:copy200 5:copy300",
        "0:memset128 1:copy102 2:copy128 3:copy192 4:copy202 5:copy302",
        "0:1/outer 2:3/outer 3:11/inner 4:12/inner",
        "0:1/outer 2:3/outer 3:21/swapped 4:22/swapped",
        "0:1/items 1:3/items 2:memset4099/fill 2:memset0/fill 3:5",
    ];
    let untraced = bench
        .untraced("changes-untraced", "graph_changes")
        .success();
    for (name, variable) in settings() {
        let run = bench.trace_under(
            &variable,
            &format!("changes-{name}"),
            "--hip-trace --kernel-trace --memory-copy-trace",
            "graph_changes",
        );
        let results = run.results();
        assert_eq!(outlines(&results), expected, "{name}");
        assert_eq!(run.outcome.stdout, untraced.stdout);
        let calls = results.operation_counts("hip_api");
        for own in [
            "hipGraphGetNodes",
            "hipGraphNodeGetType",
            "hipGetDevice",
            "hipPeekAtLastError",
        ] {
            assert_eq!(calls.get(own), None, "{own}");
        }
    }
}
