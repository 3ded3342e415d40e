//! The `rocscope` object of rocscope's own JSON.

use serde::Deserialize;
use serde_json::Value;

use super::Reader;
use super::record::Record;
use crate::import::json::{Damage, Stream};
use crate::import::rocprofv3::{Importer, elements, names, number, small, string};
use crate::trace::{
    Collective, DeviceSample, Graph, GraphNode, Id, NodeId, Process, Text, Thread, Trace, Transfer,
    Verdict,
};

/// Takes what rocscope's other formats store of the process and its verdict.
pub fn restore(trace: &mut Trace, stored: &Value) {
    for (key, value) in stored.as_object().into_iter().flatten() {
        match key.as_str() {
            "verdict" => restore_verdict(&mut trace.verdict, value),
            _ => describe(&mut trace.process, key, value),
        }
    }
}

/// Takes one member that says whose trace it is.
pub fn describe(process: &mut Process, key: &str, value: &Value) {
    match key {
        "hostname" => process.hostname = string(value),
        "parent_pid" => process.parent_pid = small(value).unwrap_or(0),
        "rank" => process.rank = small(value),
        "world_size" => process.world_size = small(value),
        "run_id" => process.run_id = value.as_str().map(str::to_owned),
        "wall_clock_offset" => process.wall_clock_offset = value.as_i64(),
        "sdk_version" => process.sdk_version = small(value),
        "hip_version" => process.hip_version = small(value),
        "scheduling_variables" => {
            let variables = value.as_object().into_iter().flatten();
            process.scheduling_variables = variables
                .map(|(name, value)| (name.clone(), string(value)))
                .collect();
        }
        _ => {}
    }
}

/// A verdict that cannot be read must not pass for a clean one.
fn restore_verdict(verdict: &mut Verdict, stored: &Value) {
    let found = std::mem::take(verdict);
    match Verdict::deserialize(stored) {
        Ok(stored) => *verdict = stored,
        Err(error) => verdict.lost.push(crate::trace::Loss {
            cause: format!("the stored verdict cannot be read ({error})"),
            records: None,
            window: None,
        }),
    }
    verdict.counts = found.counts;
    verdict.lost.extend(found.lost);
    verdict.notes.extend(found.notes);
}

impl Reader {
    pub(super) fn read_additions(&mut self, stream: &mut Stream) -> Result<(), Damage> {
        stream.object(|key, stream| match key {
            "verdict" => stream
                .value()
                .map(|value| restore_verdict(&mut self.importer.trace().verdict, &value)),
            "threads" => stream.array(|stream| stream.value().map(|value| self.add_thread(&value))),
            "streams" => stream.array(|stream| stream.value().map(|value| self.add_stream(&value))),
            "graphs" => stream.array(|stream| self.add_graph(stream)),
            "pending" => stream.records(|cursor| {
                let record = Record::parse(cursor)?;
                let event = self.gpu_event(&record, record.span().unwrap_or_default())?;
                self.importer.trace().pending.push(event);
                Ok(())
            }),
            "device_counters" => stream.records(|cursor| {
                let [time] = cursor.clone().fields([b"timestamp"])?;
                let record = Record::parse(cursor)?;
                let sample = DeviceSample {
                    time: time.u64(),
                    agent: self.importer.agent(record.agent),
                    values: self.counter_values(record.counter_values)?,
                };
                self.importer.trace().counters.samples.push(sample);
                Ok(())
            }),
            _ => stream
                .value()
                .map(|value| describe(&mut self.importer.trace().process, key, &value)),
        })
    }

    fn add_thread(&mut self, thread: &Value) {
        self.importer.trace().threads.push(Thread {
            tid: small(&thread["thread_id"]).unwrap_or(0),
            name: thread["name"].as_str().map(str::to_owned),
            internal: thread["internal"] == true,
        });
    }

    fn add_stream(&mut self, stream: &Value) {
        let id = self.importer.builder.stream(number(&stream["stream_id"]));
        self.importer.trace().streams.push(crate::trace::Stream {
            id,
            handle: number(&stream["address"]),
            name: stream["name"].as_str().map(str::to_owned),
            created: stream["created"].as_u64(),
            destroyed: stream["destroyed"].as_u64(),
        });
    }

