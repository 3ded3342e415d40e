//! What most deserves a look, and what it costs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::collectives::Rank;
use super::gaps::{Cause, Gap, activities};
use super::timeline::{Split, Union, Unrecorded};
use super::units::{count, counted, percent, time};
use super::{share, timed_work};
use crate::trace::{AgentId, Domain, HostEvent, HostId, KfdKind, Trace};

const MOST_FINDINGS: usize = 5;
/// A longer wait for the host is something other than the cost of launching.
const STALL_NS: u64 = 1_000_000;
/// Fewer repeats than this are not a loop.
const LOOP: u64 = 10;

#[derive(Debug, Default, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub cost_ns: u64,
    /// Of the GPUs' time.
    pub share: f64,
    pub text: String,
    pub view: &'static str,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    times: u64,
    ns: u64,
}

impl Cost {
    fn add(&mut self, times: u64, ns: u64) {
        self.times += times;
        self.ns = self.ns.saturating_add(ns);
    }
}

/// What findings rest on, for one process or several.
#[derive(Default)]
pub struct Evidence {
    has_calls: bool,
    launch_gaps: Cost,
    stalls: Cost,
    /// Its length, and what the host was doing.
    longest_stall: (u64, Option<String>),
    /// Idle time after each function that waits for the GPU.
    blocking: BTreeMap<String, Cost>,
    migration: Cost,
    /// The time of each kernel that uses scratch memory.
    scratch: BTreeMap<String, Cost>,
}

/// Whether a function returns only when the GPU is done.
fn blocks(name: &str) -> bool {
    name.contains("Synchronize") || (name.contains("Memcpy") && !name.contains("Async"))
}

/// The calls that wait for the GPU, by end.
fn blocking_calls(trace: &Trace) -> Vec<HostId> {
    let is_blocking = |event: &HostEvent| {
        event.domain == Domain::HipRuntime
            && event.flags.is_timed()
            && blocks(trace.text(event.name))
    };
    let calls = trace.host.with_ids().filter(|(_, e)| is_blocking(e));
    let mut calls: Vec<_> = calls.map(|(id, _)| id).collect();
    calls.sort_unstable_by_key(|&id| (trace.host[id].end, id));
    calls
}

impl Evidence {
    pub fn of(trace: &Trace) -> Self {
        let mut evidence = Self::default();
        evidence.explain_gaps(trace);
        let is_paging = |kind| matches!(kind, KfdKind::PageFault | KfdKind::PageMigrate);
        let mut paging = Union::default();
        for event in trace.kfd.iter().filter(|e| is_paging(e.kind)) {
            evidence.migration.times += 1;
            paging.add(event.span);
        }
        evidence.migration.ns = paging.length;

        let mut scratch = BTreeMap::<_, Cost>::new();
        for event in timed_work(trace) {
            let work = trace.work(event);
            if work.dispatch.is_some_and(|d| d.private_segment_size > 0) {
                (scratch.entry(work.name).or_default()).add(1, event.span().duration());
            }
        }
        let named = |(name, cost)| (trace.text(name).to_owned(), cost);
        evidence.scratch = scratch.into_iter().map(named).collect();
        evidence
    }

