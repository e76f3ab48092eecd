//! `liao doctor`.

mod bot;
mod models;
mod platforms;
mod report;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use liao::{
    Home,
    catalogue::Language,
    config::Config,
    host::{Host, HostSettings, Worker},
    message::{CellPart, Figure, FigureSource},
    plugin::Configurable,
    plugins::system_tools::SystemTools,
    store::{Role, StoreError},
};
use serde_json::json;

use self::report::{Finding, Report, State};
use super::{language, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Call no model, and so spend nothing
    #[arg(long)]
    skip_models: bool,
}

pub async fn run(home: Home, args: Args) -> anyhow::Result<ExitCode> {
    let mut report = Report { findings: Vec::new(), json: args.json, language: language::of(&home) };
    match Config::load(&home) {
        Ok(config) => examine(&home, &config, &args, &mut report).await?,
        Err(problem) if home.settings_file().exists() => {
            report.add(Finding::fail("settings", problem, "correct liao.toml; `liao check` checks it again"))?;
        }
        Err(problem) => report.add(Finding::fail("settings", problem, "run `liao` once, or pass --home"))?,
    }
    let ok = report.findings.iter().all(|finding| finding.state != State::Fail);
    if args.json {
        writeln!(io::stdout(), "{}", json!({ "ok": ok, "checks": report.findings }))?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(home: &Home, config: &Config, args: &Args, report: &mut Report) -> anyhow::Result<()> {
    report.add(Finding::ok("settings", home.settings_file().display()))?;
    for warning in &config.warnings {
        report.add(Finding::warn("settings", warning, "correct liao.toml"))?;
    }
    report.add(store(home, config).await)?;
    let settings = HostSettings { worker: Worker::this_program(), ..config.host.clone() };
    let host = liao::host::host(&settings, home.path(), None)?;
    if !args.skip_models {
        models::examine(config, report).await?;
    }
    report.add(sandbox(config, &host))?;
    report.add(fonts(&host).await)?;
    bot::examine(config, &host, if args.json { Language::En } else { report.language })
        .await
        .into_iter()
        .try_for_each(|finding| report.add(finding))?;
    Ok(())
}

async fn store(home: &Home, config: &Config) -> Finding {
    let examined = async {
        let database =
            liao::store::open_with_progress(&config.store, home.path(), Role::Visitor, progress::shown()).await?;
        let verdict = database.examine().await;
        database.store().close().await;
        verdict
    };
    match examined.await {
        Ok(()) => Finding::ok("store", "all of the database can be read"),
        Err(error @ StoreError::Damaged(_)) => {
            let fix = "`liao backup` saves what can be read, and `liao restore` puts that back";
            Finding::fail("store", error, fix)
        }
        Err(error) => Finding::fail("store", error, "check `store.url`, the disk's free space and the database server"),
    }
}

async fn fonts(host: &Host) -> Finding {
    let words = String::from("汉字");
    let content = FigureSource::Table(vec![vec![vec![CellPart::Text(words.clone())]]]);
    if !host.figures.draw(&[Figure { words, content }]).await.is_empty() {
        return Finding::ok("fonts", "formulas and tables can be drawn");
    }
    Finding::warn(
        "fonts",
        "no Chinese font, so formulas and tables with Chinese are sent as text",
        "install one with `apt install fonts-noto-cjk`, `dnf install google-noto-sans-cjk-fonts` or \
         `apk add font-noto-cjk`",
    )
}

fn sandbox(config: &Config, host: &Host) -> Finding {
    let fix = "`bash` needs Linux with Landlock and seccomp; without them, external plugins are not confined either";
    match host.sandbox.shell_support() {
        Ok(()) => Finding::ok("sandbox", "the kernel can confine commands"),
        Err(why) if config.is_on(SystemTools::NAME) => Finding::fail("sandbox", why, fix),
        Err(why) => Finding::warn("sandbox", why, fix),
    }
}
