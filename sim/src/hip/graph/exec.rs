//! Execs: a graph laid out in submission order, with its child graphs in place.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::Arc;

use super::order::{self, Order};
use super::{Graphs, Node, build};
use crate::api::{CopyKind, In, KernelNodeParams, MemsetParams, Out, Ptr, Stream};
use crate::gpu::queue::Queue;
use crate::hip::error::{Error, Result};
use crate::hip::work::{Submission, Transfer, Work};
use crate::hip::{Runtime, code, runtime, stream};

#[derive(Clone)]
struct Step {
    /// The node of the source graph, by which the app names this step.
    source: Ptr,
    work: Work,
    enabled: bool,
    gpu: usize,
    lane: usize,
    after: Vec<usize>,
}

#[derive(Clone)]
pub struct Exec {
    steps: Arc<Vec<Step>>,
    /// The steps in the order in which an update pairs them with another graph's nodes.
    listed: Arc<[usize]>,
    /// By GPU and lane.
    queues: BTreeMap<(usize, usize), Queue>,
}

struct Planner<'a> {
    graphs: &'a Graphs,
    order: Order,
    steps: Vec<Step>,
}

impl Planner<'_> {
    /// Adds a graph's steps. Its roots come `after` those steps; a child graph may be held to one lane.
    fn plan(&mut self, nodes: &[Node], after: &[usize], only_lane: Option<usize>) -> Result {
        let mut step_of = vec![0; nodes.len()];
        for (position, lane) in self.order.turns(nodes) {
            let node = &nodes[position];
            let lane = only_lane.unwrap_or(lane);
            let mut after = match &node.parents[..] {
                [] => after.to_vec(),
                parents => parents.iter().map(|&parent| step_of[parent]).collect(),
            };
            if let Work::Child(child) = node.work {
                let first = self.steps.len();
                let only_lane = (self.order == Order::Segmented).then_some(lane);
                self.plan(self.graphs.graph(child)?, &after, only_lane)?;
                after.extend(first..self.steps.len());
            }
            step_of[position] = self.steps.len();
            self.steps.push(Step {
                source: node.handle,
                work: node.work,
                enabled: true,
                gpu: node.gpu,
                lane,
                after,
            });
        }
        Ok(())
    }
}

/// Every node in topological order, each child graph's after the node that holds it.
fn list(graphs: &Graphs, graph: Ptr) -> Result<Vec<&Node>> {
    let nodes = graphs.graph(graph)?;
    let mut listed = Vec::new();
    for position in order::topological(nodes).ok_or(Error::InvalidValue)? {
        listed.push(&nodes[position]);
        if let Work::Child(child) = nodes[position].work {
            listed.extend(list(graphs, child)?);
        }
    }
    Ok(listed)
}

pub fn instantiate(made: Out<Ptr>, graph: Ptr, _node: Ptr, _log: Ptr, _size: usize) -> Result {
    instantiate_with_flags(made, graph, 0)
}

pub fn instantiate_with_flags(made: Out<Ptr>, graph: Ptr, _flags: u64) -> Result {
    crate::hip::start_hsa();
    code::built_in(code::COPY, crate::hip::device::current_gpu());
    let Runtime {
        graphs, streams, ..
    } = &mut *runtime();
    let listed = list(graphs, graph)?;
    let nodes = graphs.graph(graph)?;
    let mut planner = Planner {
        graphs,
        order: Order::choose(nodes),
        steps: Vec::new(),
    };
    planner.plan(nodes, &[], None)?;
    let steps = planner.steps;

    let step_of: BTreeMap<_, _> = steps.iter().map(|step| step.source).zip(0..).collect();
    let listed = listed.iter().map(|node| step_of[&node.handle]).collect();
    let mut queues = BTreeMap::new();
    for step in steps.iter().filter(|step| step.lane > 0) {
        queues
            .entry((step.gpu, step.lane))
            .or_insert_with(|| streams.acquire_queue(step.gpu, 0));
    }
    made.set(graphs.execs.insert(Exec {
        steps: Arc::new(steps),
        listed,
        queues,
    }));
    Ok(())
}

pub fn destroy(exec: Ptr) -> Result {
    let Runtime {
        graphs, streams, ..
    } = &mut *runtime();
    let exec = graphs.execs.remove(exec).ok_or(Error::InvalidValue)?;
    exec.queues
        .into_values()
        .for_each(|queue| streams.release_queue(queue));
    Ok(())
}

pub fn launch_per_thread(exec: Ptr, stream: Stream) -> Result {
    launch(exec, stream::per_thread(stream))
}

