//! Runs workloads on the simulated runtime, which it loads from its own folder.

mod graph;
mod kernel;
mod runtime;
mod script;
mod storm;
mod timed;

use std::process::ExitCode;
use std::str::FromStr;

const USAGE: &str = "\
usage: rocscope-sim WORKLOAD

  graph [ITERATIONS]           launch two execs of a six-node graph, 50 times each unless told
  streams                      put work on streams in every way that HIP has
  capture                      capture labelled graphs from three streams, and replay them
  crowd THREADS LAUNCHES       launch from many threads, whose streams share hardware queues
  storm THREADS EVENTS [KIND]  make EVENTS events on each thread, as fast as possible;
                               KIND is ranges (the default), unique, marks, calls or kernels
  timed OPERATION N THREADS    time N repeats of get-device, range, launch or graph on each thread
  script COMMAND...            run the commands of sim/README.md; @FILE reads them from a file";

pub enum Error {
    Usage(String),
    /// A runtime's function returned an error.
    Failed(String),
}

pub type Result<T = ()> = std::result::Result<T, Error>;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let arguments: Vec<_> = arguments
        .iter()
        .map(|text| text.to_string_lossy())
        .collect();
    let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    let (message, status) = match run(&arguments) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Error::Failed(message)) => (message, 1),
        Err(Error::Usage(message)) => (message, 2),
    };
    eprintln!("rocscope-sim: {message}");
    ExitCode::from(status)
}

fn run(arguments: &[&str]) -> Result {
    match *arguments {
        ["graph"] => graph::run(50),
        ["graph", iterations] => graph::run(number(iterations)?),
        ["streams"] => script::run(&[include_str!("../../../workloads/streams.txt")]),
        ["capture"] => script::run(&[include_str!("../../../workloads/capture.txt")]),
        ["crowd", threads, launches] => script::run(&[&format!(
            "threads {threads}; stream own; barrier; launch {launches} stream=own blocks={{t}}; \
             sync own; end; print crowd ok"
        )]),
        ["storm", threads, events] => storm::run(number(threads)?, number(events)?, "ranges"),
        ["storm", threads, events, kind] => storm::run(number(threads)?, number(events)?, kind),
        ["timed", operation, count, threads] => {
            timed::run(operation, number(count)?, number(threads)?)
        }
        ["script", ref commands @ ..] => script::run(commands),
        ["-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(Error::Usage(format!("no such workload\n{USAGE}"))),
    }
}

/// Runs `work` on each of `count` threads, which it is given the number of, from 1.
pub fn on_threads<T: Send>(count: u64, work: impl Fn(u64) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work = &work;
    std::thread::scope(|scope| {
        let spawn = |thread| scope.spawn(move || work(thread));
        let running: Vec<_> = (1..=count).map(spawn).collect();
        running
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

pub fn number<T: FromStr>(text: &str) -> Result<T> {
    let refuse = |_| Error::Usage(format!("{text:?} is not a fitting number"));
    text.parse().map_err(refuse)
}
