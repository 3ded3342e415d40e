//! Events, which also fork and join streams during capture.

use super::error::{Error, Result};
use super::graph::capture::Capture;
use super::handles::Handles;
use super::{Runtime, runtime, stream};
use crate::api::{Out, Ptr, Stream};
use crate::process::now;

#[derive(Clone, Default)]
struct Event {
    time: u64,
    capture: Option<Capture>,
}

pub struct Events(Handles<Event>);

impl Default for Events {
    fn default() -> Self {
        Self(Handles::new(0xe7))
    }
}

fn find(event: Ptr) -> Result<Event> {
    runtime()
        .events
        .0
        .get(event)
        .cloned()
        .ok_or(Error::InvalidHandle)
}

pub fn create(made: Out<Ptr>) -> Result {
    made.set(runtime().events.0.insert(Event::default()));
    Ok(())
}

pub fn create_with_flags(made: Out<Ptr>, _flags: u32) -> Result {
    create(made)
}

pub fn destroy(event: Ptr) -> Result {
    let removed = runtime().events.0.remove(event);
    removed.map(drop).ok_or(Error::InvalidHandle)
}

pub fn record(event: Ptr, stream: Stream) -> Result {
    stream::catch_up();
    let Runtime {
        events, streams, ..
    } = &mut *runtime();
    let state = streams.get(stream)?;
    *events.0.get_mut(event).ok_or(Error::InvalidHandle)? = Event {
        time: state.busy_until.max(now()),
        capture: state.capture.clone(),
    };
    Ok(())
}

pub fn make_stream_wait(stream: Stream, event: Ptr, _flags: u32) -> Result {
    let event = find(event)?;
    let streams = &mut runtime().streams;
    let state = streams.get(stream)?;
    match (event.capture, &mut state.capture) {
        (Some(recorded), Some(own)) => own.join(&recorded),
        (Some(recorded), own) => *own = Some(recorded),
        (None, _) => state.busy_until = state.busy_until.max(event.time),
    }
    Ok(())
}

pub fn query(event: Ptr) -> Result {
    let done = find(event)?.time <= now();
    done.then_some(()).ok_or(Error::NotReady)
}

pub fn synchronize(event: Ptr) -> Result {
    find(event).map(|event| stream::wait_until(event.time))
}

pub fn elapsed(milliseconds: Out<f32>, start: Ptr, stop: Ptr) -> Result {
    query(stop)?;
    let nanoseconds = find(stop)?.time.saturating_sub(find(start)?.time);
    milliseconds.set(nanoseconds as f32 / 1e6);
    Ok(())
}
