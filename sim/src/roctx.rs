//! ROCTx does next to nothing itself: its meaning comes from the tools that wrap it.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::api::{Out, Status, Text};

thread_local! {
    static DEPTH: Cell<i32> = const { Cell::new(0) };
}

pub fn mark(_message: Text) {}

pub fn push(_message: Text) -> i32 {
    DEPTH.replace(DEPTH.get() + 1)
}

pub fn pop() -> i32 {
    let depth = DEPTH.get() - 1;
    DEPTH.set(depth.max(0));
    depth
}

pub fn start(_message: Text) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn stop(_id: u64) {}

pub fn thread_id(id: Out<u64>) -> Status {
    id.set(crate::process::thread_id());
    0
}