    /// Shares out the time in which a GPU waited for the host.
    fn explain_gaps(&mut self, trace: &Trace) {
        let (unrecorded, blocking) = (Unrecorded::of(trace), blocking_calls(trace));
        let mut devices: BTreeMap<Option<AgentId>, Union> = BTreeMap::new();
        let mut by_call = BTreeMap::<_, Cost>::new();
        let mut longest: Option<Gap> = None;
        for event in timed_work(trace) {
            let device = devices.entry(trace.work(event).agent).or_default();
            let (gap, call) = (device.add(event.span()), trace.call(event));
            self.has_calls |= call.is_some();
            let Some((gap, call)) = gap.zip(call) else {
                continue;
            };
            let gap = Gap::new(trace, &unrecorded, gap, event);
            if gap.cause != Cause::Host || gap.unknown_ns > 0 {
                continue;
            }
            let mut idle = gap.idle_ns();
            let first = blocking.partition_point(|&id| trace.host[id].end < gap.span.start);
            let waiter = blocking.get(first).map(|&id| &trace.host[id]);
            if let Some(waiter) = waiter.filter(|waiter| waiter.end <= call.start) {
                // Without the wait the host would have been ahead, but by no more than it waited.
                let cost = idle.min(waiter.span().duration());
                by_call.entry(waiter.name).or_default().add(1, cost);
                idle -= cost;
            }
            if idle >= STALL_NS {
                self.stalls.add(1, idle);
                longest = longest
                    .filter(|l| l.idle_ns() >= gap.idle_ns())
                    .or(Some(gap));
            } else if idle > 0 {
                self.launch_gaps.add(1, idle);
            }
        }
        let named = |(name, cost)| (trace.text(name).to_owned(), cost);
        self.blocking = by_call.into_iter().map(named).collect();
        if let Some(gap) = longest {
            let activity = activities(trace, &[gap]).pop().unwrap_or_default();
            self.longest_stall = (gap.idle_ns(), activity.describe(gap.idle_ns()));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.has_calls |= other.has_calls;
        for (cost, more) in [
            (&mut self.launch_gaps, other.launch_gaps),
            (&mut self.stalls, other.stalls),
            (&mut self.migration, other.migration),
        ] {
            cost.add(more.times, more.ns);
        }
        self.longest_stall = other
            .longest_stall
            .max(std::mem::take(&mut self.longest_stall));
        for (costs, more) in [
            (&mut self.blocking, other.blocking),
            (&mut self.scratch, other.scratch),
        ] {
            for (name, cost) in more {
                costs.entry(name).or_default().add(cost.times, cost.ns);
            }
        }
    }

    /// The costliest first. Scratch comes last, as only some of its kernels' time is its cost.
    pub fn findings(&self, split: &Split, late_rank: Option<&Rank>) -> Vec<Finding> {
        let total = split.total();
        let mut findings = Vec::new();
        let mut find = |kind, view, least: f64, found: Option<(u64, String)>| {
            if let Some((cost_ns, text)) = found.filter(|found| share(found.0, total) >= least) {
                let share = share(cost_ns, total);
                findings.push(Finding {
                    kind,
                    cost_ns,
                    share,
                    text,
                    view,
                });
            }
        };
        find("launch_bound", "launches", 0.10, self.launch_bound());
        find("blocking_calls", "api", 0.05, self.blocking_calls());
        find("host_stalls", "idle", 0.10, self.host_stalls());
        find(
            "unexplained_idle",
            "idle",
            0.30,
            self.unexplained_idle(split),
        );
        find(
            "exposed_communication",
            "collectives",
            0.10,
            exposed_communication(split),
        );
        let late = late_rank.map(|r| (r.others_waited_ns, format!("Late rank: {}.", r.lateness())));
        find("late_rank", "collectives", 0.02, late);
        let copies = "Copies and memsets ran with no kernel beside them.".to_owned();
        find(
            "exposed_copies",
            "copies",
            0.20,
            Some((split.copies_ns, copies)),
        );
        find("page_migration", "memory", 0.02, self.page_migration());
        find("scratch", "kernels", 0.05, self.scratch_use());
        findings.sort_by_key(|finding| (finding.kind == "scratch", Reverse(finding.cost_ns)));
        findings.truncate(MOST_FINDINGS);
        findings
    }

    fn launch_bound(&self) -> Option<(u64, String)> {
        let Cost { times, ns } = self.launch_gaps;
        let text = format!(
            "Bound by launches: the GPU ran dry {} times, for {} on average, before the host \
             launched more. Graphs or fewer, larger kernels help.",
            count(times),
            time(ns.checked_div(times)?)
        );
        (times >= LOOP).then_some((ns, text))
    }

    fn blocking_calls(&self) -> Option<(u64, String)> {
        let repeated = self.blocking.iter().filter(|(_, cost)| cost.times >= LOOP);
        let (name, worst) = repeated.clone().max_by_key(|(_, cost)| cost.ns)?;
        let kind = if name.contains("Memcpy") {
            "copies"
        } else {
            "synchronizes"
        };
        let others = if repeated.clone().count() > 1 {
            ", as did other calls"
        } else {
            ""
        };
        let text = format!(
            "Blocking {kind} in a loop: {name} left the GPU with nothing queued {} times{others}.",
            count(worst.times)
        );
        Some((super::sum(repeated.map(|(_, cost)| cost.ns)), text))
    }

    fn host_stalls(&self) -> Option<(u64, String)> {
        let (longest, activity) = &self.longest_stall;
        let activity = activity.as_deref().unwrap_or("no traced call or range");
        let gaps = match self.stalls.times {
            0 => return None,
            1 => "one long gap, in which".to_owned(),
            n => format!(
                "{} gaps of over 1 ms. In the longest ({})",
                count(n),
                time(*longest)
            ),
        };
        let text = format!("The GPU waited for the host in {gaps} the host was in {activity}.");
        Some((self.stalls.ns, text))
    }

    fn unexplained_idle(&self, split: &Split) -> Option<(u64, String)> {
        let text = "The GPU was idle, and the trace has no launching calls to show why. \
                    --hip-trace records them.";
        (!self.has_calls).then(|| (split.idle_ns, text.to_owned()))
    }

    fn page_migration(&self) -> Option<(u64, String)> {
        let events = counted(self.migration.times, "time", "times");
        let text = format!(
            "Page migration: the driver handled a fault or moved pages {events}. Prefetch managed \
             memory, or allocate it on the GPU."
        );
        Some((self.migration.ns, text))
    }

    fn scratch_use(&self) -> Option<(u64, String)> {
        let (name, _) = self.scratch.iter().max_by_key(|(_, cost)| cost.ns)?;
        let name = super::names::shorten(name, 50);
        let kernels = match self.scratch.len() {
            1 => format!("{name}, which uses"),
            n => format!("{n} kernels, above all {name}, that use"),
        };
        let text = format!(
            "Scratch use: this time went to {kernels} scratch memory (spilled registers or a stack)."
        );
        Some((super::sum(self.scratch.values().map(|cost| cost.ns)), text))
    }
}

fn exposed_communication(split: &Split) -> Option<(u64, String)> {
    let text = format!(
        "Exposed communication: {} of it ran with no compute beside it. That includes waiting \
         for other ranks.",
        percent(1.0 - split.overlap()?)
    );
    Some((split.communication_ns, text))
}