pub fn launch(handle: Ptr, stream: Stream) -> Result {
    stream::catch_up();
    let (exec, own_queue, stream, ready) = {
        let Runtime {
            graphs, streams, ..
        } = &mut *runtime();
        let exec = graphs.execs.get(handle).ok_or(Error::InvalidValue)?.clone();
        let state = streams.get(stream)?;
        if state.capture.is_some() {
            return Err(Error::StreamCaptureUnsupported);
        }
        let own_queue = state.queue;
        let stream = streams.resolve(stream);
        (exec, own_queue, stream, streams.ready_at(stream))
    };
    let mut submission = Submission::new(stream.0, true);
    for step in exec.steps.iter() {
        let queue = match exec.queues.get(&(step.gpu, step.lane)) {
            Some(&queue) => queue,
            None if step.gpu == own_queue.gpu => own_queue,
            None => first_lane_on_other_gpu(handle, step.gpu)?,
        };
        let work = if step.enabled {
            &step.work
        } else {
            &Work::Empty
        };
        submission.add(work, queue, ready, &step.after);
    }
    let end = submission.finish();
    runtime().streams.extend(stream, end);
    Ok(())
}

fn first_lane_on_other_gpu(exec: Ptr, gpu: usize) -> Result<Queue> {
    let Runtime {
        graphs, streams, ..
    } = &mut *runtime();
    let exec = graphs.execs.get_mut(exec).ok_or(Error::InvalidValue)?;
    Ok(*exec
        .queues
        .entry((gpu, 0))
        .or_insert_with(|| streams.acquire_queue(gpu, 0)))
}

fn with_step<T>(exec: Ptr, node: Ptr, change: impl FnOnce(&mut Step) -> Result<T>) -> Result<T> {
    let graphs = &mut runtime().graphs;
    let exec = graphs.execs.get_mut(exec).ok_or(Error::InvalidValue)?;
    let mut steps = Arc::make_mut(&mut exec.steps).iter_mut();
    change(
        steps
            .find(|step| step.source == node)
            .ok_or(Error::InvalidValue)?,
    )
}

impl Step {
    /// A node cannot change its type.
    fn replace(&mut self, work: Work) -> Result {
        if discriminant(&self.work) != discriminant(&work) {
            return Err(Error::InvalidValue);
        }
        self.work = work;
        Ok(())
    }
}

pub fn set_enabled(exec: Ptr, node: Ptr, enabled: u32) -> Result {
    with_step(exec, node, |step| {
        step.enabled = enabled != 0;
        Ok(())
    })
}

pub fn set_kernel(exec: Ptr, node: Ptr, params: In<KernelNodeParams>) -> Result {
    let work = build::kernel_work(params, with_step(exec, node, |step| Ok(step.gpu))?)?;
    with_step(exec, node, |step| step.replace(work))
}

pub fn set_copy(exec: Ptr, node: Ptr, to: Ptr, from: Ptr, bytes: usize, kind: CopyKind) -> Result {
    let work = Work::Copy(Transfer {
        to,
        from,
        bytes,
        kind,
    });
    with_step(exec, node, |step| step.replace(work))
}

pub fn set_fill(exec: Ptr, node: Ptr, params: In<MemsetParams>) -> Result {
    let work = build::fill_work(params)?;
    with_step(exec, node, |step| step.replace(work))
}

/// As in HIP, a failure leaves the nodes before it changed.
pub fn update(exec: Ptr, graph: Ptr, failed: Out<Ptr>, result: Out<i32>) -> Result {
    const TOPOLOGY_CHANGED: i32 = 2;
    const NODE_TYPE_CHANGED: i32 = 3;
    let fail = |node, reason| {
        failed.set(node);
        result.set(reason);
        Error::GraphExecUpdateFailure
    };
    let graphs = &mut runtime().graphs;
    let nodes: Vec<_> = list(graphs, graph)?.into_iter().cloned().collect();
    let exec = graphs.execs.get_mut(exec).ok_or(Error::InvalidValue)?;
    if nodes.len() != exec.listed.len() {
        return Err(fail(Ptr::NULL, TOPOLOGY_CHANGED));
    }
    let steps = Arc::make_mut(&mut exec.steps);
    for (&step, node) in exec.listed.iter().zip(nodes) {
        steps[step]
            .replace(node.work)
            .map_err(|_| fail(node.handle, NODE_TYPE_CHANGED))?;
    }
    result.set(0);
    Ok(())
}
