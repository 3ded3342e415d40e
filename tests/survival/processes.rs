//! Each process has its own spool, and holds up no other.

use std::collections::BTreeSet;

use super::*;

/// The block counts of each process's kernels, sorted.
fn blocks_by_process(sandbox: &Sandbox) -> Vec<Vec<u64>> {
    let files = sandbox.files("_results.json");
    let mut all: Vec<_> = files
        .iter()
        .map(|path| blocks(&Results::read(path)))
        .collect();
    all.sort();
    all
}

#[test]
fn forked_workers_that_record_nothing_leave_no_file_and_harm_nothing() {
    let script = "launch 10; sync; fork 2; raise TERM; sleep 60000; end; fork 2; exit 0; end; \
        join; launch 10 blocks=2";
    for storage in ["mapped", "buffered"] {
        for route in Route::ALL {
            let sandbox = Sandbox::new();
            let mut command = sandbox.trace_by(route, &["script", script]);
            let outcome = run(command.env("ROCSCOPE_SPOOL_STORAGE", storage)).success();
            let mut ends: Vec<_> = outcome.stdout.lines().collect();
            ends.sort_unstable();
            assert_eq!(ends, [["child exit 0"; 2], ["child signal 15"; 2]].concat());
            assert_eq!(blocks(&sandbox.results()), [[1; 10], [2; 10]].concat());
            assert_complete(&sandbox);
        }
    }
}

#[test]
fn forked_workers_under_one_name_record_only_their_own_work() {
    let script = "push parent; launch 3 blocks=9 kernel=_Z6parentv; sync; settle; \
        fork 4; mark {pid}; launch 100 blocks={t}; sync; end; join; pop";
    for storage in [MAPPED, BUFFERED] {
        let sandbox = Sandbox::new();
        run(&mut trace(&sandbox, &[storage], script)).success();
        let workers = (1..=4).map(|worker| vec![worker; 100]);
        assert_eq!(
            blocks_by_process(&sandbox),
            Vec::from_iter(workers.chain([vec![9; 3]]))
        );

        let mut pids = BTreeSet::new();
        for path in sandbox.files("_results.json") {
            let results = Results::read(&path);
            let pid = results.json["metadata"]["pid"].to_string();
            assert!([["parent"], [&*pid]].contains(&labels(&results)[..].try_into().unwrap()));
            assert_says(results.kernel_name(results.dispatches()[0]), "_Z");
            pids.insert(pid);
        }
        assert_eq!(pids.len(), 5);
        run(&mut sandbox.rocscope(&["check", "out"])).success();
    }
}

#[test]
fn forking_while_other_threads_seal_chunks_hangs_no_child() {
    let marks = bulky_marks(30);
    let script =
        format!("threads 3; repeat 6; {marks}; fork; mark child; _exit 0; end; end; end; join");
    for storage in [MAPPED, BUFFERED] {
        let sandbox = Sandbox::new();
        let outcome = run(&mut trace(&sandbox, &[storage, "-f", "none"], &script)).success();
        assert_eq!(outcome.stdout, "child exit 0\n".repeat(18));
        assert_eq!(sandbox.files(".rocscope").len(), 19);
    }
}

#[test]
fn a_program_and_the_one_that_it_becomes_both_keep_their_traces() {
    let sandbox = Sandbox::new();
    let script = format!(
        r"launch 2; sync; settle; exec {} script launch\x20blocks=7",
        simulator().to_str().unwrap().replace(' ', r"\x20")
    );
    run(&mut trace(&sandbox, &[], &script)).success();
    assert_eq!(blocks_by_process(&sandbox), [vec![1, 1], vec![7]]);
}

#[test]
fn a_lingering_child_holds_up_nothing_and_does_not_keep_its_parent_alive() {
    for interrupted in [true, false] {
        let sandbox = Sandbox::new();
        let end = if interrupted {
            "sleep 600000"
        } else {
            "exit 0"
        };
        // The child lingers until its input closes, as it does when `job` is dropped.
        let script =
            format!("launch 10; sync; settle; fork; ignore INT; print ready; read; end; {end}");
        let mut job = Interactive::start(trace(&sandbox, &[], &script).process_group(0));
        if interrupted {
            job.signal(libc::SIGINT, true);
        }
        assert_eq!(job.wait().signal(), interrupted.then_some(libc::SIGINT));
        assert_eq!(sandbox.results().dispatches().len(), 10);
        assert_eq!(verdict(&sandbox)["complete"], !interrupted);
    }

    let sandbox = Sandbox::new();
    let script = ["script", "launch; fork; print ready; read; end; _exit 0"];
    let mut job = Interactive::start(&mut sandbox.trace_by(Route::ToolLibraries, &script));
    job.wait();
    assert_eq!(verdict(&sandbox)["ending"]["how"], "abrupt");
}
