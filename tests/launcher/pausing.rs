//! `rocscope pause` and `resume`.

use super::*;

fn command(sandbox: &Sandbox, words: &[&str]) -> String {
    run(&mut sandbox.rocscope(words)).success().stdout
}

/// The block count of each recorded kernel, which here tells when it was launched.
fn recorded(sandbox: &Sandbox) -> Vec<u64> {
    let of_file = |path: &PathBuf| {
        Results::read(path)
            .dispatches()
            .into_iter()
            .map(Results::blocks)
            .collect::<Vec<_>>()
    };
    let mut blocks: Vec<_> = sandbox
        .files("_results.json")
        .iter()
        .flat_map(of_file)
        .collect();
    blocks.sort();
    blocks
}

/// Launches a kernel of 1, 2, 3 and then 4 blocks, and waits for a line after each.
const STEPS: &str = "repeat 4; launch blocks={i}; sync; print ready; read; end";

#[test]
fn only_what_runs_while_resumed_is_recorded() {
    let sandbox = Sandbox::new();
    let mut job = Interactive::start(&mut sandbox.trace(&["--start-paused"], &["script", STEPS]));
    assert_says(&command(&sandbox, &["resume", "out"]), "1 process resumed");
    job.step();
    assert_says(&command(&sandbox, &["pause", "out"]), "1 process paused");
    job.step();
    command(&sandbox, &["resume", "out", "--for", "1h"]);
    job.step();
    job.finish();
    assert_eq!(recorded(&sandbox), [2, 4]);

    let late = run(&mut sandbox.rocscope(&["pause", "out"]));
    assert_eq!(late.status.code(), Some(1));
    assert_says(&late.stderr, "no traced job is running in out");
}

#[test]
fn a_timed_resume_ends_by_itself() {
    let sandbox = Sandbox::new();
    let job = Interactive::start(&mut sandbox.trace(
        &[],
        &["script", "launch; sync; print ready; read; launch 5"],
    ));
    command(&sandbox, &["resume", "out", "--for", "1ms"]);
    std::thread::sleep(Duration::from_secs(1));
    job.finish();
    assert_eq!(recorded(&sandbox), [1]);
}

#[test]
fn every_process_obeys_even_one_that_starts_later() {
    let sandbox = Sandbox::new();
    let script = "echo ready; read line; \
        $0 script 'launch blocks=1; sync; fork; launch blocks=2; sync; print ready; read; launch blocks=3; end; join; launch blocks=4'; \
        $0 script 'launch blocks=5'";
    let mut launcher = launch(&sandbox, "--start-paused -d out -- sh -c");
    let mut job = Interactive::start(launcher.arg(script).arg(simulator()));
    assert_says(
        &command(&sandbox, &["resume", "out"]),
        "0 processes resumed",
    );
    job.step();
    assert_says(&command(&sandbox, &["pause", "out"]), "2 processes paused");
    job.finish();
    assert_eq!(recorded(&sandbox), [1, 2]);
}

#[test]
fn a_library_injected_by_hand_can_be_resumed() {
    let sandbox = Sandbox::new();
    let mut app = sandbox.trace_by(
        support::Route::ToolLibraries,
        &["script", "launch; sync; print ready; read; launch blocks=2"],
    );
    let job = Interactive::start(app.env("ROCSCOPE_START_PAUSED", "1"));
    command(&sandbox, &["resume", "out"]);
    job.finish();
    assert_eq!(recorded(&sandbox), [2]);
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 2);
}
