//! The public wrapper, as someone who writes a tool on it meets it.

#[path = "../support/mod.rs"]
pub mod support;

mod surface;
mod tools;
