//! The log: on standard error, and on Windows also in files, since a window that closes takes its lines along.

use std::{
    env, fmt,
    io::{self, IsTerminal},
};

use anyhow::Context;
use jiff::ZonedDateTime;
use liao::Home;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{
    filter::Targets,
    fmt::{MakeWriter, format::Writer},
    layer::SubscriberExt,
};

/// The log of a command that soon ends.
pub fn start(level: LevelFilter) -> anyhow::Result<()> {
    install(level, io::stderr)
}

/// The log of a running bot.
pub struct BotLog {
    /// Writes the last lines to the console when it is dropped.
    #[cfg(windows)]
    _console: tracing_appender::non_blocking::WorkerGuard,
}

impl BotLog {
    #[cfg(not(windows))]
    pub fn start(_: &Home) -> anyhow::Result<Self> {
        start(LevelFilter::INFO).map(|()| Self {})
    }

    #[cfg(windows)]
    pub fn start(home: &Home) -> anyhow::Result<Self> {
        use tracing_appender::{non_blocking::NonBlockingBuilder, rolling};
        use tracing_subscriber::fmt::writer::MakeWriterExt;

        const DAYS_KEPT: usize = 7;
        const LINES_HELD: usize = 2000;
        let folder = home.path().join(liao::store::LOGS);
        let failed = || format!("cannot write {}", folder.display());
        std::fs::create_dir_all(&folder).with_context(failed)?;
        let files = rolling::Builder::new().rotation(rolling::Rotation::DAILY).max_log_files(DAYS_KEPT);
        let files = files.filename_prefix("liao").filename_suffix("log").build(&folder).with_context(failed)?;
        // A console takes no output while text in it is selected, which must not stop the bot.
        let (console, guard) = NonBlockingBuilder::default().buffered_lines_limit(LINES_HELD).finish(io::stderr());
        install(LevelFilter::INFO, files.and(console)).map(|()| Self { _console: guard })
    }
}

/// Logs liao's own lines from `level` up and its libraries' warnings, unless `LIAO_LOG` says otherwise.
fn install(level: LevelFilter, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) -> anyhow::Result<()> {
    let ours = |level| Targets::new().with_default(LevelFilter::WARN.min(level)).with_target("liao", level);
    let mut filter = match env::var("LIAO_LOG").ok().filter(|wanted| !wanted.is_empty()) {
        None => ours(level),
        Some(wanted) if wanted.contains('=') => wanted.parse().context("LIAO_LOG")?,
        // A bare level is not passed on to libraries, whose debug lines may quote a request.
        Some(wanted) => ours(wanted.parse().context("LIAO_LOG")?),
    };
    // rmcp's errors quote a server's address, which can hold a key. liao reports them without it.
    if filter.iter().all(|(target, _)| target != "rmcp") {
        filter = filter.with_target("rmcp", LevelFilter::OFF);
    }
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(cfg!(unix) && io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none())
        .with_target(false)
        .with_timer(local_time as fn(&mut Writer<'_>) -> fmt::Result)
        .log_internal_errors(false);
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(filter))?)
}

fn local_time(out: &mut Writer<'_>) -> fmt::Result {
    write!(out, "{}", ZonedDateTime::now().strftime("%F %T"))
}
