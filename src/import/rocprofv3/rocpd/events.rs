//! The tables of events. A correlation id is an event's `stack_id`.

use foldhash::HashMap;
use rusqlite::Result;

use super::Reader;
use super::database::Cell;
use crate::import::builder::Run;
use crate::import::json::{Cursor, Scalar};
use crate::import::rocprofv3::{names, small};
use crate::trace::{
    AgentId, Allocation, AllocationOperation, CounterValue, Dispatch, Domain, Flags, HostEvent, Id,
    Origin, ScratchEvent, ScratchOperation, Span, Text, Transfer, Work, WorkKind,
};

/// What an event's `extdata` says: a marker's label, and rocscope's flags.
fn extras(extdata: Cell<'_>) -> (Option<Scalar<'_>>, Flags) {
    let (mut label, mut flags) = (None, Flags::empty());
    let read = Cursor::new(extdata.bytes(), 0).object(|key, cursor| {
        let value = cursor.scalar()?;
        label = label.or((key == b"message").then_some(value));
        flags |= names::flag(key);
        Ok(())
    });
    let unescaped = || {
        extdata
            .bytes()
            .strip_prefix(b"{\"message\":\"")?
            .strip_suffix(b"\"}")
            .map(Scalar)
    };
    (if read.is_ok() { label } else { unescaped() }, flags)
}

