//! The HIP runtime: it keeps objects and turns calls into packets for `gpu`.

pub mod code;
pub mod device;
pub mod error;
pub mod event;
pub mod graph;
pub mod handles;
pub mod launch;
pub mod memory;
pub mod stream;
mod work;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::api;
use crate::process::lock;

#[derive(Default)]
pub struct Runtime {
    code: code::Code,
    events: event::Events,
    graphs: graph::Graphs,
    streams: stream::Streams,
}

/// Never held while a tool runs, since tools call HIP from their callbacks.
pub static RUNTIME: LazyLock<Mutex<Runtime>> = LazyLock::new(Mutex::default);

fn runtime() -> MutexGuard<'static, Runtime> {
    lock(&RUNTIME)
}

/// HSA starts inside the first call that needs a device.
fn start_hsa() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !STARTED.load(Relaxed) && !STARTED.swap(true, Relaxed) {
        api::hsa_init();
    }
}
