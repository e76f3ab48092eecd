//! Shows how far an upgrade, a backup or a restore is.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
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
