//! Writes a [`Trace`] in the formats that other tools read. Every writer streams.

#[cfg(feature = "cli")]
mod background;
mod file;
mod json;
pub mod kinds;
pub mod names;
pub mod naming;
mod stats;
mod view;

#[cfg(feature = "cli")]
mod csv;
#[cfg(feature = "cli")]
mod job;
#[cfg(feature = "cli")]
mod kineto;
#[cfg(feature = "cli")]
mod parquet;
#[cfg(feature = "cli")]
mod perfetto;
#[cfg(feature = "cli")]
mod rocpd;
#[cfg(feature = "cli")]
mod summary;

use std::path::{Path, PathBuf};

#[cfg(feature = "cli")]
pub use {
    csv::{endings as csv_endings, needs_apostrophe},
    file::abandon_staged_files,
    job::{Exporter, Part, Place},
};

use crate::settings::{Output, Settings};
use crate::trace::Trace;
use view::View;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    fn at<E: Into<Cause>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self {
            path: path.to_owned(),
            cause: cause.into(),
        }
    }
}

/// What follows a process's prefix in the names of a format's files. Data sets are shared folders.
#[cfg(feature = "cli")]
pub fn endings(format: crate::settings::Format) -> Vec<String> {
    use crate::settings::Format;
    match format {
        Format::Json => vec![json::ENDING.into()],
        Format::Csv => csv::endings().collect(),
        Format::Pftrace => vec![perfetto::ENDING.into()],
        Format::Rocpd => vec![rocpd::ENDING.into()],
        Format::Kineto | Format::Parquet => Vec::new(),
    }
}

/// Writes the calling process's own `*_results.json` and returns its path, or nothing for a trace
/// below `--minimum-output-data`.
pub fn write_results(trace: &Trace, settings: &Settings) -> Result<Option<PathBuf>, Error> {
    if is_too_small(trace, &settings.output) {
        return Ok(None);
    }
    let location = settings.output_location();
    let mut prefix = location.folder.join(location.prefix);
    let staged = json::write(&View::new(trace, &settings.output), &prefix)?;
    let identity = naming::Identity::of(&trace.process);
    let claim = identity.claim(&prefix, &[json::ENDING]);
    if claim.is_none() {
        prefix = identity.own_prefix(&prefix, settings);
    }
    let path = naming::with_ending(&prefix, json::ENDING);
    staged.commit(&path)?;
    Ok(Some(path))
}

/// Measured as rocprofv3 does it, by the size of the SDK's records.
fn is_too_small(trace: &Trace, options: &Output) -> bool {
    let others = trace.allocations.len() + trace.scratch.len() + trace.kfd.len();
    let sizes = [
        (trace.gpu.len(), json::size::DISPATCH),
        (trace.host.len(), json::size::API),
        (others + trace.counters.samples.len(), json::size::OTHER),
    ];
    let bytes = sizes.map(|(count, size)| count as u64 * u64::from(size));
    bytes.iter().sum::<u64>() < options.minimum_bytes
}