impl Reader<'_> {
    pub(super) fn agent(&self, id: Cell<'_>) -> Option<AgentId> {
        self.importer.agent(id.number()?)
    }

    fn text(&self, id: Cell<'_>) -> Option<Text> {
        self.strings.get(&id.number()?).copied()
    }

    fn string(&self, id: Cell<'_>) -> &str {
        self.text(id)
            .map_or("", |text| self.importer.builder.trace.text(text))
    }

    fn skip(&mut self, table: &str, id: Cell<'_>) {
        self.skipped.add(format_args!(
            "row {} of rocpd_{table} has no time or no known kind",
            id.u64()
        ));
    }

    pub(super) fn read_regions(&mut self) -> Result<()> {
        let columns = [
            "id",
            "tid",
            "start",
            "end",
            "name_id",
            "event_id",
            "event.category_id",
            "event.stack_id",
            "event.extdata",
        ];
        self.tables.each(
            "region",
            columns,
            |[id, tid, start, end, name, event @ ..]| {
                if self
                    .add_host(tid.u32(), start.until(end), self.text(name), event)
                    .is_none()
                {
                    self.skip("region", id);
                }
            },
        )
    }

    /// Marks, and calls that took no time.
    pub(super) fn read_samples(&mut self) -> Result<()> {
        let mut tracks = HashMap::default();
        self.tables
            .each("track", ["id", "tid", "name_id"], |[id, tid, name]| {
                tracks.insert(id.u64(), (tid.u32(), self.text(name)));
            })?;
        let columns = [
            "track_id",
            "timestamp",
            "event_id",
            "event.category_id",
            "event.stack_id",
            "event.extdata",
        ];
        self.tables
            .each("sample", columns, |[track, time, event @ ..]| {
                let (tid, name) = tracks.get(&track.u64()).copied().unwrap_or_default();
                // Samples of other kinds are readings, not events.
                self.add_host(tid, time.until(time), name, event);
            })
    }

    fn add_host(
        &mut self,
        tid: u32,
        span: Option<Span>,
        name: Option<Text>,
        event: [Cell<'_>; 4],
    ) -> Option<()> {
        let [id, category, correlation, extdata] = event;
        let (span, mut name) = (span?, name?);
        let (label, flags) = extras(extdata);
        let mut domain = names::domain(self.string(category))?;
        let trace = self.importer.trace();
        if domain == Domain::ThreadRange {
            domain = names::marker_domain(trace.text(name), span, tid);
            name = label.map_or(name, |label| label.intern(&mut trace.texts));
        }
        let detail = self
            .details
            .binary_search_by_key(&id.u64(), |&(event, _)| event);
        trace.host.push(HostEvent {
            correlation: correlation.u64(),
            detail: detail.ok().map(|index| self.details[index].1),
            flags,
            ..HostEvent::new(domain, name, tid, span)
        });
        Some(())
    }

    fn origin(&mut self, [tid, stream, range, correlation]: [Cell<'_>; 4]) -> Origin {
        Origin {
            correlation: correlation.u64(),
            tid: tid.u32(),
            stream: stream
                .number()
                .map(|stream| self.importer.builder.stream(stream)),
            range: self.text(range).filter(|_| !self.string(range).is_empty()),
            ..Origin::default()
        }
    }

    fn run(&mut self, table: &str, cells: [Cell<'_>; RUN.len()]) -> Option<Run> {
        let [id, start, end, queue, exec, ordinal, extdata, origin @ ..] = cells;
        let Some(span) = start.until(end) else {
            self.skip(table, id);
            return None;
        };
        Some(Run {
            span,
            flags: extras(extdata).1,
            origin: self.origin(origin),
            dispatch_id: 0,
            queue: queue.u32(),
            graph_exec_id: exec.u64(),
            ordinal: ordinal.u32(),
        })
    }

    /// Calls `read` with each row's run and its `own` cells.
    fn each_run<const N: usize>(
        &mut self,
        table: &str,
        own: [&str; N],
        mut read: impl FnMut(&mut Self, Run, [Cell<'_>; N]),
    ) -> Result<()> {
        let columns: [&str; MOST_COLUMNS] = std::array::from_fn(|index| {
            RUN.iter()
                .chain(&own)
                .nth(index)
                .copied()
                .unwrap_or_default()
        });
        self.tables.each(table, columns, |cells| {
            if let Some(run) = self.run(table, std::array::from_fn(|index| cells[index])) {
                read(
                    self,
                    run,
                    std::array::from_fn(|index| cells[RUN.len() + index]),
                );
            }
        })
    }

    pub(super) fn read_graph_launches(&mut self) -> Result<()> {
        self.each_run(
            "graph_launch",
            ["agent_id", "kernel_dispatch_count"],
            |this, run, [agent, count]| {
                if run.graph_exec_id != 0 {
                    let agent = this.agent(agent);
                    let launch = this.importer.builder.stated_launch(
                        run.graph_exec_id,
                        run.origin,
                        run.span,
                    );
                    (launch.agent, launch.dispatch_count) = (agent, count.u32());
                }
            },
        )
    }

    pub(super) fn read_dispatches(&mut self) -> Result<()> {
        let columns = [
            "event_id",
            "agent_id",
            "kernel_id",
            "dispatch_id",
            "private_segment_size",
            "group_segment_size",
            "workgroup_size_x",
            "workgroup_size_y",
            "workgroup_size_z",
            "grid_size_x",
            "grid_size_y",
            "grid_size_z",
        ];
        self.each_run(
            "kernel_dispatch",
            columns,
            |this, run, [event, agent, kernel, dispatch_id, sizes @ ..]| {
                let [private_segment_size, group_segment_size, x, y, z, grid @ ..] =
                    sizes.map(Cell::u32);
                let (symbol, name) = this.importer.kernel(kernel.u64());
                let dispatch = Dispatch {
                    symbol,
                    grid,
                    workgroup: [x, y, z],
                    private_segment_size,
                    group_segment_size,
                };
                let work = Work {
                    kind: WorkKind::Kernel,
                    name,
                    agent: this.agent(agent),
                    dispatch: Some(dispatch),
                    transfer: None,
                };
                if !this.importer.counters.is_empty() {
                    this.dispatches.insert(event.u64(), dispatch_id.u64());
                }
                this.importer.builder.add_gpu(
                    work,
                    Run {
                        dispatch_id: dispatch_id.u64(),
                        ..run
                    },
                );
            },
        )
    }

    pub(super) fn read_counter_values(&mut self) -> Result<()> {
        self.tables.each(
            "pmc_event",
            ["event_id", "pmc_id", "value"],
            |[event, counter, value]| {
                if let Some(&dispatch_id) = self.dispatches.get(&event.u64()) {
                    let counter = self.importer.counter(counter.u64());
                    self.importer.add_value(
                        dispatch_id,
                        CounterValue {
                            counter,
                            position: None,
                            value: value.f64(),
                        },
                    );
                }
            },
        )
    }

    pub(super) fn read_copies(&mut self) -> Result<()> {
        self.each_run(
            "memory_copy",
            ["name_id", "size", "src_agent_id", "dst_agent_id"],
            |this, run, [name, size, source, destination]| {
                let transfer = Transfer {
                    bytes: size.number(),
                    direction: names::direction(this.string(name)),
                    source: this.agent(source),
                    destination: this.agent(destination),
                };
                let work = this.importer.copy(transfer);
                this.importer.builder.add_gpu(work, run);
            },
        )
    }

    pub(super) fn read_allocations(&mut self) -> Result<()> {
        let columns = [
            "id", "type", "level", "agent_id", "address", "size", "extdata",
        ];
        self.each_run(
            "memory_allocate",
            columns,
            |this, run, [id, kind, level, agent, address, size, extdata]| {
                let (
                    Run {
                        span,
                        origin,
                        queue,
                        ..
                    },
                    agent,
                    bytes,
                ) = (run, this.agent(agent), size.u64());
                let Origin {
                    correlation,
                    tid,
                    stream,
                    ..
                } = origin;
                let trace = this.importer.trace();
                let mut allocation = |operation| {
                    let stream = stream.filter(|stream| stream.index() != 0);
                    trace.allocations.push(Allocation {
                        span,
                        operation,
                        correlation,
                        tid,
                        stream,
                        agent,
                        address: address.u64(),
                        bytes,
                    });
                };
                let mut scratch = |operation| {
                    let flags = small(&extdata.json()["flags"]).unwrap_or(0);
                    trace.scratch.push(ScratchEvent {
                        span,
                        operation,
                        correlation,
                        tid,
                        agent,
                        queue,
                        flags,
                        bytes,
                    });
                };
                match (level.bytes(), kind.bytes()) {
                    (b"REAL", b"ALLOC") => allocation(AllocationOperation::Allocate),
                    (b"REAL", b"FREE") => allocation(AllocationOperation::Free),
                    (b"VIRTUAL", b"ALLOC") => allocation(AllocationOperation::VirtualAllocate),
                    (b"VIRTUAL", b"FREE") => allocation(AllocationOperation::VirtualFree),
                    (b"SCRATCH", b"ALLOC") => scratch(ScratchOperation::Allocate),
                    (b"SCRATCH", b"FREE") => scratch(ScratchOperation::Free),
                    (b"SCRATCH", b"RECLAIM") => scratch(ScratchOperation::AsyncReclaim),
                    _ => this.skip("memory_allocate", id),
                }
            },
        )
    }
}

/// The columns that all GPU work has, or leaves null.
const RUN: [&str; 11] = [
    "id",
    "start",
    "end",
    "queue_id",
    "graph_exec_id",
    "graph_node_id",
    "event.extdata",
    "tid",
    "stream_id",
    "region_name_id",
    "event.stack_id",
];
const MOST_COLUMNS: usize = RUN.len() + 12;
