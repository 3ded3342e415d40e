//! The flags that narrow a report or an export, and the reading of the inputs that they narrow.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::terminal;
use crate::import::{self, Inputs, Source};
use crate::settings::syntax::{self, Ranges};
use crate::trace::{Selection, Trace, Window};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Narrowing")]
pub struct SelectArgs {
    /// Only these ranks, such as 3 or 0,4-7
    #[arg(long, value_name = "RANKS", value_parser = |text: &str| syntax::ranges(text, 0))]
    rank: Option<Ranges>,
    /// Only what was called or launched in this ROCTx range or PyTorch annotation; * stands for
    /// any text
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    range: Option<String>,
    /// Only this time from the start of the trace, such as 2s:2.5s or 500ms:; a number without a
    /// unit is a timestamp
    #[arg(long, value_name = "FROM:TO")]
    window: Option<Window>,
}

impl SelectArgs {
    /// A window over several processes costs a first reading of them, to find when the job began.
    pub fn selection(&self, inputs: &Inputs) -> Result<Selection, import::Error> {
        let mut job_start = None;
        if inputs.sources.len() > 1 && self.window.is_some_and(Window::counts_from_start) {
            let processes = inputs.map(|_, trace| trace.process)?;
            let share_a_clock = processes.iter().all(|p| p.wall_clock_offset.is_some())
                || processes
                    .iter()
                    .all(|p| p.hostname == processes[0].hostname);
            let starts = processes.iter().map(|process| process.wall_start());
            job_start = starts.min().filter(|_| share_a_clock);
        }
        Ok(Selection {
            ranks: self.rank.clone(),
            range: self.range.clone(),
            window: self.window,
            job_start,
        })
    }

    /// Finds the traces among `paths`, and says on stderr what it leaves out.
    pub fn open(&self, paths: &[PathBuf]) -> Result<Selected> {
        let mut inputs = import::discover(paths)?;
        inputs.notes.iter().for_each(terminal::note);
        let selection = self.selection(&inputs)?;
        (inputs.sources).retain(|source| source.process().is_none_or(|p| selection.wants(p)));
        Ok(Selected { inputs, selection })
    }
}

pub struct Selected {
    pub inputs: Inputs,
    selection: Selection,
}

impl Selected {
    /// What `work` makes of each narrowed trace, in order.
    pub fn map<T: Send>(&self, work: impl Fn(Trace) -> T + Sync) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.for_each(work, |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// As [`Inputs::for_each`]. It is an error if the flags leave nothing.
    pub fn for_each<T: Send>(
        &self,
        work: impl Fn(Trace) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.for_each_source(|_, trace| work(trace), sink)
    }

    /// As [`for_each`](Self::for_each), for work that needs to know where a trace came from.
    pub fn for_each_source<T: Send>(
        &self,
        work: impl Fn(&Source, Trace) -> T + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let (mut has_rank, mut has_events) = (false, false);
        let narrow = |source: &Source, mut trace: Trace| {
            let is_wanted = self.selection.apply(&mut trace);
            is_wanted.then(|| {
                (
                    trace.host.len() + trace.gpu.len() + trace.pending.len(),
                    work(source, trace),
                )
            })
        };
        self.inputs.for_each(narrow, |result| {
            let Some((events, result)) = result else {
                return Ok(());
            };
            (has_rank, has_events) = (true, has_events || events > 0);
            sink(result)
        })?;
        let Selection {
            ranks,
            range,
            window,
            ..
        } = &self.selection;
        match (range, window) {
            _ if !has_rank && ranks.is_some() => bail!("--rank names no rank of this input"),
            _ if has_events => Ok(()),
            (Some(range), None) => {
                bail!("no range is named `{range}`; `rocscope report --view ranges` lists them")
            }
            (Some(range), Some(_)) => bail!("nothing in --window lies in a range named `{range}`"),
            (None, Some(_)) => bail!(
                "nothing lies in --window; a time with a unit, as in 1s:2s, counts from the start \
                 of the trace, and a bare number is a timestamp"
            ),
            (None, None) => Ok(()),
        }
    }
}
