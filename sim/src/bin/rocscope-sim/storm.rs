//! Many threads making events as fast as they can.

use std::ffi::CStr;
use std::io::Write;

use crate::kernel::{self, Launch};
use crate::runtime::*;
use crate::{Error, Result};

pub fn run(threads: u64, events: u64, kind: &str) -> Result {
    let storm = match kind {
        "ranges" => ranges,
        "unique" => unique_ranges,
        "marks" => marks,
        "calls" => calls,
        "kernels" => kernels,
        _ => return Err(Error::Usage(format!("a storm cannot be of {kind:?}"))),
    };
    crate::on_threads(threads, |thread| storm(thread, events))?;
    println!("storm ok: {} {kind}", threads * events);
    Ok(())
}

fn ranges(_thread: u64, events: u64) -> Result {
    for _ in 0..events {
        roctxRangePushA(text(c"storm"));
        roctxRangePop();
    }
    Ok(())
}

/// The labels are `THREAD:EVENT`, both counted from 1, and all written to one buffer.
fn unique_ranges(thread: u64, events: u64) -> Result {
    let mut label = Vec::new();
    for event in 1..=events {
        label.clear();
        write!(label, "{thread}:{event}\0").unwrap();
        roctxRangePushA(text(CStr::from_bytes_with_nul(&label).unwrap()));
        roctxRangePop();
    }
    Ok(())
}

fn marks(_thread: u64, events: u64) -> Result {
    (0..events).for_each(|_| roctxMarkA(text(c"storm")));
    Ok(())
}

fn calls(_thread: u64, events: u64) -> Result {
    (0..events).try_for_each(|_| check(hipGetDevice(&mut 0)))
}

fn kernels(thread: u64, events: u64) -> Result {
    let stream = make(hipStreamCreate)?;
    let launch = Launch {
        function: kernel::named(c"_Z5stormv"),
        grid: Dim3::linear(thread as u32),
        block: Dim3::linear(64),
        tag: thread,
        ns: 100,
    };
    (0..events).try_for_each(|_| check(launch.on(stream)))?;
    check(hipStreamDestroy(stream))
}
