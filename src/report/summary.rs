//! The whole trace on one screen.

use std::collections::BTreeMap;

use serde::Serialize;

use super::check::{JobVerdict, ProcessVerdict};
use super::collectives::{self, Collectives};
use super::findings::{Evidence, Finding, findings};
use super::page::{Block, Shade};
use super::timeline::{Split, Union};
use super::units::{bytes, count, counted, percent, time};
use super::{Answer, Page, Rows, Sheet, View, replays, share, sum, timed_work};
use crate::trace::{Flags, Trace, WorkId, WorkKind};

const TOP_KERNELS: usize = 5;
const TOP_GRAPHS: usize = 3;

pub struct Summary {
    pub top: Option<usize>,
}

/// One process's summary. It grows with the number of names and collectives, not of events.
pub struct Digest {
    verdict: ProcessVerdict,
    devices: Vec<String>,
    busy: Union,
    split: Split,
    totals: BTreeMap<(WorkKind, String), Total>,
    calls: u64,
    ranges: u64,
    counted_dispatches: u64,
    graphs: replays::Digest,
    evidence: Evidence,
    collectives: collectives::Digest,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Total {
    count: u64,
    total_ns: u64,
    /// Of those whose size is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

#[derive(Serialize)]
pub struct SummaryAnswer {
    verdict: JobVerdict,
    devices: Vec<String>,
    kernels: Total,
    copies: Total,
    memsets: Total,
    api_calls: u64,
    ranges: u64,
    dispatches_with_counters: u64,
    gpu_busy_ns: u64,
    gpu_span_ns: u64,
    gpu_time: Split,
    top_kernels: Rows<Kernel>,
    graphs: Rows<Graph>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    calls: u64,
    total_ns: u64,
    mean_ns: u64,
    share: f64,
}

#[derive(Serialize)]
struct Graph {
    #[serde(skip)]
    name: String,
    graph_exec_id: Option<u64>,
    launches: u64,
    events: u64,
    total_ns: u64,
    median_ns: u64,
}

impl Total {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.bytes = (self.bytes.into_iter().chain(other.bytes)).reduce(u64::saturating_add);
    }

    fn describe(self, one: &str, many: &str) -> Option<String> {
        let time = (self.total_ns > 0).then(|| time(self.total_ns));
        let amounts: Vec<_> = self.bytes.map(bytes).into_iter().chain(time).collect();
        let events = counted(self.count, one, many);
        (self.count > 0).then(|| match amounts.is_empty() {
            true => events,
            false => format!("{events} ({})", amounts.join(" in ")),
        })
    }
}

fn totals(trace: &Trace) -> BTreeMap<(WorkKind, String), Total> {
    let mut by_work: foldhash::HashMap<WorkId, Total> = Default::default();
    for event in trace
        .gpu
        .iter()
        .filter(|e| !e.flags.contains(Flags::IMPOSSIBLE))
    {
        by_work.entry(event.work).or_default().add(Total {
            count: 1,
            total_ns: if event.flags.is_timed() {
                event.span().duration()
            } else {
                0
            },
            bytes: trace
                .work(event)
                .transfer
                .and_then(|transfer| transfer.bytes),
        });
    }
    let mut totals: BTreeMap<_, Total> = BTreeMap::new();
    for (id, total) in by_work {
        let work = &trace.works[id];
        let name = trace.text(work.name).to_owned();
        totals.entry((work.kind, name)).or_default().add(total);
    }
    totals
}

/// The names of the GPUs that did any work.
fn devices(trace: &Trace) -> Vec<String> {
    let mut used: Vec<_> = trace.works.iter().filter_map(|work| work.agent).collect();
    used.sort_unstable();
    used.dedup();
    let name = |id| {
        let agent: &crate::trace::Agent = &trace.agents[id];
        let names = [&agent.product_name, &agent.name];
        names.into_iter().find(|name| !name.is_empty()).cloned()
    };
    used.into_iter().filter_map(name).collect()
}

impl Digest {
    pub fn of(trace: &Trace) -> Self {
        let mut busy = Union::default();
        timed_work(trace).for_each(|event| _ = busy.add(event.span()));
        let split = Split::of(trace);
        let host = || {
            trace
                .host
                .iter()
                .filter(|e| !e.flags.contains(Flags::CONTEXT))
        };
        Self {
            verdict: ProcessVerdict::of(trace),
            devices: devices(trace),
            busy,
            split,
            totals: totals(trace),
            calls: host().filter(|event| event.domain.is_call()).count() as u64,
            ranges: host().filter(|event| event.domain.is_range()).count() as u64,
            counted_dispatches: trace.counters.dispatches.len() as u64,
            graphs: replays::digest(trace),
            evidence: Evidence::of(trace),
            collectives: collectives::Digest::of(trace, split),
        }
    }
}

fn graph((exec, replays): (replays::Exec, replays::Replays)) -> Graph {
    let time = replays.durations.statistics();
    Graph {
        name: exec.to_string(),
        graph_exec_id: (exec.id != 0).then_some(exec.id),
        launches: replays.launches,
        events: replays.events,
        total_ns: time.total_ns,
        median_ns: time.median_ns,
    }
}

impl View for Summary {
    type Digest = Digest;
    type Answer = SummaryAnswer;

