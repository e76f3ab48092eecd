//! Searching a chat's past, short notes about its people, and learning those unasked.

mod commands;
mod earlier;
mod forget_all;
mod learning;
mod ledger;
mod note;
mod note_store;
mod note_table;
mod notes;
mod opt_outs;
mod past;
mod personal_data;
mod phrasing;
mod recall;
mod routes;
mod settings;
mod shown_notes;
mod vectors;

use std::path::Path;

use anyhow::ensure;
use liao_core::{
    async_trait,
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use self::{
    commands::{ForgetCommand, MemoryCommand},
    earlier::ShowEarlier,
    forget_all::ForgetAll,
    learning::Learner,
    note::NOTES_PER_CHAT,
    note_store::NoteStore,
    notes::{Forget, Remember},
    personal_data::PersonalData,
    recall::Recall,
    routes::NotesAndLog,
    shown_notes::ShowNotes,
    vectors::{EmbedLater, Embedder, Workers},
};
pub use self::{
    learning::{GivenNote, adopt_notes},
    note::{KeptNote, Learned, Lesson},
    opt_outs::has_opted_out,
    settings::MemorySettings,
};

/// The `memory` plugin.
pub struct Memory {
    settings: MemorySettings,
    workers: Workers,
    learning: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Configurable for Memory {
    const NAME: &str = settings::PLUGIN;
    const OFFERS: &[&str] = &["recall", "remember", "forget", "/memory", "/forget"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = MemorySettings;

    fn new(settings: MemorySettings, _home: &Path) -> anyhow::Result<Self> {
        ensure!((1..=50).contains(&settings.recall_results), "`recall_results` must be between 1 and 50");
        ensure!((0.0..=1.0).contains(&settings.min_similarity), "`min_similarity` must be between 0 and 1");
        ensure!(settings.embed_per_run <= 10_000, "`embed_per_run` must be at most 10000");
        let allowed = (1..=NOTES_PER_CHAT).contains(&settings.notes_per_person);
        ensure!(allowed, "`notes_per_person` must be between 1 and {NOTES_PER_CHAT}");
        ensure!((1..=86_400).contains(&settings.lull_seconds), "`lull_seconds` must be between 1 and 86400");
        ensure!((1..=500).contains(&settings.facts_per_person), "`facts_per_person` must be between 1 and 500");
        Ok(Self { settings, workers: Workers::default(), learning: Mutex::default() })
    }
}

#[async_trait]
impl Plugin for Memory {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, .. } = context;
        let settings = self.settings;
        let note_store = NoteStore::new(kv.clone(), bot.clock, settings.notes_per_person);
        let embedder = Embedder { models: bot.models.clone(), vectors: bot.vectors.clone() };
        registrar.tool(Recall {
            log: bot.log.clone(),
            clock: bot.clock,
            embedder: embedder.clone(),
            note_store: note_store.clone(),
            settings,
        })?;
        registrar.tool(Remember { log: bot.log.clone(), clock: bot.clock, note_store: note_store.clone() })?;
        registrar.tool(Forget(note_store.clone()))?;
        // After new messages are admitted, and before compaction measures the context.
        let show = ShowNotes {
            clock: bot.clock,
            note_store: note_store.clone(),
            recall: recall::spec(),
            chars: settings.shown_note_chars,
        };
        registrar.hook("notes", Event::TurnStart, Priority::LOW, show)?;
        if settings.earlier_tokens > 0 {
            let tokens = settings.earlier_tokens;
            let show = ShowEarlier { log: bot.log.clone(), clock: bot.clock, recall: recall::spec(), tokens };
            registrar.hook("earlier", Event::TurnStart, Priority::LOW, show)?;
        }
        let embed = EmbedLater { embedder, workers: self.workers.clone(), most: settings.embed_per_run };
        registrar.hook("embed", Event::AgentEnd, Priority::LOWEST, embed)?;

        let data =
            PersonalData { directory: bot.directory.clone(), log: bot.log.clone(), note_store: note_store.clone() };
        let forget_all = ForgetAll::new(&bot);
        registrar.command(MemoryCommand { settings: bot.settings.clone(), data: data.clone() })?;
        registrar.command(ForgetCommand {
            settings: bot.settings.clone(),
            data: data.clone(),
            forget_all: forget_all.clone(),
        })?;
        registrar.timer_handler(forget_all)?;
        let notes_and_log = NotesAndLog { store: note_store.clone(), log: bot.log.clone() };
        registrar.routes(routes::notes(notes_and_log.clone()))?;
        registrar.routes(routes::learned(notes_and_log))?;
        registrar.eraser(data)?;

        registrar.service(opt_outs::SERVICE, note_store.opt_outs.clone())?;
        let learner = Learner::new(bot, kv, note_store, &settings);
        registrar.message_hook("lulls", Priority::LOWEST, learner.hook())?;
        *self.learning.lock() = Some(AbortOnDropHandle::new(tokio::spawn(learner.run())));
        Ok(())
    }

    async fn close(&self) {
        self.learning.lock().take();
        self.workers.lock().clear();
    }
}
