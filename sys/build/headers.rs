//! Where the installed SDK's headers are.

use std::env;
use std::path::PathBuf;

pub const ROCM_PATH: &str = "ROCM_PATH";

/// HIP's headers, which the SDK's include, refuse to compile without it.
pub const PLATFORM: &str = "-D__HIP_PLATFORM_AMD__";

/// The include folder under `ROCM_PATH`, else `/opt/rocm`, if it holds the SDK's headers.
pub fn installed() -> Option<PathBuf> {
    let root = env::var_os(ROCM_PATH).filter(|root| !root.is_empty());
    let include = PathBuf::from(root.unwrap_or_else(|| "/opt/rocm".into())).join("include");
    let found = include.join("rocprofiler-sdk/rocprofiler.h").is_file();
    found.then_some(include)
}