    fn digest(&self, trace: &Trace) -> Digest {
        Digest::of(trace)
    }

    fn merge(&self, digests: Vec<Digest>) -> SummaryAnswer {
        let all = |value: fn(&Digest) -> u64| sum(digests.iter().map(value));
        let (gpu_busy_ns, gpu_span_ns) = (all(|d| d.busy.length), all(|d| d.busy.extent()));
        let (api_calls, ranges) = (all(|d| d.calls), all(|d| d.ranges));
        let dispatches_with_counters = all(|d| d.counted_dispatches);
        let gpu_time: Split = digests.iter().map(|digest| digest.split).sum();

        let (mut verdicts, mut devices, mut graphs, mut communication) = Default::default();
        let mut totals: BTreeMap<_, Total> = BTreeMap::new();
        let mut evidence = Evidence::default();
        for digest in digests {
            Vec::push(&mut verdicts, digest.verdict);
            Vec::extend(&mut devices, digest.devices);
            Vec::extend(&mut graphs, digest.graphs);
            Vec::push(&mut communication, digest.collectives);
            evidence.merge(digest.evidence);
            for (key, total) in digest.totals {
                totals.entry(key).or_default().add(total);
            }
        }
        devices.sort();
        devices.dedup();
        let [kernels, copies, memsets] =
            [WorkKind::Kernel, WorkKind::Copy, WorkKind::Memset].map(|kind| {
                let mut all = Total::default();
                let of_kind = totals.iter().filter(|(key, _)| key.0 == kind);
                of_kind.for_each(|(_, total)| all.add(*total));
                all
            });
        let by_kernel = totals
            .into_iter()
            .filter(|(key, _)| key.0 == WorkKind::Kernel);
        let by_kernel = by_kernel.map(|((_, name), total)| Kernel {
            name,
            calls: total.count,
            total_ns: total.total_ns,
            mean_ns: total.total_ns / total.count,
            share: share(total.total_ns, kernels.total_ns),
        });
        let late_rank = Collectives { top: None }.merge(communication).late_rank;
        let graphs = replays::merge(graphs).into_iter().map(graph);
        SummaryAnswer {
            verdict: JobVerdict::of(verdicts),
            devices,
            kernels,
            copies,
            memsets,
            api_calls,
            ranges,
            dispatches_with_counters,
            gpu_busy_ns,
            gpu_span_ns,
            gpu_time,
            top_kernels: Rows::largest(by_kernel, self.top.or(Some(TOP_KERNELS)), |k| {
                (k.total_ns, k.calls)
            }),
            graphs: Rows::largest(graphs, self.top.or(Some(TOP_GRAPHS)), |g| {
                (g.total_ns, g.launches)
            }),
            findings: findings(&evidence, &gpu_time, late_rank.as_ref()),
        }
    }
}

impl SummaryAnswer {
    /// What the launcher prints after a run: no more than what ran, and whether it is all there.
    pub fn brief(&self) -> Page {
        let mut page = Page::default();
        self.verdict.summarize(&mut page);
        self.describe_counts(&mut page);
        self.describe_work(&mut page);
        page
    }