    fn add_graph(&mut self, stream: &mut Stream) -> Result<(), Damage> {
        let mut graph = Graph::default();
        stream.object(|key, stream| match key {
            "graph_exec_id" => stream.value().map(|id| graph.exec_id = number(&id)),
            "nodes" => stream.array(|stream| {
                let node = graph_node(&mut self.importer, &stream.value()?, graph.nodes.len());
                graph.nodes.push(node);
                Ok(())
            }),
            "edges" => stream.records(|cursor| {
                let [parent, child, _] = cursor.triple()?.map(|node| NodeId::new(node as usize));
                graph.edges.push((parent, child));
                Ok(())
            }),
            _ => stream.skip(),
        })?;
        let nodes = graph.nodes.len();
        graph
            .edges
            .retain(|(parent, child)| parent.index().max(child.index()) < nodes);
        self.importer.trace().graphs.add(graph);
        Ok(())
    }
}

fn text(trace: &mut Trace, value: &Value) -> Option<Text> {
    value.as_str().map(|string| trace.texts.intern(string))
}

fn graph_node(importer: &mut Importer, node: &Value, index: usize) -> GraphNode {
    let triple = |key: &str| ["x", "y", "z"].map(|axis| small(&node[key][axis]).unwrap_or(0));
    let agent = importer.agent(number(&node["agent_id"]));
    let transfer = node.get("transfer").map(|value| transfer(importer, value));
    let trace = importer.trace();
    // A container comes before its nodes, so following containers always ends.
    let container = node["container"]
        .as_u64()
        .filter(|&container| container < index as u64);
    GraphNode {
        kind: names::node_kind(node["kind"].as_str().unwrap_or_default()),
        disabled: node["disabled"] == true,
        container: container.map(|container| NodeId::new(container as usize)),
        agent,
        kernel: text(trace, &node["kernel"]),
        blocks: triple("blocks"),
        workgroup: triple("workgroup_size"),
        transfer,
        labels: elements(&node["labels"])
            .iter()
            .filter_map(|label| text(trace, label))
            .collect(),
        collective: text(trace, &node["rccl"]["function"])
            .map(|function| (function, collective(trace, &node["rccl"]))),
    }
}

pub(super) fn transfer(importer: &Importer, transfer: &Value) -> Transfer {
    Transfer {
        bytes: transfer["bytes"].as_u64(),
        direction: names::direction(transfer["direction"].as_str().unwrap_or_default()),
        source: importer.agent(number(&transfer["src_agent_id"])),
        destination: importer.agent(number(&transfer["dst_agent_id"])),
    }
}

pub fn collective(trace: &mut Trace, call: &Value) -> Collective {
    Collective {
        count: number(&call["count"]),
        data_type: text(trace, &call["data_type"]),
        bytes: number(&call["bytes"]),
        communicator: number(&call["communicator"]),
        group: call["group"].as_u64(),
        rank: small(&call["rank"]),
        ranks: small(&call["ranks"]),
        peer: small(&call["peer"]),
        root: small(&call["root"]),
    }
}

/// Drops references to graphs and nodes that the file, being cut or damaged, doesn't hold.
pub(super) fn forget_missing_nodes(trace: &mut Trace) {
    let Trace {
        graphs,
        graph_launches,
        origins,
        gpu,
        pending,
        ..
    } = trace;
    for launch in graph_launches.iter_mut() {
        launch.graph = launch.graph.filter(|graph| graph.index() < graphs.len());
    }
    for event in gpu.iter_mut().chain(pending) {
        let graph = origins[event.origin]
            .graph_launch
            .and_then(|launch| graph_launches[launch].graph);
        event.node = event
            .node
            .filter(|node| graph.is_some_and(|graph| node.index() < graphs[graph].nodes.len()));
        event.node_match = event.node_match.filter(|_| graph.is_some());
    }
}
