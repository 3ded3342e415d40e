//! Reading a graph back, as tools do.

use super::order;
use crate::api::{CopyParams, CopySide, Dim3, KernelNodeParams, MemsetParams, Out, Ptr};
use crate::hip::error::{Error, Result};
use crate::hip::runtime;
use crate::hip::work::Work;

fn work_of(node: Ptr) -> Result<Work> {
    runtime().graphs.node(node).map(|node| node.work)
}

/// How many of `total` items to write: none if only their count is asked for.
fn room(array: Out<Ptr>, count: Out<usize>, total: usize) -> Result<usize> {
    if count.is_null() {
        return Err(Error::InvalidValue);
    }
    if array.is_null() {
        count.set(total);
        return Ok(0);
    }
    let room = count.get().unwrap_or(0).min(total);
    count.set(room);
    Ok(room)
}

pub fn nodes(graph: Ptr, found: Out<Ptr>, count: Out<usize>) -> Result {
    let graphs = &runtime().graphs;
    let nodes = graphs.graph(graph)?;
    let listed = order::topological(nodes).ok_or(Error::InvalidValue)?;
    let room = room(found, count, nodes.len())?;
    found.fill(
        listed[..room]
            .iter()
            .map(|&position| nodes[position].handle),
    );
    Ok(())
}

pub fn edges(graph: Ptr, from: Out<Ptr>, to: Out<Ptr>, count: Out<usize>) -> Result {
    let graphs = &runtime().graphs;
    let nodes = graphs.graph(graph)?;
    let mut edges = Vec::new();
    for node in nodes {
        edges.extend(
            node.children
                .iter()
                .map(|&child| (node.handle, nodes[child].handle)),
        );
    }
    edges.truncate(room(from, count, edges.len())?);
    from.fill(edges.iter().map(|edge| edge.0));
    to.fill(edges.iter().map(|edge| edge.1));
    Ok(())
}

pub fn node_type(node: Ptr, found: Out<i32>) -> Result {
    found.set(match work_of(node)? {
        Work::Kernel(..) => 0,
        Work::Copy(_) => 1,
        Work::Fill { .. } => 2,
        Work::Host(_) => 3,
        Work::Child(_) => 4,
        Work::Empty => 5,
    });
    Ok(())
}

pub fn kernel(node: Ptr, params: Out<KernelNodeParams>) -> Result {
    let Work::Kernel(function, kernel) = work_of(node)? else {
        return Err(Error::InvalidValue);
    };
    params.set(KernelNodeParams {
        function,
        // As in HIP, a grid that was given in work-items is rounded down.
        grid: Dim3([0, 1, 2].map(|axis| kernel.grid[axis] / kernel.block[axis])),
        block: Dim3(kernel.block),
        shared_bytes: kernel.shared_bytes,
        arguments: std::ptr::null(),
        extra: Ptr::NULL,
    });
    Ok(())
}

pub fn copy(node: Ptr, params: Out<CopyParams>) -> Result {
    let Work::Copy(copy) = work_of(node)? else {
        return Err(Error::InvalidValue);
    };
    let side = |address| CopySide {
        address,
        ..CopySide::default()
    };
    params.set(CopyParams {
        source: side(copy.from),
        destination: side(copy.to),
        extent: [copy.bytes, 1, 1],
        kind: copy.kind,
    });
    Ok(())
}

pub fn fill(node: Ptr, params: Out<MemsetParams>) -> Result {
    let Work::Fill { to, value, bytes } = work_of(node)? else {
        return Err(Error::InvalidValue);
    };
    params.set(MemsetParams {
        destination: to,
        element_size: 1,
        height: 1,
        pitch: 0,
        value,
        width: bytes,
    });
    Ok(())
}

pub fn child(node: Ptr, graph: Out<Ptr>) -> Result {
    let Work::Child(child) = work_of(node)? else {
        return Err(Error::InvalidValue);
    };
    graph.set(child);
    Ok(())
}
