//! `liao check`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use liao::{Home, config::Config};
use serde_json::json;

use super::language;

#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: &Home, args: Args) -> anyhow::Result<ExitCode> {
    let (error, warnings) = match Config::load(home) {
        Ok(config) => (None, config.warnings),
        Err(problem) => (Some(problem), Vec::new()),
    };
    let language = language::of(home);
    if args.json {
        writeln!(io::stdout(), "{}", json!({ "ok": error.is_none(), "error": error, "warnings": warnings }))?;
    } else if let Some(error) = &error {
        writeln!(io::stderr(), "{}", language.translate(&format!("error: {error}")))?;
    } else {
        for warning in warnings {
            writeln!(io::stderr(), "{}", language.translate(&format!("warning: {warning}")))?;
        }
        writeln!(io::stdout(), "{}", language.translate(&format!("{} is valid", home.settings_file().display())))?;
    }
    Ok(if error.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
