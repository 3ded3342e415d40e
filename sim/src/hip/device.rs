//! Devices, and each thread's current one.

use std::cell::Cell;

use super::error::{Error, Result};
use crate::api::Out;
use crate::settings::SETTINGS;

/// HIP 7.2.4, whose behaviour the simulator follows.
const RUNTIME_VERSION: i32 = 70_253_211;

thread_local! {
    static CURRENT: Cell<i32> = const { Cell::new(0) };
}

pub fn current() -> i32 {
    CURRENT.get()
}

/// The GPU behind the current device.
pub fn current_gpu() -> usize {
    SETTINGS.devices[current() as usize]
}

pub fn of_gpu(gpu: usize) -> i32 {
    let position = SETTINGS.devices.iter().position(|&other| other == gpu);
    position.expect("HIP uses only visible GPUs") as i32
}

fn check(device: i32) -> Result {
    super::start_hsa();
    let known = (0..SETTINGS.devices.len() as i32).contains(&device);
    known.then_some(()).ok_or(Error::InvalidDevice)
}

pub fn get(device: Out<i32>) -> Result {
    device.set(current());
    Ok(())
}

pub fn set(device: i32) -> Result {
    check(device).map(|()| CURRENT.set(device))
}

pub fn count(count: Out<i32>) -> Result {
    super::start_hsa();
    count.set(SETTINGS.devices.len() as i32);
    Ok(())
}

pub fn enable_peer_access(peer: i32, _flags: u32) -> Result {
    check(peer)
}

pub fn runtime_version(version: Out<i32>) -> Result {
    version.set(RUNTIME_VERSION);
    Ok(())
}
