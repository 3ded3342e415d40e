//! Runs programs in a temporary folder, clear of the user's settings.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde_json::Value;
use tempfile::TempDir;

use super::{Results, library, rocscope, simulator};

/// The ways in which the library gets into an app.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Launcher,
    ToolLibraries,
    Preload,
}

impl Route {
    pub const ALL: [Route; 3] = [Route::Launcher, Route::ToolLibraries, Route::Preload];
}

pub struct Sandbox {
    folder: TempDir,
    cache: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            cache: TempDir::new().unwrap(),
        }
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// A command whose working folder is the sandbox.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root());
        command.env("XDG_CACHE_HOME", self.cache.path());
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let is_setting = |prefix: &&str| text.starts_with(prefix);
            if ["ROCP", "ROCSCOPE_", "SLURM_", "OMPI_"]
                .iter()
                .any(is_setting)
            {
                command.env_remove(&name);
            }
        }
        command
    }

    /// `rocscope ARGS`.
    pub fn rocscope(&self, args: &[&str]) -> Command {
        let mut command = self.command(rocscope());
        command.args(args);
        command
    }

    /// `rocscope-sim WORKLOAD`, untraced.
    pub fn simulate(&self, workload: &[&str]) -> Command {
        let mut command = self.command(simulator());
        command.args(workload);
        command
    }

    /// `rocscope run -d out -o trace FLAGS -- rocscope-sim WORKLOAD`.
    pub fn trace(&self, flags: &[&str], workload: &[&str]) -> Command {
        let mut command = self.rocscope(&["run", "-d", "out", "-o", "trace"]);
        command
            .args(flags)
            .arg("--")
            .arg(simulator())
            .args(workload);
        command
    }

    /// Traces `rocscope-sim WORKLOAD` into the same files as [`Self::trace`], by any route.
    pub fn trace_by(&self, route: Route, workload: &[&str]) -> Command {
        let variable = match route {
            Route::Launcher => return self.trace(&[], workload),
            Route::ToolLibraries => "ROCP_TOOL_LIBRARIES",
            Route::Preload => "LD_PRELOAD",
        };
        let mut command = self.simulate(workload);
        command
            .env(variable, library())
            .env("ROCPROF_OUTPUT_PATH", "out")
            .env("ROCPROF_OUTPUT_FILE_NAME", "trace");
        command
    }

    /// Every file in the sandbox, at any depth, whose name ends with `suffix`; sorted.
    pub fn files(&self, suffix: &str) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut folders = vec![self.root().to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let entry = entry.unwrap();
                if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                } else if entry.file_name().to_string_lossy().ends_with(suffix) {
                    found.push(entry.path());
                }
            }
        }
        found.sort();
        found
    }

    /// The sandbox's one `*_results.json`.
    pub fn results(&self) -> Results {
        match &self.files("_results.json")[..] {
            [path] => Results::read(path),
            _ => panic!("expected one results file among {:#?}", self.files("")),
        }
    }

    /// A file of one JSON value a line, such as the simulator's packet log.
    pub fn json_lines(&self, relative: &str) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.path(relative)).unwrap())
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Fails the test, showing the output, unless the status is 0.
    #[track_caller]
    pub fn success(self) -> Self {
        let Self {
            status,
            stdout,
            stderr,
        } = &self;
        assert!(status.success(), "{status}\n{stdout}\n{stderr}");
        self
    }
}

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("{command:?}: {error}"),
    };
    Outcome {
        status: output.status,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}
