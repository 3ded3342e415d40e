//! Building a graph from what is put on streams.

use crate::api::{Out, Ptr, Stream};
use crate::hip::error::{Error, Result};
use crate::hip::work::Work;
use crate::hip::{Runtime, runtime};

#[derive(Clone)]
pub struct Capture {
    id: u64,
    graph: Ptr,
    /// The nodes that the next one depends on.
    tails: Vec<Ptr>,
}

impl Capture {
    pub fn join(&mut self, other: &Capture) {
        for tail in &other.tails {
            if !self.tails.contains(tail) {
                self.tails.push(*tail);
            }
        }
    }
}

pub fn begin(stream: Stream, _mode: i32) -> Result {
    if matches!(stream, Stream::NULL | Stream::LEGACY) {
        return Err(Error::StreamCaptureUnsupported);
    }
    let Runtime {
        graphs, streams, ..
    } = &mut *runtime();
    let state = streams.get(stream)?;
    if state.capture.is_some() {
        return Err(Error::IllegalState);
    }
    graphs.captures_begun += 1;
    state.capture = Some(Capture {
        id: graphs.captures_begun,
        graph: graphs.graphs.insert(Vec::new()),
        tails: Vec::new(),
    });
    Ok(())
}

pub(in crate::hip) fn append(stream: Stream, work: Work) -> Result {
    let Runtime {
        graphs, streams, ..
    } = &mut *runtime();
    let state = streams.get(stream)?;
    let capture = state.capture.as_mut().ok_or(Error::IllegalState)?;
    capture.tails = vec![graphs.add_node(capture.graph, &capture.tails, work, state.queue.gpu)?];
    Ok(())
}

pub fn end(stream: Stream, graph: Out<Ptr>) -> Result {
    let streams = &mut runtime().streams;
    let ended = streams
        .get(stream)?
        .capture
        .take()
        .ok_or(Error::IllegalState)?;
    for state in streams.all.values_mut() {
        state.capture.take_if(|capture| capture.id == ended.id);
    }
    graph.set(ended.graph);
    Ok(())
}

/// Reports whether the stream is capturing, and lets `report` add to that if it is.
fn inspect(stream: Stream, status: Out<i32>, report: impl FnMut(&Capture)) -> Result {
    if matches!(stream, Stream::NULL | Stream::LEGACY) {
        status.set(0);
        return Ok(());
    }
    let streams = &mut runtime().streams;
    let capture = streams.get(stream)?.capture.as_ref();
    status.set(capture.is_some().into());
    capture.into_iter().for_each(report);
    Ok(())
}

pub fn status(stream: Stream, status: Out<i32>) -> Result {
    inspect(stream, status, |_| {})
}

pub fn identify(stream: Stream, status: Out<i32>, id: Out<u64>) -> Result {
    inspect(stream, status, |capture| id.set(capture.id))
}

pub fn describe(
    stream: Stream,
    status: Out<i32>,
    id: Out<u64>,
    graph: Out<Ptr>,
    tails: Out<*const Ptr>,
    count: Out<usize>,
) -> Result {
    inspect(stream, status, |capture| {
        id.set(capture.id);
        graph.set(capture.graph);
        tails.set(capture.tails.as_ptr());
        count.set(capture.tails.len());
    })
}
