//! The functions that list and name kinds and operations.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use super::kinds::Service;
use super::{Status, abi, status};
use crate::api::{Out, Ptr, Text};
use crate::process::{PerProcess, lock};

type VisitKind = extern "C" fn(u32, Ptr) -> i32;
type VisitOperation = extern "C" fn(u32, i32, Ptr) -> i32;

const NO_KIND: Status = abi::ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND;

/// A copy of `text` that lasts as long as the process.
pub fn intern(text: &[u8]) -> &'static CStr {
    static INTERNED: PerProcess<Mutex<BTreeMap<Vec<u8>, &'static CStr>>> = PerProcess::new();
    let leak = || &*Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str());
    lock(INTERNED.get()).entry(text.into()).or_insert_with(leak)
}

fn answer(text: &str, name: Out<Text>, length: Out<u64>) {
    name.set(intern(text.as_bytes()).into());
    length.set(text.len() as u64);
}

macro_rules! export {
    ($service:expr, $kinds:ident, $operations:ident, $kind_name:ident, $operation_name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $kinds(visit: VisitKind, data: Ptr) -> Status {
            (0..).find(|&kind| $service.kind(kind).is_none() || visit(kind, data) != 0);
            super::SUCCESS
        }

        #[unsafe(no_mangle)]
        extern "C" fn $operations(kind: u32, visit: VisitOperation, data: Ptr) -> Status {
            status(|| {
                let count = $service.kind(kind).ok_or(NO_KIND)?.operation_count() as i32;
                (0..count).find(|&operation| visit(kind, operation, data) != 0);
                Ok(())
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $kind_name(kind: u32, name: Out<Text>, length: Out<u64>) -> Status {
            status(|| {
                answer($service.kind(kind).ok_or(NO_KIND)?.name, name, length);
                Ok(())
            })
        }

        #[unsafe(no_mangle)]
        extern "C" fn $operation_name(
            kind: u32,
            operation: i32,
            name: Out<Text>,
            length: Out<u64>,
        ) -> Status {
            status(|| {
                let text = $service
                    .kind(kind)
                    .ok_or(NO_KIND)?
                    .operation_name(operation);
                let text = text.ok_or(abi::ROCPROFILER_STATUS_ERROR_OPERATION_NOT_FOUND)?;
                answer(&text, name, length);
                Ok(())
            })
        }
    };
}

export!(
    Service::Callback,
    rocprofiler_iterate_callback_tracing_kinds,
    rocprofiler_iterate_callback_tracing_kind_operations,
    rocprofiler_query_callback_tracing_kind_name,
    rocprofiler_query_callback_tracing_kind_operation_name
);
export!(
    Service::Buffer,
    rocprofiler_iterate_buffer_tracing_kinds,
    rocprofiler_iterate_buffer_tracing_kind_operations,
    rocprofiler_query_buffer_tracing_kind_name,
    rocprofiler_query_buffer_tracing_kind_operation_name
);

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_external_correlation_id_request_kind_name(
    kind: u32,
    name: Out<Text>,
    length: Out<u64>,
) -> Status {
    status(|| {
        answer(
            Service::Request.kind(kind).ok_or(NO_KIND)?.name,
            name,
            length,
        );
        Ok(())
    })
}
