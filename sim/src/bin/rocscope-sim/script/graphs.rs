//! Commands for graphs and execs.

use super::gpu::{Transfer, mark_host_function};
use super::parse::{Command, Words, unknown};
use super::{Handled, Session, Thing};
use crate::runtime::*;
use crate::{Result, number};

impl Session {
    pub(super) fn graph_command(
        &mut self,
        name: &str,
        words: &mut Words,
        body: &[Command],
    ) -> Handled {
        match name {
            "graph" => self.define(
                Thing::Graph,
                words.word()?,
                make(|made| hipGraphCreate(made, 0))?,
            ),
            "node" => self.add_node(words.word()?, words.number()?, words)?,
            "edges" => {
                let graph = words.word()?;
                while let Some(edge) = words.optional() {
                    self.add_edge(graph, edge)?;
                }
            }
            "capture" => {
                let (name, stream) = (words.word()?, self.stream(words)?);
                check(hipStreamBeginCapture(stream, 0))?;
                self.run(body)?;
                self.define(
                    Thing::Graph,
                    name,
                    make(|made| hipStreamEndCapture(stream, made))?,
                );
            }
            "instantiate" => {
                let name = words.word()?;
                let graph = self.find(Thing::Graph, words.optional().unwrap_or(name))?;
                let exec = make(|made| hipGraphInstantiateWithFlags(made, graph, 0))?;
                self.define(Thing::Exec, name, exec);
            }
            "replay" => {
                let launch = if words.flag("spt") {
                    hipGraphLaunch_spt
                } else {
                    hipGraphLaunch
                };
                let (exec, stream) = (self.find(Thing::Exec, words.word()?)?, self.stream(words)?);
                (0..words.count()?).try_for_each(|_| check(launch(exec, stream)))?;
            }
            "enable" | "disable" | "set" => self.change_node(name, words)?,
            "update" => {
                let (exec, graph) = (words.word()?, words.word()?);
                let (exec, graph) = (
                    self.find(Thing::Exec, exec)?,
                    self.find(Thing::Graph, graph)?,
                );
                check(hipGraphExecUpdate(exec, graph, &mut Ptr::default(), &mut 0))?;
            }
            "destroy-exec" => check(hipGraphExecDestroy(self.find(Thing::Exec, words.word()?)?))?,
            "destroy-graph" => check(hipGraphDestroy(self.find(Thing::Graph, words.word()?)?))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn node(&self, graph: &str, id: u64) -> Result<Ptr> {
        self.find(Thing::Node, &format!("{graph} {id}"))
    }

    fn memset(&mut self, words: &mut Words) -> Result<MemsetParams> {
        let (destination, width) = (self.buffer("first")?, words.number()?);
        Ok(MemsetParams {
            destination,
            width,
            height: 1,
            element_size: 1,
            ..Default::default()
        })
    }

    fn add_node(&mut self, name: &str, id: u64, words: &mut Words) -> Result {
        let graph = self.find(Thing::Graph, name)?;
        let parents = words
            .option("after")
            .into_iter()
            .flat_map(|ids| ids.split(','));
        let parents: Vec<_> = parents
            .map(|id| self.node(name, number(id)?))
            .collect::<Result<_>>()?;
        let (after, count) = (list(&parents), parents.len());
        let node = match words.optional().unwrap_or("kernel") {
            "kernel" => self.kernel(words, id, false)?.add_to(graph, &parents),
            "module" => self.kernel(words, id, true)?.add_to(graph, &parents),
            "copy" => {
                let Transfer {
                    to,
                    from,
                    bytes,
                    kind,
                } = self.transfer(words)?;
                make(|made| {
                    hipGraphAddMemcpyNode1D(made, graph, after, count, to, from, bytes, kind)
                })
            }
            "memset" => {
                let params = self.memset(words)?;
                make(|made| hipGraphAddMemsetNode(made, graph, after, count, &params))
            }
            "host" => {
                let params = HostNodeParams {
                    function: mark_host_function,
                    data: Ptr::NULL,
                };
                make(|made| hipGraphAddHostNode(made, graph, after, count, &params))
            }
            "child" => {
                let child = self.find(Thing::Graph, words.word()?)?;
                make(|made| hipGraphAddChildGraphNode(made, graph, after, count, child))
            }
            "empty" => make(|made| hipGraphAddEmptyNode(made, graph, after, count)),
            other => Err(unknown(other)),
        }?;
        self.define(Thing::Node, &format!("{name} {id}"), node);
        Ok(())
    }

    /// Reads `FROM-TO`, and adds a kernel node for an id that is new.
    fn add_edge(&mut self, name: &str, edge: &str) -> Result {
        let (from, to) = edge.split_once('-').ok_or_else(|| unknown(edge))?;
        let (from, to) = (number(from)?, number(to)?);
        for id in [from, to] {
            if self.node(name, id).is_err() {
                self.add_node(name, id, &mut Words::new(""))?;
            }
        }
        let (from, to) = ([self.node(name, from)?], [self.node(name, to)?]);
        check(hipGraphAddDependencies(
            self.find(Thing::Graph, name)?,
            list(&from),
            list(&to),
            1,
        ))
    }

    fn change_node(&mut self, change: &str, words: &mut Words) -> Result {
        let exec = self.find(Thing::Exec, words.word()?)?;
        let (graph, id) = (words.word()?, words.number()?);
        let node = self.node(graph, id)?;
        if change != "set" {
            return check(hipGraphNodeSetEnabled(
                exec,
                node,
                (change == "enable").into(),
            ));
        }
        check(match words.optional().unwrap_or("kernel") {
            "kernel" => {
                let launch = self.kernel(words, id, false)?;
                launch.as_node(|params| hipGraphExecKernelNodeSetParams(exec, node, params))
            }
            "copy" => {
                let Transfer {
                    to,
                    from,
                    bytes,
                    kind,
                } = self.transfer(words)?;
                hipGraphExecMemcpyNodeSetParams1D(exec, node, to, from, bytes, kind)
            }
            "memset" => hipGraphExecMemsetNodeSetParams(exec, node, &self.memset(words)?),
            other => return Err(unknown(other)),
        })
    }
}
