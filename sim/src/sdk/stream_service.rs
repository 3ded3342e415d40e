//! The HIP_STREAM service, which in SDK 1.0 aborts on a stream that it has not seen created.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::abi;
use super::calls::Call;
use super::contexts::Context;
use super::kinds::HIP_STREAM;
use super::span::{self, ENTER, EXIT, NONE, Payload, Span};
use crate::api::arguments::STREAM_TYPE;
use crate::api::tables::Function;
use crate::process::lock;
use crate::settings::newer_sdk;

const CREATE: i32 = 1;
const DESTROY: i32 = 2;
const SET: i32 = 3;

/// The last id given out, and each stream's.
static IDS: Mutex<(u64, BTreeMap<usize, u64>)> = Mutex::new((0, BTreeMap::new()));

fn creates(function: &Function) -> bool {
    function.name.starts_with("hipStreamCreate")
}

/// The position of a HIP function's stream parameter, if it has exactly one.
fn stream_parameter(function: &Function) -> Option<usize> {
    let is_stream = |&index: &usize| function.parameters[index].type_name == STREAM_TYPE;
    let mut found = (0..function.parameters.len()).filter(is_stream);
    found
        .next()
        .filter(|_| function.name.starts_with("hip") && found.next().is_none())
}

pub fn wraps(context: &Context, function: &Function) -> bool {
    context.wants_kind(&HIP_STREAM) && (creates(function) || stream_parameter(function).is_some())
}

fn register(stream: usize) -> u64 {
    let (last, ids) = &mut *lock(&IDS);
    *last += 1;
    ids.insert(stream, *last);
    *last
}

fn id_of(stream: usize) -> u64 {
    let known = lock(&IDS).1.get(&stream).copied();
    match known {
        Some(id) => id,
        None if stream == 0 => 0,
        None if newer_sdk() => register(stream),
        None => crate::fatal("SDK 1.0's HIP_STREAM service met a stream that it does not know"),
    }
}

fn payload(stream: usize, handle: u64) -> Payload {
    Payload::of(abi::rocprofiler_callback_tracing_hip_stream_data_t {
        size: 0,
        stream_id: abi::rocprofiler_stream_id_t { handle },
        stream_value: span::address(stream),
    })
}

pub fn around(call: &Call, body: &mut dyn FnMut() -> u64) -> u64 {
    let Some(mut span) = Span::among(&HIP_STREAM, |context| wraps(context, call.function)) else {
        return body();
    };
    let Some(stream) = stream_parameter(call.function).map(|index| call.word(index)) else {
        let status = body();
        span.notify(
            CREATE,
            NONE,
            &payload(call.created(), register(call.created())),
        );
        return status;
    };
    let payload = payload(stream, id_of(stream));
    if call.function.name == "hipStreamDestroy" {
        let status = body();
        span.notify(DESTROY, NONE, &payload);
        return status;
    }
    span.notify(SET, ENTER, &payload);
    let status = body();
    span.notify(SET, EXIT, &payload);
    status
}