    fn describe_counts(&self, page: &mut Page) {
        let some = |number, one, many| (number > 0).then(|| counted(number, one, many));
        let parts = [
            self.kernels.describe("kernel", "kernels"),
            self.copies.describe("copy", "copies"),
            self.memsets.describe("memset", "memsets"),
            some(self.api_calls, "call", "calls"),
            some(self.ranges, "range", "ranges"),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if !parts.is_empty() {
            page.line(parts.join(", ") + ".");
        }
        if self.kernels.count + self.copies.count + self.memsets.count == 0 {
            page.line(super::NO_GPU_WORK);
        }
        if self.dispatches_with_counters > 0 {
            page.line(format!(
                "{} counters (--view counters). Counting runs kernels one at a time, so the \
                 gaps and overlaps are not those of a normal run.",
                counted(
                    self.dispatches_with_counters,
                    "dispatch has",
                    "dispatches have"
                )
            ));
        }
    }

    fn describe_work(&self, page: &mut Page) {
        let is_timed = self.kernels.total_ns > 0;
        let kernels = (self.top_kernels.columns())
            .share("share", |k| is_timed.then_some(k.share))
            .time("total", |k| is_timed.then_some(k.total_ns))
            .count("calls", |k| k.calls)
            .time("mean", |k| is_timed.then_some(k.mean_ns))
            .kernel("kernel", |k| k.name.as_str());
        page.table("Top kernels", kernels);
        let graphs = (self.graphs.columns())
            .count("launches", |g| g.launches)
            .count("events each", |g| (g.events > 0).then_some(g.events))
            .time("median", |g| (g.events > 0).then_some(g.median_ns))
            .time("total", |g| (g.events > 0).then_some(g.total_ns))
            .text("graph", |g| g.name.as_str());
        page.table("Graph replays", graphs);
    }

    fn title(&self) -> String {
        let processes = match &self.verdict.processes[..] {
            [only] if only.who == Default::default() => "1 process".to_owned(),
            [only] => only.who.to_string(),
            all => format!("{} processes", count(all.len() as u64)),
        };
        match self.devices.is_empty() {
            true => processes,
            false => format!("{processes} on {}", self.devices.join(", ")),
        }
    }

    fn describe_time(&self, page: &mut Page) {
        let split = &self.gpu_time;
        let is_one_gpu = self.verdict.processes.len() == 1 && split.total() == self.gpu_span_ns;
        page.heading(format!(
            "GPU time: {} from the first event to the last{}",
            time(split.total()),
            if is_one_gpu { "" } else { ", summed over GPUs" }
        ));
        page.blocks.push(Block::Bar(vec![
            (Shade::Compute, "compute", split.compute_ns),
            (
                Shade::Communication,
                "communication",
                split.communication_ns,
            ),
            (Shade::Copies, "copies", split.copies_ns),
            (Shade::Idle, "idle", split.idle_ns),
            (Shade::Unknown, "unknown", split.unknown_ns),
        ]));
    }
}

impl Answer for SummaryAnswer {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.heading(self.title());
        self.verdict.summarize(&mut page);
        self.verdict
            .absence()
            .into_iter()
            .for_each(|l| page.line(l));
        self.describe_counts(&mut page);
        if self.gpu_span_ns > 0 {
            self.describe_time(&mut page);
        }
        self.describe_work(&mut page);
        let is_distorted = self.dispatches_with_counters > 0;
        if !self.findings.is_empty() || (self.gpu_span_ns > 0 && !is_distorted) {
            page.heading("Findings");
            if self.findings.is_empty() {
                page.line("  Nothing stands out.");
            }
        }
        for finding in &self.findings {
            let (cost, share) = (time(finding.cost_ns), percent(finding.share));
            page.blocks.push(Block::Item {
                lead: format!("{share:>7} {cost:>8}"),
                text: format!("{} (--view={})", finding.text, finding.view),
            });
        }
        page
    }

    fn sheet(&self) -> Sheet {
        let split = &self.gpu_time;
        let figures = [
            ("processes", self.verdict.processes.len() as u64),
            ("complete", self.verdict.complete.into()),
            ("kernels", self.kernels.count),
            ("kernel_total_ns", self.kernels.total_ns),
            ("copies", self.copies.count),
            ("copy_total_ns", self.copies.total_ns),
            ("memsets", self.memsets.count),
            ("memset_total_ns", self.memsets.total_ns),
            ("gpu_busy_ns", self.gpu_busy_ns),
            ("gpu_span_ns", self.gpu_span_ns),
            ("compute_ns", split.compute_ns),
            ("communication_ns", split.communication_ns),
            ("copies_ns", split.copies_ns),
            ("idle_ns", split.idle_ns),
            ("unknown_ns", split.unknown_ns),
        ];
        Sheet {
            header: figures.iter().map(|figure| figure.0.to_owned()).collect(),
            rows: vec![figures.iter().map(|figure| figure.1.into()).collect()],
        }
    }

    fn missing(&self) -> Option<&'static str> {
        None
    }
}
