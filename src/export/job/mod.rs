//! Exports a list of inputs. Each process is written to hidden files as it is loaded, and those
//! get their names at the end, when it is known which processes share one.

mod clock;
mod data_sets;
mod publish;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use super::file::{Output, Sink, Staged};
use super::naming::{Identity, with_ending};
use super::{Error, View, csv, is_too_small, json, kineto, parquet, perfetto, rocpd, summary};
use crate::import::{Inputs, Source};
use crate::settings::{Format, Settings, SummaryOutput};
use crate::trace::{Process, Trace};
use clock::Clock;

/// Where a process's files go.
#[derive(Clone, Debug)]
pub struct Place {
    /// `DIR/NAME`, with its placeholders expanded.
    pub prefix: PathBuf,
    /// What comes before `kineto` and `parquet` in the paths of those folders.
    pub data_sets: PathBuf,
    /// Whether ranks that are exported elsewhere have the same prefix.
    pub has_peers: bool,
}

pub struct Job<'a> {
    pub settings: &'a Settings,
    /// Whether the processes have only now ended. What was written under their names while they
    /// ran is then another launcher's, and not an earlier export of theirs.
    pub just_recorded: bool,
    pub place: &'a (dyn Fn(&Source, &Process) -> Place + Sync),
    /// Narrows a trace, or returns false to leave it out.
    pub select: &'a (dyn Fn(&mut Trace) -> bool + Sync),
    /// Told of each format as it is begun for a process.
    pub progress: &'a (dyn Fn(Format) + Sync),
}

pub struct Exported<T> {
    /// Files, and the folders of data sets.
    pub files: Vec<PathBuf>,
    pub inspected: Vec<T>,
    /// The summary tables that go to a standard stream.
    pub tables: String,
    /// Processes below `--minimum-output-data`.
    pub too_small: usize,
}

/// One process's files.
struct Part {
    identity: Identity,
    place: Place,
    /// Its rank in data sets.
    rank: u32,
    /// Its own files, by what follows the prefix.
    own: Vec<(String, Staged)>,
    /// Its share of the Perfetto file.
    timeline: Option<Staged>,
    kineto: Option<Staged>,
    parquet: Vec<(&'static str, Staged)>,
    tables: String,
}

/// What the processes of a job agree on.
struct Common {
    clock: Clock,
    timelines: perfetto::Registry,
}

impl Job<'_> {
    /// If one process fails, those before it are still given their files.
    pub fn run<T: Send>(
        &self,
        inputs: &Inputs,
        inspect: impl Fn(&Trace) -> T + Sync,
    ) -> anyhow::Result<Exported<T>> {
        let sources = &inputs.sources;
        let common = Common {
            clock: Clock::new(sources),
            timelines: perfetto::Registry::default(),
        };
        // A process with no rank is numbered by its source's place, and then within its source.
        let numbers: Vec<_> = (0..sources.len() as u32).map(AtomicU32::new).collect();
        let export = |source: &Source, mut trace: Trace| {
            let index = sources.element_offset(source).unwrap_or(0);
            let number = numbers[index].fetch_add(sources.len() as u32, Ordering::Relaxed);
            (self.select)(&mut trace).then(|| {
                let place = (self.place)(source, &trace.process);
                let rank = trace.process.rank.unwrap_or(number);
                let is_wanted = !is_too_small(&trace, &self.settings.output);
                let part = is_wanted.then(|| self.write(&trace, place, rank, &common));
                (inspect(&trace), part.transpose())
            })
        };

        let (mut parts, mut inspected) = (Vec::new(), Vec::new());
        let written = inputs.for_each(export, |result| -> anyhow::Result<()> {
            if let Some((inspection, part)) = result {
                inspected.push(inspection);
                parts.extend(part?);
            }
            Ok(())
        });
        let too_small = inspected.len() - parts.len();
        let tables = parts.iter().map(|part| part.tables.as_str()).collect();
        let files = publish::publish(self, inputs, parts);
        written?;
        Ok(Exported {
            files: files?,
            inspected,
            tables,
            too_small,
        })
    }

    fn write(
        &self,
        trace: &Trace,
        place: Place,
        rank: u32,
        common: &Common,
    ) -> Result<Part, Error> {
        let options = &self.settings.output;
        let view = View::new(trace, options);
        let shift = common.clock.shift(&trace.process);
        let mut part = Part {
            identity: Identity::of(&trace.process),
            place,
            rank,
            own: Vec::new(),
            timeline: None,
            kineto: None,
            parquet: Vec::new(),
            tables: String::new(),
        };
        let (
            Place {
                prefix, data_sets, ..
            },
            own,
        ) = (&part.place, &mut part.own);
        for &format in &options.formats {
            (self.progress)(format);
            match format {
                Format::Json => own.push((json::ENDING.into(), json::write(&view, prefix)?)),
                Format::Csv => own.extend(csv::write(&view, prefix)?),
                Format::Rocpd => own.push((rocpd::ENDING.into(), rocpd::write(&view, prefix)?)),
                Format::Pftrace => {
                    part.timeline = Some(perfetto::write(&view, prefix, shift, &common.timelines)?);
                }
                Format::Kineto => {
                    let folder = with_ending(data_sets, kineto::FOLDER);
                    part.kineto = Some(kineto::write(&view, folder, rank, shift)?);
                }
                Format::Parquet => {
                    part.parquet = parquet::write(&view, &with_ending(data_sets, parquet::FOLDER))?;
                }
            }
        }
        if options.write_config {
            let file = json::config::write(self.settings, self.just_recorded, prefix)?;
            own.push((json::config::ENDING.into(), file));
        }
        if options.summary.is_wanted() {
            part.tables = summary::tables(&view);
            if let SummaryOutput::File(name) = &options.summary.output {
                let ending = format!("_{}.txt", name.strip_suffix(".txt").unwrap_or(name));
                let mut out = Output::create(with_ending(prefix, &ending))?;
                out.bytes(std::mem::take(&mut part.tables).as_bytes());
                own.push((ending, out.finish()?));
            }
        }
        Ok(part)
    }
}
