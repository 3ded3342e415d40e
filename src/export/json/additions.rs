//! The `rocscope` object: what rocprofv3's layout has no place for.

use serde::Serialize;

use super::{Json, Writer};
use crate::export::kinds;
use crate::trace::{GraphNode, Id, NodeKind, Verdict};

/// The verdict as every format stores it.
#[derive(Serialize)]
pub struct StoredVerdict<'a> {
    complete: bool,
    problems: Vec<String>,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

impl<'a> StoredVerdict<'a> {
    pub fn new(verdict: &'a Verdict) -> Self {
        Self {
            complete: verdict.is_complete(),
            problems: verdict.problems(),
            verdict,
        }
    }
}

impl Writer<'_> {
    pub(super) fn additions(&self, json: &mut Json) {
        let (view, trace) = (self.view, self.view.trace);
        let process = &trace.process;
        json.field("version", env!("CARGO_PKG_VERSION"));
        json.field("hostname", &process.hostname);
        json.number("parent_pid", process.parent_pid);
        json.optional("rank", process.rank);
        json.optional("world_size", process.world_size);
        json.optional("run_id", process.run_id.as_ref());
        json.optional("wall_clock_offset", process.wall_clock_offset);
        json.optional("sdk_version", process.sdk_version);
        json.optional("hip_version", process.hip_version);
        json.key("scheduling_variables").object(|json| {
            for (name, value) in &process.scheduling_variables {
                json.escaped_key(name).value(value);
            }
        });
        json.field("verdict", &StoredVerdict::new(&trace.verdict));

        json.records("threads", &trace.threads, |json, thread| {
            json.number("thread_id", thread.tid);
            json.optional("name", thread.name.as_ref());
            json.flag("internal", thread.internal);
        });
        json.records("streams", &trace.streams, |json, stream| {
            json.handle("stream_id", stream.id.index());
            json.number("address", stream.handle);
            json.optional("name", stream.name.as_ref());
            json.optional("created", stream.created);
            json.optional("destroyed", stream.destroyed);
        });
        json.records("graphs", trace.graphs.iter(), |json, graph| {
            json.number("graph_exec_id", graph.exec_id);
            json.records("nodes", (0_u32..).zip(&graph.nodes), |json, (id, node)| {
                json.number("id", id);
                self.graph_node(json, node);
            });
            json.key("edges").array(|json| {
                for (parent, child) in &graph.edges {
                    json.value(&[parent.index(), child.index()]);
                }
            });
        });
        json.records("pending", &trace.pending, |json, event| {
            self.gpu_event(json, event);
        });
        json.records(
            "device_counters",
            &trace.counters.samples,
            |json, sample| {
                json.number("timestamp", sample.time);
                json.handle("agent_id", view.agent_handle(sample.agent));
                self.counter_values(json, &sample.values);
            },
        );
    }

    fn graph_node(&self, json: &mut Json, node: &GraphNode) {
        let (view, trace) = (self.view, self.view.trace);
        json.field("kind", kinds::node_kind(node.kind));
        json.flag("disabled", node.disabled);
        json.optional("container", node.container.map(Id::index));
        if node.agent.is_some() {
            json.handle("agent_id", view.agent_handle(node.agent));
        }
        json.optional("kernel", node.kernel.map(|name| trace.text(name)));
        if node.kind == NodeKind::Kernel {
            json.triple("blocks", node.blocks);
            json.triple("workgroup_size", node.workgroup);
        }
        if let Some(transfer) = &node.transfer {
            let object = json.key("transfer");
            object.object(|json| self.transfer(json, transfer));
        }
        self.labels(json, &node.labels);
        if let Some((function, arguments)) = &node.collective {
            json.key("rccl").object(|json| {
                json.field("function", trace.text(*function));
                self.collective(json, arguments);
            });
        }
    }
}
