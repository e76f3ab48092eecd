//! `liao import`.

use std::path::PathBuf;

use dialoguer::Input;
use liao::{
    Home,
    catalogue::{Language, Localize},
    config::FirstSettings,
    import::{Account, Destination, Left, Plan, Source, Why},
    store::Role,
};

use super::{
    consent::{self, show},
    language,
    progress::{self, Steps},
    setup,
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Bot {
    Astrbot,
    Maibot,
}

#[derive(clap::Args)]
pub struct Args {
    /// The bot that you have
    bot: Bot,
    /// Its folder, which holds data/. It is only read
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The bot's QQ number, which AstrBot does not store. With several connections, NAME=QQ for each
    #[arg(long, value_name = "QQ")]
    account: Vec<Account>,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short, conflicts_with = "dry_run")]
    yes: bool,
}

pub async fn run(home: &Home, args: Args) -> anyhow::Result<()> {
    let first = FirstSettings { listen_ip: setup::listen_ip()?, ..FirstSettings::default() };
    let role = if args.dry_run { Role::Visitor } else { Role::Server };
    let mut destination = Destination::open(home, first, role, progress::shown()).await?;
    let result = import(&mut destination, home, args).await;
    destination.close().await;
    result
}

async fn import(destination: &mut Destination, home: &Home, args: Args) -> anyhow::Result<()> {
    let language = language::of(home);
    let plan = plan(destination, &args, language).await?;
    let summary = plan.summary(language);
    let home = home.path().display();
    show(&match summary.is_empty() {
        true => language.pick("没有新的内容要导入。", "There is nothing new to import.").to_owned(),
        false => language.pick(format!("将导入到 {home}："), format!("This goes into {home}:")),
    })?;
    summary.iter().try_for_each(|line| show(&format!("  {line}")))?;
    show_left(&plan.left, language)?;
    if summary.is_empty() || args.dry_run {
        return Ok(());
    }
    consent::require(args.yes, language)?;
    show_left(&apply(destination, plan, language).await?, language)?;
    Ok(show(language.pick(
        "导入完成。运行 `liao`，再照它的提示让 NapCat 改连 liao。",
        "Imported. Run `liao`, and point NapCat at it as it says.",
    ))?)
}

/// Shows how far it is, until it is done.
async fn apply(destination: &mut Destination, plan: Plan, language: Language) -> anyhow::Result<Vec<Left>> {
    let steps = Steps::new();
    let written = |done: usize, total: usize| {
        let step = language.pick(format!("已导入 {done}/{total} 条消息"), format!("{done} of {total} messages"));
        steps.show(&step, done as u64, total as u64);
    };
    destination.apply(plan, written).await
}

/// Asks for the QQ numbers that turn out to be needed, if there is somebody to ask.
async fn plan(destination: &Destination, args: &Args, language: Language) -> anyhow::Result<Plan> {
    let source = match args.bot {
        Bot::Astrbot => Source::AstrBot,
        Bot::Maibot => Source::MaiBot,
    };
    let mut accounts = args.account.clone();
    let plan = destination.plan(source, args.folder.clone(), accounts.clone()).await?;
    let unknown: Vec<_> = plan.left.iter().filter(|left| matches!(left.why, Why::NoAccount(_))).collect();
    if unknown.is_empty() || args.yes || !consent::is_at_terminal() {
        return Ok(plan);
    }
    for Left { what: connection, .. } in unknown {
        let question = language.pick(
            format!("机器人在 {connection} 上的 QQ 号（留空则不导入它的对话）"),
            format!("The bot's QQ number on {connection} (or nothing, to leave its conversations)"),
        );
        let is_usable = |text: &String| if text.is_empty() { Ok(()) } else { text.parse::<Account>().map(drop) };
        let answer: String =
            Input::new().with_prompt(question).allow_empty(true).validate_with(is_usable).interact_text()?;
        accounts.extend(answer.parse().map(|account| Account { connection: Some(connection.clone()), ..account }));
    }
    destination.plan(source, args.folder.clone(), accounts).await
}

fn show_left(left: &[Left], language: Language) -> std::io::Result<()> {
    if !left.is_empty() {
        show(language.pick("没有导入的：", "Not imported:"))?;
    }
    left.iter().try_for_each(|left| show(&format!("  {}", left.localize(language))))
}
