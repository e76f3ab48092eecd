//! `liao export`.

use std::io::{self, BufWriter, Write};

use liao::{
    Home,
    ids::{AccountId, ChatId, ChatKey, Seq},
    store::Database,
};

use super::{screen, stored};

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
    let database = stored::open(&home).await?;
    let written =
        async { write(&database, &stored::find(&database, &args.chat, args.account.as_ref()).await?).await }.await;
    database.store().close().await;
    written.or_else(screen::unless_unread)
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
