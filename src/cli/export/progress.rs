//! A progress bar, drawn only on a terminal and only once the work has taken a moment.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::import::Inputs;
use crate::settings::{Format, Settings};

const PATIENCE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Dropping it wipes the bar.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that draws ends when this sender is dropped.
    drawer: Option<(Sender<()>, thread::JoinHandle<()>)>,
}

impl Progress {
    /// The steps are the first reading, and then each format of each input.
    pub fn new(inputs: &Inputs, settings: &Settings) -> Self {
        let steps = inputs.sources.len() * settings.output.formats.len() + 1;
        let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden());
        let style = ProgressStyle::with_template("{spinner} rocscope: {msg:16} {bar:30} {elapsed}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_message("reading");

        let (stop, stopped) = crossbeam_channel::bounded::<()>(0);
        let drawn = bar.clone();
        let draw = move || {
            let goes_on = |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if goes_on(PATIENCE) {
                drawn.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on(TICK) {
                    drawn.tick();
                }
            }
        };
        let drawer = io::stderr()
            .is_terminal()
            .then(|| thread::Builder::new().spawn(draw));
        Self {
            bar,
            drawer: drawer.and_then(|spawned| Some((stop, spawned.ok()?))),
        }
    }

    pub fn begin(&self, format: Format) {
        self.bar
            .set_message(format!("writing {format:?}").to_lowercase());
        self.bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, drawer)) = self.drawer.take() {
            drop(stop);
            let _ = drawer.join();
        }
        self.bar.finish_and_clear();
    }
}
