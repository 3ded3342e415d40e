//! Adds Kineto's events to a trace.

use std::collections::BTreeSet;

use super::collectives::{CollectiveArguments, Collectives};
use super::event::{Category, Event};
use super::metadata::Metadata;
use super::shapes::{Shape, Shapes};
use crate::import::builder::{Builder, Run, thread_id};
use crate::import::json::{Fault, Scalar};
use crate::import::number;
use crate::trace::{
    AgentKind, Allocation, AllocationOperation, Direction, Dispatch, Domain, HostEvent,
    KernelLayout, Origin, SourceFormat, Span, Thread, Trace, Transfer, Work, WorkKind,
};

pub struct Reader {
    pub builder: Builder,
    shapes: Shapes,
    collectives: Collectives,
    /// Each with its pid: GPUs have named "threads" too.
    threads: Vec<(u32, Thread)>,
    /// The allocations on a GPU, by index, with PyTorch's number for it.
    allocation_devices: Vec<(usize, u32)>,
    has_other_pids: bool,
}

/// What calls, kernels and copies may say of themselves.
#[derive(Default)]
struct Arguments<'a> {
    correlation: u64,
    device: Scalar<'a>,
    stream: Scalar<'a>,
    bytes: Option<u64>,
    registers: u32,
    shape: Shape,
    collective: CollectiveArguments<'a>,
}

impl<'a> Arguments<'a> {
    fn of(event: &Event<'a>) -> Result<Self, Fault> {
        let mut arguments = Self::default();
        event.each_argument(|key, cursor| {
            match key {
                b"correlation" => arguments.correlation = cursor.scalar()?.u64(),
                b"device" => arguments.device = cursor.scalar()?,
                b"stream" => arguments.stream = cursor.scalar()?,
                b"bytes" | b"size" => arguments.bytes = cursor.scalar()?.number(),
                b"registers per thread" => arguments.registers = cursor.scalar()?.u32(),
                b"grid" => arguments.shape.grid = cursor.triple()?,
                b"block" => arguments.shape.block = cursor.triple()?,
                b"shared memory" => arguments.shape.shared_memory = cursor.scalar()?.u32(),
                _ => arguments.collective.read(key, cursor)?,
            }
            Ok(())
        })?;
        Ok(arguments)
    }
}

impl Reader {
    pub fn new() -> Self {
        Self {
            builder: Builder::new(SourceFormat::Kineto),
            shapes: Shapes::default(),
            collectives: Collectives::default(),
            threads: Vec::new(),
            allocation_devices: Vec::new(),
            has_other_pids: false,
        }
    }

    /// False for an event that should have a time and has none.
    pub fn add(&mut self, event: Event<'_>) -> Result<bool, Fault> {
        match (event.category, event.phase) {
            (Category::Unused, _) => return Ok(true),
            (_, b"M") if event.name.0 == b"thread_name" => {
                return self.name_thread(&event).map(|()| true);
            }
            (Category::Host(_) | Category::Gpu(_), b"X" | b"") => {}
            (Category::Host(_) | Category::Instant, b"i" | b"I") => {}
            _ => return Ok(true),
        }
        let Some(span) = event.span() else {
            return Ok(false);
        };
        match event.category {
            Category::Host(domain) => self.add_host(&event, domain, span)?,
            Category::Gpu(kind) => self.add_gpu(&event, kind, span)?,
            _ if event.name.0 == b"[memory]" => self.add_allocation(&event, span)?,
            _ => {}
        }
        Ok(true)
    }

    fn name_thread(&mut self, event: &Event<'_>) -> Result<(), Fault> {
        event.each_argument(|key, cursor| {
            let value = cursor.scalar()?;
            if key == b"name" {
                let tid = thread_id(event.tid.0);
                let name = value.to_string();
                let inner = name
                    .strip_prefix(&format!("thread {tid} ("))
                    .and_then(|rest| rest.strip_suffix(')'));
                let name = Some(inner.unwrap_or(&name).to_owned());
                let thread = Thread {
                    tid,
                    name,
                    ..Thread::default()
                };
                self.threads.push((thread_id(event.pid.0), thread));
            }
            Ok(())
        })
    }

    fn add_host(&mut self, event: &Event<'_>, domain: Domain, span: Span) -> Result<(), Fault> {
        let may_be_collective =
            event.name.0 == b"record_param_comms" || event.name.0.starts_with(b"nccl");
        let arguments = match domain.is_call() || may_be_collective {
            true => Arguments::of(event)?,
            false => Arguments::default(),
        };
        let trace = &mut self.builder.trace;
        let pid = thread_id(event.pid.0);
        if trace.process.pid == 0 {
            trace.process.pid = pid;
        }
        self.has_other_pids |= pid != trace.process.pid;
        let domain = match domain {
            Domain::ThreadRange if event.is_instant() => Domain::Mark,
            // Before annotations had a category of their own.
            Domain::Operator if event.name.0.starts_with(b"ProfilerStep#") => Domain::ThreadRange,
            other => other,
        };
        let name = event.name.intern(&mut trace.texts);
        let mut host = HostEvent::new(domain, name, thread_id(event.tid.0), span);
        if domain.is_call() {
            host.correlation = arguments.correlation;
            self.shapes
                .add_call(arguments.correlation, arguments.shape, arguments.bytes);
        }
        if may_be_collective {
            host.detail = arguments.collective.of_host_event(trace, event.name.0);
        }
        trace.host.push(host);
        Ok(())
    }

