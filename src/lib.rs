//! rocscope traces HIP programs on AMD GPUs.
//!
//! The crate's public API is [`backend`], a safe wrapper around rocprofiler-sdk on which you can
//! write a tool of your own. Depend on it with `default-features = false`.

// The library build uses only part of the trace model; the full build checks for dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod backend;

#[cfg(feature = "tool")]
mod export;
#[cfg(feature = "tool")]
mod hip;
#[cfg(feature = "tool")]
mod record;
#[cfg(feature = "tool")]
mod settings;
#[cfg(feature = "tool")]
mod spool;
#[cfg(feature = "tool")]
mod tool;
#[cfg(feature = "tool")]
mod trace;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod import;
#[cfg(feature = "cli")]
mod report;

/// The `rocscope` command's entry point. Not part of the API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
