//! Shows how far long work is, such as an upgrade or a backup.

use std::{
    convert::Infallible,
    io::{self, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use liao::store::{Progress, Stage, progress_lines};
use parking_lot::Mutex;

/// A bar on a terminal, and elsewhere lines on standard error.
pub fn shown() -> Progress {
    // The work goes on even if nobody reads about it.
    bar().unwrap_or_else(|| progress_lines(|line| _ = writeln!(io::stderr(), "{line}")))
}

/// A bar, if standard error can show one. It appears with the first news, and goes when it is dropped.
pub fn bar() -> Option<Progress> {
    if ProgressDrawTarget::stderr().is_hidden() {
        return None;
    }
    let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let shown = Mutex::new(None);
    Some(Arc::new(move |stage, done, total| {
        if shown.lock().replace(stage) != Some(stage) {
            begin(&bar, stage, total);
        }
        bar.set_position(done);
    }))
}

fn begin(bar: &ProgressBar, stage: Stage, total: u64) {
    let template = if total == 0 { "{spinner} {msg}" } else { "{spinner} {msg} {wide_bar} {percent}%" };
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
    bar.update(|state| {
        state.set_pos(0);
        state.set_len(total);
    });
    bar.set_message(stage.to_string());
    bar.enable_steady_tick(Duration::from_millis(100));
}

/// Work in steps that have names: a bar on a terminal, and elsewhere a line every few seconds.
pub struct Steps {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Steps {
    const BETWEEN_LINES: Duration = Duration::from_secs(2);

    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:20} {percent:>3}% {wide_msg}");
        let bar = ProgressBar::new(1).with_finish(ProgressFinish::AndClear);
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    pub fn show(&self, step: &str, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        self.bar.set_message(step.to_owned());
        let mut last_line = self.last_line.lock();
        if self.bar.is_hidden() && last_line.elapsed() >= Self::BETWEEN_LINES {
            *last_line = Instant::now();
            self.warn(&format!("{}% {step}", done * 100 / total.max(1)));
        }
    }

    /// Shows a step of unknown length from its second second on.
    pub async fn tick(&self, step: &str) -> Infallible {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.show(step, 0, 1);
        }
    }

    /// Prints a line that stays.
    pub fn warn(&self, line: &str) {
        self.bar.suspend(|| _ = writeln!(io::stderr(), "{line}"));
    }
}
