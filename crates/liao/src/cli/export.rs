//! `liao export`.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{bail, ensure};
use liao::{
    Home, config,
    ids::{AccountId, ChatId, ChatKey, Seq},
    store::{self, Database, Location, Role},
};

use super::progress;

const PAGE: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// The chat, such as group-30001 or private-20001
    chat: ChatKey,
    /// The bot account, such as 10001 or telegram:12345, if several have this chat
    #[arg(long, value_name = "ID")]
    account: Option<AccountId>,
}

pub async fn run(home: Home, args: Args) -> anyhow::Result<()> {
    let settings = config::read_store(&home)?;
    if let Location::Sqlite(file) = settings.location(home.path())? {
        ensure!(file.exists(), "there is no database at {}", file.display());
    }
    let database = store::open_with_progress(&settings, home.path(), Role::Visitor, progress::shown()).await?;
    let written = async { write(&database, &find(&database, &args).await?).await }.await;
    database.store().close().await;
    // A reader such as `head` may have had enough.
    let unread =
        |error: &anyhow::Error| error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == ErrorKind::BrokenPipe);
    written.or_else(|error| if unread(&error) { Ok(()) } else { Err(error) })
}

async fn find(database: &Database, args: &Args) -> anyhow::Result<ChatId> {
    let mut accounts = database.accounts_in(&args.chat).await?;
    accounts.retain(|account| args.account.as_ref().is_none_or(|wanted| account == wanted));
    match &accounts[..] {
        [account] => Ok(ChatId { account: account.clone(), key: args.chat.clone() }),
        [] => bail!("nothing is stored of {}", args.chat),
        _ => {
            let accounts: Vec<_> = accounts.iter().map(AccountId::to_string).collect();
            bail!("several accounts have {}; add --account with one of {}", args.chat, accounts.join(", "))
        }
    }
}

async fn write(database: &Database, chat: &ChatId) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let mut after = Seq(i64::MIN);
    loop {
        let page = database.log_after(chat, after, PAGE).await?;
        let Some(last) = page.last() else { return Ok(out.flush()?) };
        after = last.seq;
        for mut message in page {
            message.spell_out();
            writeln!(out, "{}", serde_json::to_string(&message)?)?;
        }
    }
}
