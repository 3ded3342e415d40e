//! Graph nodes from end to end, on the simulator.

mod changes;
mod pairing;
mod random;
#[path = "../support/mod.rs"]
pub mod support;
mod view;

use support::{Sandbox, run};

/// Traces a simulator script on a stream of its own.
fn trace(script: &str, flags: &[&str], variables: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("script"), script).unwrap();
    let mut command = sandbox.trace(
        flags,
        &["script", "stream main; use main", "@script", "sync"],
    );
    command.env("ROCSCOPE_SIM_LOG", "packets.jsonl");
    run(command.envs(variables.iter().copied())).success();
    sandbox
}
