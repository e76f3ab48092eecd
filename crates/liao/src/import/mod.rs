//! Brings another bot's data into a home: first a [`Plan`], which changes nothing, and then its execution.

mod conversations;
mod files;
mod learned;
mod ledger;
mod settings;
mod summary;

use std::path::PathBuf;

use liao_core::{catalogue::Localize, ids::AccountId, plugin::Kv, store::Store};
pub use liao_import::{Account, Left, Source, Why};
use liao_import::{Found, Request};
use liao_store::{Database, Location, Progress, Role};

use self::{conversations::Pending, files::Files, learned::Learned, ledger::Ledger, settings::Draft};
use crate::{
    Home,
    config::{Config, FirstSettings},
};

/// The home that is imported into. It need not exist.
pub struct Destination {
    home: Home,
    draft: Draft,
    /// None while the home has no database.
    database: Option<Database>,
    progress: Progress,
}

/// What an import will do.
pub struct Plan {
    source: Source,
    draft: Draft,
    files: Files,
    conversations: Vec<Pending>,
    learned: Learned,
    ledger: Ledger,
    /// What it will not bring.
    pub left: Vec<Left>,
}

impl Destination {
    /// Reads the home, or takes `first` for one that has no settings. As a [`Role::Server`] it keeps the bot from
    /// running meanwhile, which [`apply`](Self::apply) needs.
    pub async fn open(home: &Home, first: FirstSettings, role: Role, progress: Progress) -> anyhow::Result<Self> {
        let draft = Draft::of(home, first)?;
        let store = &draft.config.store;
        let database = match store.location(home.path())? {
            Location::Sqlite(file) if !file.exists() => None,
            _ => Some(liao_store::open_with_progress(store, home.path(), role, progress.clone()).await?),
        };
        Ok(Self { home: home.clone(), draft, database, progress })
    }

    /// Reads `folder`, and works out what is new in it.
    pub async fn plan(&self, source: Source, folder: PathBuf, accounts: Vec<Account>) -> anyhow::Result<Plan> {
        let database = self.database.clone().unwrap_or_else(Database::memory);
        let mut ledger = Ledger::read(Kv::new(database.store(), ledger::OWNER), source).await?;
        let accounts = if accounts.is_empty() { sole_account(&*database.store()).await? } else { accounts };
        let language = self.draft.config.settings.bot.language;
        let zone = self.draft.config.settings.time_zone.clone();
        let Found {
            models,
            platforms,
            settings,
            servers,
            personas,
            documents,
            conversations,
            notes,
            stickers,
            mut left,
        } = source.read(&Request { folder, accounts, zone, language })?;

        let mut draft = self.draft.clone();
        draft.add_models(models, &mut ledger, &mut left);
        platforms.into_iter().for_each(|platform| draft.add_platform(platform, &mut ledger, &mut left));
        settings.into_iter().for_each(|setting| draft.add(setting, &mut ledger, &mut left));
        servers.into_iter().for_each(|(name, table)| draft.add_server(name, table, &mut ledger, &mut left));
        let mut files = Files::new(&self.home);
        documents.into_iter().for_each(|document| files.add_document(document, &mut ledger));
        for persona in personas {
            match files.add_persona(&persona, &mut ledger) {
                Ok(file) => file.iter().for_each(|file| draft.use_persona(&persona, file, &mut ledger, &mut left)),
                Err(error) => left.push(Left { what: persona.name, why: Why::Refused(error.localize(language)) }),
            }
        }
        let mut pending = Vec::new();
        for conversation in conversations {
            pending.extend(Pending::of(conversation, &database, &ledger, &mut left).await?);
        }
        let learned = Learned::new(notes, stickers, &mut ledger);
        Ok(Plan { source, draft, files, conversations: pending, learned, ledger, left })
    }

    /// Carries a plan out, and returns what turned out not to fit. After an interruption, a new plan has the rest.
    /// `written` is told how many of how many messages are in the log.
    pub async fn apply(&mut self, plan: Plan, written: impl Fn(usize, usize)) -> anyhow::Result<Vec<Left>> {
        let Plan { source, draft, files, conversations, learned, ledger, .. } = plan;
        let home = &self.home;
        home.prepare()?;
        files.write()?;
        let config: Config = draft.save()?;
        let database = match &self.database {
            Some(database) => database.clone(),
            None => {
                liao_store::open_with_progress(&config.store, home.path(), Role::Server, self.progress.clone()).await?
            }
        };
        let store = self.database.insert(database.clone()).store();
        let total = conversations.iter().map(|pending| pending.lines.len()).sum();
        let mut done = 0;
        for conversation in conversations {
            let advance = |lines: usize| {
                done += lines;
                written(done, total);
            };
            conversation.write(&*store, &config.settings, source, &ledger, advance).await?;
        }
        let host = liao_host::host(&config.host, home.path(), database.blobs())?;
        let left = learned.write(&store, host.media, &config).await?;
        ledger.commit(&*store).await?;
        // A read has the new lines indexed now, so that the bot's first search does not wait for that.
        store.chats(0, 1).await?;
        Ok(left)
    }

    /// Lets go of the database.
    pub async fn close(self) {
        if let Some(database) = self.database {
            database.store().close().await;
        }
    }
}

/// The QQ account that liao has chats of, if there is just one.
async fn sole_account(store: &dyn Store) -> anyhow::Result<Vec<Account>> {
    const CHATS_LOOKED_AT: usize = 200;
    let mut ids: Vec<AccountId> =
        store.chats(0, CHATS_LOOKED_AT).await?.into_iter().map(|it| it.chat.account).collect();
    ids.retain(|id| id.as_onebot().is_some() && !id.is_local());
    ids.dedup();
    Ok(if let [id] = &ids[..] { vec![Account { connection: None, id: id.clone() }] } else { Vec::new() })
}
