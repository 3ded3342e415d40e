//! The app's direct parent, which alone can tell when it ended and how much memory it used.

use std::ffi::OsString;
use std::mem::MaybeUninit;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::json;

/// As the benchmark's first argument, makes it the supervisor of `[NAME=VALUE…] COMMAND…`.
pub const FLAG: &str = "--supervise";

pub fn run(words: &[OsString]) -> Result<ExitCode> {
    let status = Command::new("env").args(words).status().context("env")?;
    let exited = now();
    let mut usage = MaybeUninit::<libc::rusage>::uninit();
    // SAFETY: `usage` is read only once `getrusage` has filled it.
    let peak_kib = unsafe {
        ensure!(libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr()) == 0);
        usage.assume_init().ru_maxrss
    };
    ensure!(status.success(), "the workload ended with {status}");
    println!(
        "{}",
        json!({"exited_ns": exited, "peak_bytes": peak_kib * 1024})
    );
    Ok(ExitCode::SUCCESS)
}

/// The clock that the workload reads.
pub fn now() -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
