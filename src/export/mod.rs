//! Writes a [`Trace`] in the formats that other tools read. Every writer streams.

mod file;
mod json;
mod kinds;
mod names;
mod naming;
mod options;
mod stats;
mod view;

use std::io;
use std::path::{Path, PathBuf};

pub use options::*;

use crate::trace::Trace;
use view::View;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self {
            path: path.to_owned(),
            cause,
        }
    }
}

/// Writes `PREFIX_results.json` for a process that has just ended, and returns its path. The name
/// gets the pid if `several` processes share the prefix, or turn out to.
pub fn write_results(
    trace: &Trace,
    prefix: &Path,
    several: bool,
    options: &Options,
) -> Result<PathBuf, Error> {
    let staged = json::write(&View::new(trace, options), prefix)?;
    let identity = naming::Identity::of(&trace.process);
    let shared = several || identity.has_peers;
    let claim = (!shared).then(|| identity.claim(prefix, &[json::ENDING]));
    let path = match claim {
        Some(Some(_)) => naming::with_ending(prefix, json::ENDING),
        _ => naming::with_ending(&identity.own_prefix(prefix), json::ENDING),
    };
    staged.commit(&path)?;
    Ok(path)
}
