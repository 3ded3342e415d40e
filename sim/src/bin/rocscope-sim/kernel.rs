//! Kernels, registered as the code that hipcc generates would register them.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

use crate::runtime::*;

/// Registers one fat binary, and returns its kernels' host stubs.
pub fn register<const N: usize>(names: [&CStr; N]) -> [Ptr; N] {
    let (binary, none) = (__hipRegisterFatBinary(Ptr::NULL), Ptr::NULL);
    names.map(|name| {
        let stub = Ptr(std::ptr::from_mut(Box::leak(Box::new(0u8))).addr());
        __hipRegisterFunction(
            binary,
            stub,
            text(name),
            text(name),
            u32::MAX,
            none,
            none,
            none,
            none,
            none,
        );
        stub
    })
}

/// The host stub of the kernel with this symbol, which is registered on first use.
pub fn named(name: &CStr) -> Ptr {
    static STUBS: Mutex<BTreeMap<CString, Ptr>> = Mutex::new(BTreeMap::new());
    let mut stubs = STUBS.lock().unwrap();
    *stubs
        .entry(name.into())
        .or_insert_with(|| register([name])[0])
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub function: Ptr,
    pub grid: Dim3,
    pub block: Dim3,
    /// Appears as `arg0` in the packet log.
    pub tag: u64,
    /// 0 for the usual time.
    pub ns: u64,
}

impl Launch {
    /// They point into `self`.
    pub fn arguments(&self) -> KernelArguments {
        [&self.tag, &self.ns]
    }

    pub fn on(&self, stream: Stream) -> Status {
        hipLaunchKernel(
            self.function,
            self.grid,
            self.block,
            &self.arguments(),
            0,
            stream,
        )
    }

    pub fn as_node<T>(&self, call: impl FnOnce(&KernelNodeParams) -> T) -> T {
        call(&KernelNodeParams {
            function: self.function,
            grid: self.grid,
            block: self.block,
            arguments: &self.arguments(),
            shared_bytes: 0,
            extra: Ptr::NULL,
        })
    }

    pub fn add_to(&self, graph: Ptr, after: &[Ptr]) -> crate::Result<Ptr> {
        self.as_node(|params| {
            make(|node| hipGraphAddKernelNode(node, graph, list(after), after.len(), params))
        })
    }
}
