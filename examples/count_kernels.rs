//! A tool that counts each kernel's runs and time, by callback.
//!
//! ```sh
//! cargo build --release --no-default-features --example count_kernels
//! ROCP_TOOL_LIBRARIES=$PWD/target/release/examples/libcount_kernels.so ./app
//! ```

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::CStr;
use std::sync::Mutex;

use rocscope::backend::{
    CallbackKind, KernelDispatchOperation, KernelId, Phase, Registration, Setup, Tool,
    register_tool,
};

#[derive(Default)]
struct Kernel {
    name: String,
    runs: u64,
    nanoseconds: u64,
}

#[derive(Default)]
struct CountKernels {
    kernels: Mutex<BTreeMap<KernelId, Kernel>>,
}

impl CountKernels {
    fn update(&self, id: KernelId, change: impl FnOnce(&mut Kernel)) {
        change(self.kernels.lock().unwrap().entry(id).or_default());
    }
}

impl Tool for CountKernels {
    const NAME: &CStr = c"count_kernels";

    fn configure(_: &Registration) -> Option<Self> {
        Some(Self::default())
    }

    fn initialize(&'static self, setup: &Setup) -> Result<(), Box<dyn Error>> {
        let context = setup.create_context()?;

        setup.trace_callbacks(context, CallbackKind::CODE_OBJECT, None, |record, _| {
            if let (Phase::ENTER, Some(symbol)) = (record.phase(), record.kernel_symbol()) {
                let name = symbol.name.to_string_lossy().into_owned();
                self.update(symbol.kernel_id, |kernel| kernel.name = name);
            }
        })?;

        let completions = Some(&[KernelDispatchOperation::COMPLETE.0][..]);
        setup.trace_callbacks(
            context,
            CallbackKind::KERNEL_DISPATCH,
            completions,
            |record, _| {
                if let Some(dispatch) = record.kernel_dispatch() {
                    self.update(dispatch.kernel_id, |kernel| {
                        kernel.runs += 1;
                        kernel.nanoseconds += dispatch.end - dispatch.start;
                    });
                }
            },
        )?;

        Ok(context.start()?)
    }

    fn finalize(&'static self) {
        for kernel in self
            .kernels
            .lock()
            .unwrap()
            .values()
            .filter(|kernel| kernel.runs > 0)
        {
            eprintln!(
                "count_kernels: {} runs, {} ns, {}",
                kernel.runs, kernel.nanoseconds, kernel.name
            );
        }
    }
}

register_tool!(CountKernels);
