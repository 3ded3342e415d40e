//! The orders in which HIP lists and submits a graph's nodes.

use super::Node;
use crate::hip::work::Work;
use crate::settings::SETTINGS;

/// HIP gives up on segments when there are at least so many, and they are shorter than this.
const MANY_SEGMENTS: usize = 16;
const SHORT_SEGMENT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Classic,
    Segmented,
}

/// A node's position, and which of the exec's streams takes it; lane 0 is the launch's stream.
pub type Turn = (usize, usize);

impl Order {
    pub(super) fn choose(nodes: &[Node]) -> Self {
        let segments = segments(nodes).len();
        let complex = segments >= MANY_SEGMENTS && nodes.len() < SHORT_SEGMENT * segments;
        match SETTINGS.segment_scheduling {
            0 => Self::Classic,
            1 if complex => Self::Classic,
            _ => Self::Segmented,
        }
    }

    pub(super) fn turns(self, nodes: &[Node]) -> Vec<Turn> {
        match self {
            Self::Classic => classic(nodes),
            Self::Segmented => segmented(nodes),
        }
    }
}

/// Breadth first from the roots, as `hipGraphGetNodes` lists them; `None` for a cycle.
pub(super) fn topological(nodes: &[Node]) -> Option<Vec<usize>> {
    let children: Vec<_> = nodes.iter().map(|node| node.children.clone()).collect();
    let order = breadth_first(&children);
    (order.len() == nodes.len()).then_some(order)
}

fn breadth_first(children: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting = vec![0; children.len()];
    children
        .iter()
        .flatten()
        .for_each(|&child| waiting[child] += 1);
    let mut order: Vec<_> = (0..children.len())
        .filter(|&item| waiting[item] == 0)
        .collect();
    let mut next = 0;
    while let Some(&item) = order.get(next) {
        for &child in &children[item] {
            waiting[child] -= 1;
            if waiting[child] == 0 {
                order.push(child);
            }
        }
        next += 1;
    }
    order
}

/// Depth first; a join waits for its last parent.
fn classic(nodes: &[Node]) -> Vec<Turn> {
    let lanes = classic_lanes(nodes);
    let mut waiting: Vec<_> = nodes.iter().map(|node| Some(node.parents.len())).collect();
    let mut stack: Vec<_> = (0..nodes.len()).rev().collect();
    let mut turns = Vec::new();
    while let Some(position) = stack.pop() {
        if waiting[position].take_if(|parents| *parents == 0).is_none() {
            continue;
        }
        turns.push((position, lanes[position]));
        for &child in nodes[position].children.iter().rev() {
            waiting[child] = waiting[child].map(|parents| parents - 1);
            stack.push(child);
        }
    }
    turns
}

/// A first child keeps its parent's lane, and each further child or start takes the next.
fn classic_lanes(nodes: &[Node]) -> Vec<usize> {
    let mut lanes = vec![None; nodes.len()];
    let mut starts = 0;
    for start in 0..nodes.len() {
        let mut stack = vec![(start, starts)];
        starts += usize::from(lanes[start].is_none());
        while let Some((position, lane)) = stack.pop() {
            if lanes[position].is_none() {
                lanes[position] = Some(lane % SETTINGS.graph_queues);
                let children = nodes[position].children.iter().enumerate().rev();
                stack.extend(children.map(|(edge, &child)| (child, lane + edge)));
            }
        }
    }
    lanes.into_iter().flatten().collect()
}

/// The unbranched chains, in the order in which a depth-first walk meets them.
fn segments(nodes: &[Node]) -> Vec<Vec<usize>> {
    let is_child_graph = |node: &Node| matches!(node.work, Work::Child(_));
    let continues_chain = |node: &Node| match node.parents[..] {
        [parent] => {
            let parent = &nodes[parent];
            let plain = !is_child_graph(parent) && !is_child_graph(node);
            plain && parent.children.len() == 1 && parent.gpu == node.gpu
        }
        _ => false,
    };
    let roots = (0..nodes.len()).filter(|&position| nodes[position].parents.is_empty());
    let mut stack: Vec<_> = roots.rev().collect();
    let mut seen = vec![false; nodes.len()];
    let mut segments: Vec<Vec<usize>> = Vec::new();
    while let Some(position) = stack.pop() {
        if std::mem::replace(&mut seen[position], true) {
            continue;
        }
        match segments.last_mut() {
            Some(chain) if continues_chain(&nodes[position]) => chain.push(position),
            _ => segments.push(vec![position]),
        }
        stack.extend(nodes[position].children.iter().rev());
    }
    segments
}

/// Whole segments, level by level, taking lanes in turn within a level.
fn segmented(nodes: &[Node]) -> Vec<Turn> {
    let segments = segments(nodes);
    let mut segment_of = vec![0; nodes.len()];
    for (index, segment) in segments.iter().enumerate() {
        segment
            .iter()
            .for_each(|&position| segment_of[position] = index);
    }
    let mut children = vec![Vec::new(); segments.len()];
    for (index, segment) in segments.iter().enumerate() {
        for &parent in &nodes[segment[0]].parents {
            children[segment_of[parent]].push(index);
        }
    }
    let mut level = vec![0; segments.len()];
    let mut taken_in_level = vec![0; segments.len()];
    let mut turns = Vec::new();
    for index in breadth_first(&children) {
        for &child in &children[index] {
            level[child] = level[child].max(level[index] + 1);
        }
        // The launch's own stream comes on top of those that HIP adds.
        let lane = taken_in_level[level[index]] % (SETTINGS.graph_queues + 1);
        taken_in_level[level[index]] += 1;
        turns.extend(segments[index].iter().map(|&position| (position, lane)));
    }
    turns
}
