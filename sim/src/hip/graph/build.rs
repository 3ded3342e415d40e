//! Building a graph by hand.

use crate::api::{CopyKind, HostNodeParams, In, KernelNodeParams, List, MemsetParams, Out, Ptr};
use crate::hip::error::{Error, Result};
use crate::hip::work::{Launch, Transfer, Work};
use crate::hip::{device, runtime};

pub fn create(made: Out<Ptr>, _flags: u32) -> Result {
    made.set(runtime().graphs.graphs.insert(Vec::new()));
    Ok(())
}

pub fn clone(made: Out<Ptr>, graph: Ptr) -> Result {
    runtime().graphs.duplicate(graph).map(|copy| made.set(copy))
}

pub fn destroy(graph: Ptr) -> Result {
    runtime().graphs.destroy(graph)
}

pub(super) fn kernel_work(params: In<KernelNodeParams>, gpu: usize) -> Result<Work> {
    let params = params.get().ok_or(Error::InvalidValue)?;
    // SAFETY: null or valid during the call, like every pointer that it is given.
    let arguments = unsafe { params.arguments.as_ref() }.copied();
    let shared_bytes = params.shared_bytes as usize;
    Launch::new(
        params.function,
        params.grid,
        params.block,
        shared_bytes,
        arguments,
    )
    .prepare(gpu)
}

pub(super) fn fill_work(params: In<MemsetParams>) -> Result<Work> {
    let params = params.get().ok_or(Error::InvalidValue)?;
    Ok(Work::Fill {
        to: params.destination,
        value: params.value,
        bytes: params.width * params.height * params.element_size as usize,
    })
}

fn add(made: Out<Ptr>, graph: Ptr, parents: Vec<Ptr>, work: Work) -> Result {
    let gpu = device::current_gpu();
    made.set(runtime().graphs.add_node(graph, &parents, work, gpu)?);
    Ok(())
}

pub fn add_kernel(
    made: Out<Ptr>,
    graph: Ptr,
    parents: List<Ptr>,
    count: usize,
    params: In<KernelNodeParams>,
) -> Result {
    let work = kernel_work(params, device::current_gpu())?;
    add(made, graph, parents.to_vec(count), work)
}

pub fn add_copy(
    made: Out<Ptr>,
    graph: Ptr,
    parents: List<Ptr>,
    count: usize,
    to: Ptr,
    from: Ptr,
    bytes: usize,
    kind: CopyKind,
) -> Result {
    let work = Work::Copy(Transfer {
        to,
        from,
        bytes,
        kind,
    });
    add(made, graph, parents.to_vec(count), work)
}

pub fn add_fill(
    made: Out<Ptr>,
    graph: Ptr,
    parents: List<Ptr>,
    count: usize,
    params: In<MemsetParams>,
) -> Result {
    add(made, graph, parents.to_vec(count), fill_work(params)?)
}

pub fn add_host(
    made: Out<Ptr>,
    graph: Ptr,
    parents: List<Ptr>,
    count: usize,
    params: In<HostNodeParams>,
) -> Result {
    let work = Work::Host(params.get().ok_or(Error::InvalidValue)?);
    add(made, graph, parents.to_vec(count), work)
}

pub fn add_empty(made: Out<Ptr>, graph: Ptr, parents: List<Ptr>, count: usize) -> Result {
    add(made, graph, parents.to_vec(count), Work::Empty)
}

pub fn add_child(
    made: Out<Ptr>,
    graph: Ptr,
    parents: List<Ptr>,
    count: usize,
    child: Ptr,
) -> Result {
    let copy = runtime().graphs.duplicate(child)?;
    add(made, graph, parents.to_vec(count), Work::Child(copy))
}

pub fn add_edges(graph: Ptr, from: List<Ptr>, to: List<Ptr>, count: usize) -> Result {
    let graphs = &mut runtime().graphs;
    let mut edges = from.to_vec(count).into_iter().zip(to.to_vec(count));
    edges.try_for_each(|(from, to)| graphs.add_edge(graph, from, to))
}
