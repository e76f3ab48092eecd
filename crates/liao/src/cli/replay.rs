//! `liao replay`.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use liao::{
    App, Home,
    catalogue::Language,
    config::{Config, trial_settings},
    ids::{AccountId, ChatId, ChatKey},
    replay::{FileLine, Listener, LogFile, Options, Report, Spoken, USUAL_DAYS},
    settings::Settings,
};
use serde_json::{Value, json};

use super::{language, progress, screen, stored};

#[derive(clap::Args)]
pub struct Args {
    /// A stored group, such as group-30001 or its number; or with --as, a file of JSON lines
    #[arg(value_name = "CHAT|FILE")]
    source: String,
    /// Read a file of {"id", "time", "user", "text", "at":[users]}, and take this user's lines as the bot's
    #[arg(long = "as", value_name = "USER", allow_hyphen_values = true)]
    bot: Option<String>,
    /// Try a setting of [chat], such as mode=companion or talkativeness.unprompted_per_hour=20
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, Value)>,
    /// Ask the judge's model, which costs tokens. Otherwise no model is called
    #[arg(long)]
    judge: bool,
    /// How many of a stored group's latest days to replay
    #[arg(long, default_value_t = USUAL_DAYS, value_parser = clap::value_parser!(u16).range(1..), conflicts_with = "bot")]
    days: u16,
    /// The most lines of a stored group to replay
    #[arg(long, default_value_t = 50_000, conflicts_with = "bot")]
    lines: usize,
    /// The bot account, such as 10001 or telegram:12345, if several have this chat
    #[arg(long, value_name = "ID", conflicts_with = "bot")]
    account: Option<AccountId>,
    /// Print JSON: the report of a stored group, or {"id", "for_bot", "decision"} for each line of a file
    #[arg(long)]
    json: bool,
}

/// A value is read as JSON, and a string may go without its quotes.
fn setting(written: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = written.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.trim().into())))
}

pub async fn run(home: Home, args: Args) -> anyhow::Result<()> {
    let config = Config::load(&home)?;
    let language = language::of(&home);
    let options = Options { set: args.set.iter().cloned().collect(), judge: args.judge, language: Some(language) };
    let file = Path::new(&args.source);
    let report = match &args.bot {
        Some(bot) if args.json => {
            ensure!(!args.judge, "--json prints only what is decided without a model; leave out --judge");
            let settings = trial_settings(&config, &home, &LogFile::CHAT.key, &options.set)?;
            return print_decisions(file, bot, &settings).or_else(screen::unless_unread);
        }
        Some(bot) => {
            let mut lines = Vec::new();
            read_file(file, bot, |line| {
                lines.push(line.message);
                Ok(())
            })?;
            with_bot(home, async |app| app.replays().lines(LogFile::CHAT, lines, &options).await).await?
        }
        None => {
            let chat = stored_chat(&home, &args).await?;
            with_bot(home, async |app| app.replays().stored(chat, args.days, args.lines, &options).await).await?
        }
    };
    let text = if args.json { serde_json::to_string(&report)? } else { in_words(&report, &config.settings, language) };
    writeln!(io::stdout(), "{text}").map_err(anyhow::Error::from).or_else(screen::unless_unread)
}

async fn stored_chat(home: &Home, args: &Args) -> anyhow::Result<ChatId> {
    let is_number = args.source.parse::<u64>().is_ok();
    let written = if is_number { format!("group-{}", args.source) } else { args.source.clone() };
    let key: ChatKey = written.parse().context("to replay a file, add --as USER")?;
    let database = stored::open(home).await?;
    let found = stored::find(&database, &key, args.account.as_ref()).await;
    database.store().close().await;
    found
}

/// The bot lends its plugins and its books, and connects to no platform.
async fn with_bot(home: Home, replay: impl AsyncFnOnce(&App) -> anyhow::Result<Report>) -> anyhow::Result<Report> {
    let app = App::builder(home).visitor().upgrade_progress(Some(progress::shown())).start().await?;
    let report = replay(&app).await;
    app.shutdown().await;
    report
}

fn read_file(path: &Path, bot: &str, mut take: impl FnMut(FileLine) -> io::Result<()>) -> anyhow::Result<()> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let mut log = LogFile::new(bot);
    for (number, line) in (1..).zip(BufReader::new(file).lines()) {
        let place = || format!("{}:{number}", path.display());
        let line = line.with_context(place)?;
        let json = line.trim_start_matches('\u{feff}').trim();
        if !json.is_empty() {
            take(log.read(json).with_context(place)?)?;
        }
    }
    if !log.has_met_bot() {
        let warning = format!("warning: `{bot}` neither writes nor is named in {}", path.display());
        writeln!(io::stderr(), "{}", language::of_this_call().translate(&warning))?;
    }
    Ok(())
}

fn print_decisions(path: &Path, bot: &str, settings: &Settings) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut listener = Listener::default();
    read_file(path, bot, |FileLine { id, mut message }| match listener.hear(&mut message, settings) {
        Some(heard) => writeln!(out, "{}", json!({ "id": id, "for_bot": heard.for_bot, "decision": heard.handling })),
        None => Ok(()),
    })?;
    Ok(out.flush()?)
}

fn in_words(report: &Report, settings: &Settings, language: Language) -> String {
    let Report { lines, days, answers, follow_ups, remarks, remarks_per_hour: hourly, judgings, guesses, .. } = report;
    let mut text = Vec::new();
    for moment in &report.moments {
        let time = settings.time_zone.to_datetime(moment.at).strftime("%m-%d %H:%M:%S");
        let kind = match moment.kind {
            Spoken::FollowUp => language.pick("接话", "follow-up"),
            Spoken::Remark => language.pick("插话", "remark"),
        };
        // A member's text must not steer the terminal.
        let said = format!("{}: {}  ← {}", moment.speaker, moment.text, moment.reason).replace(char::is_control, " ");
        text.push(format!("{time} [{kind}] {said}"));
    }
    text.push(language.pick(
        format!(
            "{days:.1} 天，{lines} 条消息：被叫到 {answers} 次，接话 {follow_ups} 次，插话 {remarks} 次\
            （有人聊天时每小时 {hourly:.1} 次），判断 {judgings} 次。"
        ),
        format!(
            "{lines} lines in {days:.1} days: addressed {answers} times, {follow_ups} follow-ups, {remarks} remarks \
            ({hourly:.1} for each hour with talk), {judgings} judgings."
        ),
    ));
    let tokens = report.tokens_per_day;
    let cost = match report.micros_per_day {
        0 => language.pick("给模型填上价格，就能看到费用", "give the models prices to see the cost").to_owned(),
        micros => format!("{} {:.4}", language.pick("费用", "costing"), micros as f64 / 1e6),
    };
    text.push(
        language
            .pick(format!("预计每天 {tokens} token，{cost}。"), format!("Estimated a day: {tokens} tokens; {cost}.")),
    );
    if *guesses > 0 {
        text.push(language.pick(
            format!("没有调用模型，其中 {guesses} 次判断是推测的；加上 --judge 会真的去问。"),
            format!("No model was called, so {guesses} verdicts are guesses; --judge asks the judge."),
        ));
    }
    text.join("\n")
}
