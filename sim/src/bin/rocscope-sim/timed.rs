//! The program of `benches/overhead/workload.hip`: one operation in a loop, and its mean cost.

use crate::kernel::{self, Launch};
use crate::runtime::*;
use crate::{Error, Result};

const GRAPH_NODES: usize = 500;

/// Elapsed nanoseconds, and the thread's CPU nanoseconds.
type Cost = [f64; 2];

pub fn run(operation: &str, count: u64, threads: u64) -> Result {
    let costs = crate::on_threads(threads, |_| time(operation, count))?;
    let [wall, cpu] =
        [0, 1].map(|at| costs.iter().map(|cost| cost[at]).sum::<f64>() / threads as f64);
    let returned = read_clock(libc::CLOCK_BOOTTIME);
    println!(r#"{{"wall_ns": {wall:.2}, "cpu_ns": {cpu:.2}, "returned_ns": {returned}}}"#);
    Ok(())
}

fn time(operation: &str, count: u64) -> Result<Cost> {
    let stream = make(hipStreamCreate)?;
    let launch = Launch {
        function: kernel::named(c"_Z12empty_kernelv"),
        grid: Dim3::linear(1),
        block: Dim3::linear(64),
        tag: 0,
        ns: 0,
    };
    let cost = match operation {
        "get-device" => repeat(count, || check(hipGetDevice(&mut 0))),
        "range" => repeat(count, || {
            roctxRangePushA(text(c"step"));
            roctxRangePop();
            Ok(())
        }),
        "launch" => repeat(count, || check(launch.on(stream))),
        "graph" => {
            let graph = make(|made| hipGraphCreate(made, 0))?;
            let mut last = None;
            for _ in 0..GRAPH_NODES {
                last = Some(launch.add_to(graph, last.as_slice())?);
            }
            let exec = make(|exec| hipGraphInstantiate(exec, graph, Ptr::NULL, Ptr::NULL, 0))?;
            repeat(count, || {
                check(hipGraphLaunch(exec, stream))?;
                check(hipStreamSynchronize(stream))
            })
        }
        _ => Err(Error::Usage(format!("{operation:?} cannot be timed"))),
    }?;
    check(hipStreamSynchronize(stream)).map(|()| cost)
}

fn repeat(count: u64, operation: impl Fn() -> Result) -> Result<Cost> {
    let clocks = || [libc::CLOCK_BOOTTIME, libc::CLOCK_THREAD_CPUTIME_ID].map(read_clock);
    operation()?;
    let before = clocks();
    (0..count).try_for_each(|_| operation())?;
    let after = clocks();
    Ok([0, 1].map(|at| (after[at] - before[at]) as f64 / count as f64))
}

fn read_clock(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
