//! The simulated runtimes' functions. The library is loaded locally, as Python loads ROCm, so a
//! tool cannot find it through the global scope.
#![allow(non_snake_case, clippy::too_many_arguments)]
#![expect(
    dead_code,
    reason = "the declarations include the queries that only tools make"
)]

#[path = "../../api/types.rs"]
mod types;

use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use crate::{Error, Result};
pub use types::*;

const LIBRARY_NAME: &str = "librocscope_sim.so";

type In<'a, T> = &'a T;
type Out<'a, T> = &'a mut T;
type Text<'a> = List<'a, c_char>;
type StaticText = *const c_char;
/// The program asks for two communicators at a time.
type OutList<'a, T> = &'a mut [T; 2];

#[repr(transparent)]
pub struct List<'a, T>(*const T, PhantomData<&'a T>);

pub fn list<T>(values: &[T]) -> List<'_, T> {
    List(values.as_ptr(), PhantomData)
}

pub fn text(value: &CStr) -> Text<'_> {
    List(value.as_ptr(), PhantomData)
}

static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    let path = std::env::current_exe()
        .unwrap_or_default()
        .with_file_name(LIBRARY_NAME);
    let name = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: the library was built with this program.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    if library.is_null() {
        eprintln!(
            "rocscope-sim: cannot load {}; `cargo build` makes it",
            path.display()
        );
        std::process::exit(1);
    }
    library.expose_provenance()
});

fn find(name: &str) -> *mut c_void {
    let terminated = CString::new(name).unwrap_or_default();
    // SAFETY: the handle came from `dlopen`.
    let function = unsafe { libc::dlsym(*LIBRARY as *mut c_void, terminated.as_ptr()) };
    assert!(
        !function.is_null(),
        "{LIBRARY_NAME} is out of date: it has no {name}"
    );
    function
}

macro_rules! api {
    ($table:ident, $list:ident: $(
        $id:literal $name:ident($($argument:ident: $type:ty),*) -> $returned:ty = $body:path;
    )*) => {$(
        #[inline]
        pub fn $name($($argument: $type),*) -> $returned {
            type Signature = extern "C" fn($($type),*) -> $returned;
            static FUNCTION: LazyLock<Signature> = LazyLock::new(|| {
                // SAFETY: the library defines the function from this same declaration.
                unsafe { std::mem::transmute::<*mut c_void, Signature>(find(stringify!($name))) }
            });
            FUNCTION($($argument),*)
        }
    )*};
}

include!("../../api/hip.rs");
include!("../../api/libraries.rs");

/// Turns a HIP status into a result.
pub fn check(status: Status) -> Result {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: HIP's error names are static strings.
    let name = unsafe { CStr::from_ptr(hipGetErrorName(status)) };
    Err(Error::Failed(name.to_string_lossy().into()))
}

/// Calls a HIP function that makes something, and returns that.
pub fn make<T: Default>(call: impl FnOnce(&mut T) -> Status) -> Result<T> {
    let mut made = T::default();
    check(call(&mut made)).map(|()| made)
}
