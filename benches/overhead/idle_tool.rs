//! A tool whose callbacks do nothing, to show what the SDK itself costs.
//!
//! `IDLE_TOOL` lists its services, apart by blanks: a callback kind, optionally with
//! `=OPERATION,…`; `requests` for the ids of copies; `paused` to leave them all stopped.

use std::env;
use std::error::Error;
use std::ffi::CStr;

use rocscope::backend::{CallbackKind, Registration, RequestKind, Setup, Tool};

struct Idle;

impl Tool for Idle {
    const NAME: &CStr = c"idle";

    fn configure(_: &Registration) -> Option<Self> {
        Some(Self)
    }

    fn initialize(&'static self, setup: &Setup) -> Result<(), Box<dyn Error>> {
        let context = setup.create_context()?;
        let mut paused = false;
        for service in env::var("IDLE_TOOL")?.split_whitespace() {
            match service.split_once('=').unwrap_or((service, "")) {
                ("paused", _) => paused = true,
                ("requests", _) => {
                    let kinds = [RequestKind::MEMORY_COPY];
                    setup.supply_correlation_ids(context, &kinds, |_| Some(0))?;
                }
                (kind, names) => {
                    let kind = CallbackKind::from_name(kind).ok_or("unknown kind")?;
                    let operations = names.split_terminator(',').map(|name| kind.operation(name));
                    let operations: Option<Vec<_>> = operations.collect();
                    let operations = operations.ok_or("unknown operation")?;
                    let chosen = (!operations.is_empty()).then_some(&operations[..]);
                    setup.trace_callbacks(context, kind, chosen, |_, _| {})?;
                }
            }
        }
        if !paused {
            context.start()?;
        }
        // The benchmark looks for this, so that a tool that failed to load is never timed.
        eprintln!("idle tool: ready");
        Ok(())
    }

    fn finalize(&'static self) {}
}

rocscope::backend::register_tool!(Idle);
