//! The newer SDK's HIP_GRAPH callbacks.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rocprofiler_sdk_sys::hip_graph_data_t;

use super::calls::Call;
use super::contexts::Context;
use super::kinds::HIP_GRAPH;
use super::span::{Correlation, ENTER, EXIT, NONE, Payload, Span};
use crate::api::tables::Function;
use crate::process::lock;

const CREATE: i32 = 1;
const DESTROY: i32 = 2;
const LAUNCH: i32 = 3;

/// The last id given out, and each exec's.
static IDS: Mutex<(u64, BTreeMap<usize, u64>)> = Mutex::new((0, BTreeMap::new()));

fn operation(function: &Function) -> Option<i32> {
    match function.name {
        "hipGraphInstantiate" | "hipGraphInstantiateWithFlags" => Some(CREATE),
        "hipGraphExecDestroy" => Some(DESTROY),
        "hipGraphLaunch" | "hipGraphLaunch_spt" => Some(LAUNCH),
        _ => None,
    }
}

pub fn wraps(context: &Context, function: &Function) -> bool {
    context.wants_kind(&HIP_GRAPH) && operation(function).is_some()
}

fn payload(exec: usize, graph_exec_id: u64) -> Payload {
    Payload::of(hip_graph_data_t {
        size: 0,
        graph_exec_id,
        graph_exec_value: exec as u64,
    })
}

fn create(span: &mut Span, exec: usize) -> u64 {
    let id = {
        let (last, ids) = &mut *lock(&IDS);
        *last += 1;
        ids.insert(exec, *last);
        *last
    };
    span.notify(CREATE, NONE, &payload(exec, id));
    id
}

fn destroy(span: &mut Span, exec: usize) {
    let id = lock(&IDS).1.remove(&exec).unwrap_or(0);
    span.notify(DESTROY, NONE, &payload(exec, id));
}

/// An exec that the service does not know is made up, and dropped again if its launch fails.
fn launch(span: &mut Span, exec: usize, body: &mut dyn FnMut() -> u64) -> u64 {
    let known = lock(&IDS).1.get(&exec).copied();
    let payload = payload(exec, known.unwrap_or_else(|| create(span, exec)));
    span.correlation = Correlation::current_or_fresh();
    span.notify(LAUNCH, ENTER, &payload);
    let status = span.correlation.enclose(body);
    span.notify(LAUNCH, EXIT, &payload);
    if status != 0 && known.is_none() {
        destroy(span, exec);
    }
    status
}

pub fn around(call: &Call, body: &mut dyn FnMut() -> u64) -> u64 {
    let Some(mut span) = Span::among(&HIP_GRAPH, |context| wraps(context, call.function)) else {
        return body();
    };
    let operation = operation(call.function);
    if operation == Some(LAUNCH) {
        return launch(&mut span, call.word(0), body);
    }
    let status = body();
    if status == 0 && operation == Some(CREATE) {
        create(&mut span, call.created());
    } else if status == 0 {
        destroy(&mut span, call.word(0));
    }
    status
}
