//! The command line: one file for each subcommand.

mod backup;
mod chat;
mod check;
mod completions;
mod consent;
mod doctor;
mod export;
mod import;
mod knowledge;
mod language;
mod listeners;
mod logging;
#[cfg(all(target_env = "gnu", target_os = "linux", target_feature = "crt-static"))]
mod name_service;
mod plugin;
mod progress;
mod questions;
mod replay;
mod run;
mod screen;
mod setup;
mod setup_platform;
mod stop;
mod stored;
mod window;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, Subcommand};
use liao::Home;
use tracing::level_filters::LevelFilter;

/// Files, name look-ups and pictures share these threads, and each costs memory.
const BLOCKING_THREADS: usize = 8;

/// Puts a language model into QQ groups and private chats.
#[derive(Parser)]
#[command(name = "liao", version)]
struct Cli {
    /// The folder with liao.toml, the database, plugins and the workspace [default: liao in your data folder]
    #[arg(long, global = true, env = "LIAO_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the bot (the default)
    Run,
    /// Talk to the bot in this terminal, without QQ
    Chat,
    /// Check the settings
    Check(check::Args),
    /// Check each link from the settings to QQ, and name the fix
    Doctor(doctor::Args),
    /// Write the database, media and all other files of the home to one archive, also while the bot runs
    Backup(backup::BackupArgs),
    /// Bring back what `liao backup` wrote, to either kind of database
    Restore(backup::RestoreArgs),
    /// Print a chat's messages as JSON Lines, oldest first
    Export(export::Args),
    /// Show where the bot would have spoken in a group's past talk, and at what cost. It sends nothing
    Replay(replay::Args),
    /// Fill, list, search or empty the knowledge bases
    #[command(subcommand)]
    Knowledge(knowledge::Args),
    /// Install, update, remove, make or list plugins
    #[command(subcommand)]
    Plugin(plugin::Args),
    /// Bring over the settings, conversations and knowledge of an AstrBot or a MaiBot
    Import(import::Args),
    /// Print a script that completes liao's commands in a shell
    Completions(completions::Args),
}

impl Command {
    async fn run(self, home: Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run => run::run(home).await?,
            Self::Chat => return chat::run(home).await,
            Self::Check(args) => return check::run(&home, args),
            Self::Doctor(args) => return doctor::run(home, args).await,
            Self::Backup(args) => backup::backup(home, args).await?,
            Self::Restore(args) => backup::restore(home, args).await?,
            Self::Export(args) => export::run(home, args).await?,
            Self::Replay(args) => replay::run(home, args).await?,
            Self::Knowledge(args) => return knowledge::run(home, args).await,
            Self::Plugin(args) => plugin::run(&home, args).await?,
            Self::Import(args) => import::run(&home, args).await?,
            Self::Completions(args) => completions::run(args)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_os = "linux", target_feature = "crt-static"))]
    name_service::use_built_in();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => return language::print_usage(&usage),
    };
    start(cli).unwrap_or_else(|error| {
        let language = language::of_this_call();
        let error = language.translate(&format!("{error:#}"));
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(io::stderr(), "liao: {error}");
        window::keep_open(language);
        ExitCode::FAILURE
    })
}

fn start(cli: Cli) -> anyhow::Result<ExitCode> {
    let command = cli.command.unwrap_or(Command::Run);
    let home = cli.home.map_or_else(Home::standard, Home::at)?;
    let bot_log = match command {
        Command::Run => Some(logging::BotLog::start(&home)?),
        Command::Doctor(_) => logging::start(LevelFilter::OFF).map(|()| None)?,
        _ => logging::start(LevelFilter::WARN).map(|()| None)?,
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(BLOCKING_THREADS).build()?;
    let result = runtime.block_on(command.run(home));
    // A name look-up that hangs must not keep the process.
    runtime.shutdown_timeout(Duration::from_secs(1));
    if cfg!(windows)
        && bot_log.is_some()
        && let Err(error) = &result
    {
        // For the log's file: as a scheduled task, liao has no window.
        tracing::error!("{error:#}");
    }
    result
}
