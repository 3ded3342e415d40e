//! The command line. Each subcommand has a module with its `Args` and a `run` function.

mod library;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Traces HIP programs on AMD GPUs, and explains the traces.
#[derive(Parser)]
#[command(name = "rocscope", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the path of librocscope.so, for injecting it by hand
    LibPath,
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return terminal::usage_error(&error),
    };
    let outcome = match cli.command {
        Command::LibPath => library::print_path(),
    };
    outcome.unwrap_or_else(|error| terminal::failure(&error))
}
