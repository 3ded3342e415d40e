//! Fat binaries and modules, whose code objects load on each GPU when it first needs them.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Mutex;

use super::error::{Error, Result};
use super::handles::Handles;
use super::{device, runtime};
use crate::api::{Out, Ptr, Stream, Text};
use crate::gpu::Symbol;
use crate::process::{PerProcess, lock};
use crate::sdk::code_objects::{self, CodeObject};
use crate::sdk::names::intern;

/// One of HIP's own kernels, which stands in for its host stub.
#[derive(Clone, Copy)]
pub struct BuiltIn(Ptr, &'static CStr);

pub const COPY: BuiltIn = BuiltIn(Ptr(1), c"__amd_rocclr_copyBuffer");
pub const FILL: BuiltIn = BuiltIn(Ptr(2), c"__amd_rocclr_fillBufferAligned");

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Runtime,
    FatBinary,
    Module,
}

struct Binary {
    origin: Origin,
    functions: Vec<(Ptr, &'static CStr)>,
    loaded: Vec<&'static CodeObject>,
}

pub struct Code {
    binaries: Handles<Binary>,
    /// The binary and name of each host stub and module function.
    functions: BTreeMap<Ptr, (Ptr, &'static CStr)>,
    symbols: BTreeMap<(Ptr, usize), &'static Symbol>,
    last_fat_binary: Ptr,
}

impl Default for Code {
    fn default() -> Self {
        let mut code = Self {
            binaries: Handles::new(0xb1),
            functions: BTreeMap::new(),
            symbols: BTreeMap::new(),
            last_fat_binary: Ptr::NULL,
        };
        let own = code.add_binary(Origin::Runtime);
        for BuiltIn(stub, name) in [COPY, FILL] {
            code.add_function(own, stub, name);
        }
        code
    }
}

impl Code {
    fn add_binary(&mut self, origin: Origin) -> Ptr {
        self.binaries.insert(Binary {
            origin,
            functions: Vec::new(),
            loaded: Vec::new(),
        })
    }

    fn add_function(&mut self, binary: Ptr, function: Ptr, name: &'static CStr) {
        if let Some(found) = self.binaries.get_mut(binary) {
            found.functions.push((function, name));
            self.functions.insert(function, (binary, name));
        }
    }

    fn name(&self, function: Ptr, origin: Origin) -> Option<&'static CStr> {
        let &(binary, name) = self.functions.get(&function)?;
        (self.binaries.get(binary)?.origin == origin).then_some(name)
    }
}

/// The symbol of a host stub or module function on a GPU. Loads its code object if need be.
pub fn resolve(function: Ptr, gpu: usize) -> Result<&'static Symbol> {
    /// Keeps other threads from using a kernel before tools have heard of it.
    static LOADING: PerProcess<Mutex<()>> = PerProcess::new();

    let loaded = || runtime().code.symbols.get(&(function, gpu)).copied();
    if let Some(symbol) = loaded() {
        return Ok(symbol);
    }
    let _loading = lock(LOADING.get());
    if loaded().is_none() {
        load(function, gpu).ok_or(Error::InvalidDeviceFunction)?;
    }
    loaded().ok_or(Error::InvalidDeviceFunction)
}

fn load(function: Ptr, gpu: usize) -> Option<()> {
    let (handle, functions, is_last) = {
        let code = &runtime().code;
        let &(handle, _) = code.functions.get(&function)?;
        let functions = code.binaries.get(handle)?.functions.clone();
        (handle, functions, handle == code.last_fat_binary)
    };
    let object = code_objects::load(gpu, &functions, is_last);
    let code = &mut runtime().code;
    code.binaries.get_mut(handle)?.loaded.push(object);
    for ((function, _), symbol) in functions.into_iter().zip(&object.symbols) {
        code.symbols.insert((function, gpu), symbol);
    }
    Some(())
}

pub fn built_in(kernel: BuiltIn, gpu: usize) -> &'static Symbol {
    resolve(kernel.0, gpu).expect("HIP's own kernels are always there")
}

pub fn register_binary(_data: Ptr) -> Ptr {
    let code = &mut runtime().code;
    code.last_fat_binary = code.add_binary(Origin::FatBinary);
    code.last_fat_binary
}

pub fn add_function(binary: Ptr, stub: Ptr, name: &CStr) {
    runtime()
        .code
        .add_function(binary, stub, intern(name.to_bytes()));
}

pub fn register_function(
    binary: Ptr,
    stub: Ptr,
    name: Text,
    _: Text,
    _: u32,
    _: Ptr,
    _: Ptr,
    _: Ptr,
    _: Ptr,
    _: Ptr,
) {
    add_function(binary, stub, name.get().unwrap_or_default());
}

/// A module's function has the address after the module's own.
fn function_of(module: Ptr) -> Ptr {
    Ptr(module.0 + 8)
}

/// No file is read: `NAME.hsaco` holds the one kernel `NAME`.
pub fn load_module(made: Out<Ptr>, path: Text) -> Result {
    super::start_hsa();
    let path = path.get().ok_or(Error::InvalidValue)?.to_bytes();
    let name = intern(path.strip_suffix(b".hsaco").unwrap_or(path));
    let module = {
        let code = &mut runtime().code;
        let module = code.add_binary(Origin::Module);
        code.add_function(module, function_of(module), name);
        module
    };
    resolve(function_of(module), device::current_gpu())?;
    made.set(module);
    Ok(())
}

pub fn module_function(found: Out<Ptr>, module: Ptr, name: Text) -> Result {
    let held = runtime().code.name(function_of(module), Origin::Module);
    if held.is_none() || held != name.get() {
        return Err(Error::NotFound);
    }
    found.set(function_of(module));
    Ok(())
}

pub fn unload_module(module: Ptr) -> Result {
    let binary = {
        let code = &mut runtime().code;
        code.functions
            .remove(&function_of(module))
            .ok_or(Error::InvalidHandle)?;
        code.symbols
            .retain(|&(function, _), _| function != function_of(module));
        code.binaries.remove(module).ok_or(Error::InvalidHandle)?
    };
    binary.loaded.into_iter().for_each(code_objects::unload);
    Ok(())
}

pub fn name_of_stub(stub: Ptr, _stream: Stream) -> Text {
    let name = runtime().code.name(stub, Origin::FatBinary);
    name.map(Text::from).unwrap_or_default()
}

pub fn name_of_function(function: Ptr) -> Text {
    match runtime().code.name(function, Origin::Module) {
        Some(name) => name.into(),
        None if function == Ptr::NULL => Text::default(),
        None => crate::fatal("hipKernelNameRef crashes on anything but a module's function"),
    }
}
