//! Memory pools and the copy engines. An address tells which pool it is from.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Timeline, log};
use crate::api::{List, Out, Ptr, Status};
use crate::process::now;
use crate::sdk::{self, agents};

/// Pools lie above every address that a process can have.
const FIRST_POOL: usize = 1 << 56;
const POOL_SIZE: usize = 1 << 52;
const PAGE: usize = 4096;
const COPY_LATENCY_NS: u64 = 5_000;
const COPY_BYTES_PER_NS: u64 = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Pageable,
    Pinned,
    Gpu(usize),
}

impl Place {
    pub fn of(address: Ptr) -> Self {
        match address
            .0
            .checked_sub(FIRST_POOL)
            .map(|offset| offset / POOL_SIZE)
        {
            None => Self::Pageable,
            Some(0) => Self::Pinned,
            Some(pool) => Self::Gpu(pool - 1),
        }
    }

    pub fn agent(self) -> u64 {
        match self {
            Self::Gpu(gpu) => agents::gpu(gpu),
            Self::Pageable | Self::Pinned => agents::CPU,
        }
    }
}

pub fn allocate(agent: u64, bytes: usize, _flags: u32, address: Out<Ptr>) -> Status {
    static USED: AtomicUsize = AtomicUsize::new(0);
    let pool = agents::gpu_index(agent).map_or(0, |gpu| gpu + 1);
    let offset = USED.fetch_add(bytes.max(1).next_multiple_of(PAGE), Relaxed);
    let allocated = Ptr(FIRST_POOL + pool * POOL_SIZE + offset % POOL_SIZE);
    sdk::memory::allocated(agent, allocated, bytes);
    address.set(allocated);
    0
}

pub fn free(address: Ptr) -> Status {
    sdk::memory::freed(address);
    0
}

pub fn copy(
    to: Ptr,
    to_agent: u64,
    from: Ptr,
    from_agent: u64,
    bytes: usize,
    count: u32,
    after: List<u64>,
    done: Out<u64>,
) -> Status {
    static ENGINE: Timeline = Timeline::new();
    let report = sdk::memory::Copy::begin((to, to_agent), (from, from_agent), bytes);
    let ready = after
        .to_vec(count as usize)
        .into_iter()
        .fold(now(), u64::max);
    let duration = COPY_LATENCY_NS + bytes as u64 / COPY_BYTES_PER_NS;
    let start = ENGINE.reserve(ready, duration);
    let end = start + duration;
    let gpu = agents::gpu_index(from_agent).or(agents::gpu_index(to_agent));
    log::copy(gpu.unwrap_or(0), bytes, start, end);
    if let Some(report) = report {
        super::completion::deliver(end, true, move || report.end(start, end));
    }
    done.set(end);
    0
}
