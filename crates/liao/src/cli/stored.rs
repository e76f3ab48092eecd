//! Finds a stored chat by the name that the command line gives it.

use anyhow::{bail, ensure};
use liao::{
    Home, config,
    ids::{AccountId, ChatId, ChatKey},
    store::{self, Database, Location, Role},
};

use super::progress;

/// Opens the home's database beside a bot that may be running.
pub async fn open(home: &Home) -> anyhow::Result<Database> {
    let settings = config::read_store(home)?;
    if let Location::Sqlite(file) = settings.location(home.path())? {
        ensure!(file.exists(), "there is no database at {}", file.display());
    }
    Ok(store::open_with_progress(&settings, home.path(), Role::Visitor, progress::shown()).await?)
}

pub async fn find(database: &Database, key: &ChatKey, account: Option<&AccountId>) -> anyhow::Result<ChatId> {
    let mut accounts = database.accounts_in(key).await?;
    accounts.retain(|found| account.is_none_or(|wanted| found == wanted));
    match &accounts[..] {
        [account] => Ok(ChatId { account: account.clone(), key: key.clone() }),
        [] => bail!("nothing is stored of {key}"),
        _ => {
            let accounts: Vec<_> = accounts.iter().map(AccountId::to_string).collect();
            bail!("several accounts have {key}; add --account with one of {}", accounts.join(", "))
        }
    }
}
