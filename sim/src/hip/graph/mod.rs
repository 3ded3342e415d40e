//! Graphs and their execs.

pub mod build;
pub mod capture;
pub mod exec;
mod order;
pub mod query;

use super::error::{Error, Result};
use super::handles::Handles;
use super::work::Work;
use crate::api::Ptr;

#[derive(Clone)]
struct Node {
    handle: Ptr,
    work: Work,
    gpu: usize,
    /// Positions in the graph, in the order in which the edges were added.
    parents: Vec<usize>,
    children: Vec<usize>,
}

pub struct Graphs {
    /// Each graph's nodes, in the order in which they were added.
    graphs: Handles<Vec<Node>>,
    /// Each node's graph and position.
    nodes: Handles<(Ptr, usize)>,
    execs: Handles<exec::Exec>,
    captures_begun: u64,
}

impl Default for Graphs {
    fn default() -> Self {
        Self {
            graphs: Handles::new(0x6a),
            nodes: Handles::new(0x6b),
            execs: Handles::new(0x6c),
            captures_begun: 0,
        }
    }
}

impl Graphs {
    fn graph(&self, graph: Ptr) -> Result<&[Node]> {
        self.graphs
            .get(graph)
            .map(Vec::as_slice)
            .ok_or(Error::InvalidValue)
    }

    fn node(&self, node: Ptr) -> Result<&Node> {
        let &(graph, position) = self.nodes.get(node).ok_or(Error::InvalidValue)?;
        Ok(&self.graph(graph)?[position])
    }

    fn position(&self, graph: Ptr, node: Ptr) -> Result<usize> {
        match self.nodes.get(node) {
            Some(&(owner, position)) if owner == graph => Ok(position),
            _ => Err(Error::InvalidValue),
        }
    }

    fn add_node(&mut self, graph: Ptr, parents: &[Ptr], work: Work, gpu: usize) -> Result<Ptr> {
        let nodes = self.graphs.get_mut(graph).ok_or(Error::InvalidValue)?;
        let handle = self.nodes.insert((graph, nodes.len()));
        nodes.push(Node {
            handle,
            work,
            gpu,
            parents: Vec::new(),
            children: Vec::new(),
        });
        for &parent in parents {
            self.add_edge(graph, parent, handle)?;
        }
        Ok(handle)
    }

    fn add_edge(&mut self, graph: Ptr, from: Ptr, to: Ptr) -> Result {
        let (from, to) = (self.position(graph, from)?, self.position(graph, to)?);
        let nodes = self.graphs.get_mut(graph).ok_or(Error::InvalidValue)?;
        if from == to || nodes[to].parents.contains(&from) {
            return Err(Error::InvalidValue);
        }
        nodes[from].children.push(to);
        nodes[to].parents.push(from);
        Ok(())
    }

    fn duplicate(&mut self, graph: Ptr) -> Result<Ptr> {
        let mut nodes = self.graph(graph)?.to_vec();
        let copy = self.graphs.insert(Vec::new());
        for (position, node) in nodes.iter_mut().enumerate() {
            node.handle = self.nodes.insert((copy, position));
            if let Work::Child(child) = &mut node.work {
                *child = self.duplicate(*child)?;
            }
        }
        *self.graphs.get_mut(copy).expect("just made") = nodes;
        Ok(copy)
    }

    fn destroy(&mut self, graph: Ptr) -> Result {
        for node in self.graphs.remove(graph).ok_or(Error::InvalidValue)? {
            self.nodes.remove(node.handle);
            if let Work::Child(child) = node.work {
                self.destroy(child)?;
            }
        }
        Ok(())
    }
}
