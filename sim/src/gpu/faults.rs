//! Faults that the program has ordered for the next dispatches.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::api::{Fault, In};
use crate::process::{lock, now};

static EVER_ORDERED: AtomicBool = AtomicBool::new(false);
/// Each with how many dispatches it still applies to.
static ORDERED: Mutex<VecDeque<(Fault, u64)>> = Mutex::new(VecDeque::new());

pub fn inject(fault: In<Fault>, dispatches: u64) {
    if let Some(fault) = fault.get().filter(|_| dispatches > 0) {
        lock(&ORDERED).push_back((fault, dispatches));
        EVER_ORDERED.store(true, Relaxed);
    }
}

pub fn next() -> Option<Fault> {
    if !EVER_ORDERED.load(Relaxed) {
        return None;
    }
    let mut ordered = lock(&ORDERED);
    let (fault, remaining) = ordered.pop_front()?;
    if remaining > 1 {
        ordered.push_front((fault, remaining - 1));
    }
    Some(fault)
}

/// What `Fault::Times` counts from: far enough ahead that the launches all come before it.
pub fn epoch() -> u64 {
    const LEAD_NS: u64 = 100_000_000;
    static EPOCH: OnceLock<u64> = OnceLock::new();
    *EPOCH.get_or_init(|| now() + LEAD_NS)
}