    fn add_gpu(&mut self, event: &Event<'_>, kind: WorkKind, span: Span) -> Result<(), Fault> {
        let arguments = Arguments::of(event)?;
        let builder = &mut self.builder;
        let name = event.name.intern(&mut builder.trace.texts);
        let device = arguments.device.number().or(event.pid.number());
        let stream = arguments
            .stream
            .number()
            .or_else(|| number::trailing(event.tid.0));
        let agent = device
            .map(|device| builder.numbered_agent(AgentKind::Gpu, number::saturating_u32(device)));
        let dispatch = (kind == WorkKind::Kernel).then(|| {
            let layout = KernelLayout {
                arch_vgpr_count: arguments.registers,
                ..KernelLayout::default()
            };
            // As the file has it, until `Shapes` puts it right.
            Dispatch {
                symbol: builder.symbol(0, name, layout),
                grid: arguments.shape.grid,
                workgroup: arguments.shape.block,
                private_segment_size: 0,
                group_segment_size: arguments.shape.shared_memory,
            }
        });
        let transfer = (kind != WorkKind::Kernel).then(|| {
            let direction = direction(builder.trace.text(name));
            let is_device = |directions: [Direction; 2]| directions.contains(&direction);
            Transfer {
                bytes: arguments.bytes,
                direction,
                source: agent
                    .filter(|_| is_device([Direction::DeviceToHost, Direction::DeviceToDevice])),
                destination: agent
                    .filter(|_| is_device([Direction::HostToDevice, Direction::DeviceToDevice])),
            }
        });
        let origin = Origin {
            correlation: arguments.correlation,
            stream: stream.map(|stream| builder.stream(stream)),
            ..Origin::default()
        };
        self.collectives.add_kernel(
            &mut builder.trace,
            origin.correlation,
            &arguments.collective,
        );
        let work = Work {
            kind,
            name,
            agent,
            dispatch,
            transfer,
        };
        builder.add_gpu(
            work,
            Run {
                span,
                origin,
                ..Run::default()
            },
        );
        Ok(())
    }

    /// These are the tensors of PyTorch's caching allocator, not the runtime's blocks.
    fn add_allocation(&mut self, event: &Event<'_>, span: Span) -> Result<(), Fault> {
        let (mut change, mut address, mut device) = (0, 0, None);
        event.each_argument(|key, cursor| {
            let value = cursor.scalar()?;
            match key {
                b"Bytes" => change = number::scaled(value.0, 0).unwrap_or(0),
                b"Addr" => address = value.u64(),
                b"Device Id" => device = value.number().map(number::saturating_u32),
                _ => {}
            }
            Ok(())
        })?;
        let is_free = change < 0;
        let index = self.builder.trace.allocations.len();
        self.allocation_devices
            .extend(device.filter(|_| !is_free).map(|device| (index, device)));
        let is_on_host = device.is_none() && !is_free;
        let agent = is_on_host.then(|| self.builder.numbered_agent(AgentKind::Cpu, 0));
        self.builder.trace.allocations.push(Allocation {
            span,
            operation: if is_free {
                AllocationOperation::Free
            } else {
                AllocationOperation::Allocate
            },
            correlation: 0,
            tid: thread_id(event.tid.0),
            stream: None,
            agent,
            address,
            bytes: change.try_into().unwrap_or(0),
        });
        Ok(())
    }

    /// On AMD, kernels number the GPUs by node and allocations from 0, in the same order.
    fn place_allocations(&mut self) {
        let agents = self.builder.trace.agents.iter();
        let gpus = agents.filter(|agent| agent.kind == AgentKind::Gpu);
        let nodes = Vec::from_iter(gpus.map(|gpu| gpu.node_id).collect::<BTreeSet<_>>());
        let devices = self.allocation_devices.iter().map(|&(_, device)| device);
        let devices = Vec::from_iter(devices.collect::<BTreeSet<_>>());
        for &(index, device) in &self.allocation_devices {
            let node = match devices.binary_search(&device) {
                Ok(place) if nodes.len() == devices.len() => nodes[place],
                _ => device,
            };
            let agent = self.builder.numbered_agent(AgentKind::Gpu, node);
            self.builder.trace.allocations[index].agent = Some(agent);
        }
    }

    pub fn finish(mut self, metadata: &Metadata) -> Trace {
        self.place_allocations();
        self.builder.link();
        let trace = &mut self.builder.trace;
        metadata.describe(trace);
        metadata.name_agents(trace);
        self.threads
            .retain(|&(pid, _)| pid != 0 && pid == trace.process.pid);
        self.threads.sort_by_key(|(_, thread)| thread.tid);
        self.threads.dedup_by_key(|(_, thread)| thread.tid);
        trace.threads = self.threads.into_iter().map(|(_, thread)| thread).collect();
        if self.has_other_pids {
            let note = "the file has events of several processes, which are read as one";
            trace.verdict.notes.push(note.to_owned());
        }
        self.shapes.apply(trace, metadata.is_from_the_sdk());
        self.collectives.apply(trace);
        self.builder.finish()
    }
}

/// From a name such as `Memcpy HtoD (Pageable -> Device)`. A is an array, and P a peer.
fn direction(name: &str) -> Direction {
    let ends = name.split(' ').nth(1).unwrap_or_default();
    match ends.as_bytes() {
        b"HtoH" => Direction::HostToHost,
        [b'H', b't', b'o', _] => Direction::HostToDevice,
        [_, b't', b'o', b'H'] => Direction::DeviceToHost,
        [_, b't', b'o', _] => Direction::DeviceToDevice,
        _ => Direction::Unknown,
    }
}
