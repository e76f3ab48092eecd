//! Searching a chat's past, and short notes about its people.

mod commands;
mod notebook;
mod notes;
mod recall;
mod records;
mod vectors;

use std::{path::Path, sync::Arc};

use anyhow::ensure;
use liao_core::{Configurable, Event, NotesService, Plugin, PluginContext, Priority, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::{
    commands::{EraseKept, ListKept},
    notebook::{NOTES_PER_CHAT, Notebook},
    notes::{Forget, Remember, ShowNotes},
    recall::Recall,
    records::Records,
    vectors::{EmbedLater, Workers},
};

/// `[plugins.memory]`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    /// The most messages that `recall` returns.
    pub recall_results: usize,
    /// The least cosine similarity at which `recall` finds a message by its meaning.
    pub min_similarity: f32,
    /// The most messages that are embedded in the background after a run.
    pub embed_per_run: usize,
    /// The most notes in a chat that come from one person's messages.
    pub notes_per_person: usize,
    /// The most characters of notes that a run is shown. `recall` finds the others.
    pub shown_note_chars: usize,
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            recall_results: 10,
            min_similarity: 0.35,
            embed_per_run: 500,
            notes_per_person: 50,
            shown_note_chars: 1000,
        }
    }
}

/// The `memory` plugin.
pub struct Memory {
    settings: MemorySettings,
    workers: Workers,
    closed: CancellationToken,
}

impl Configurable for Memory {
    const NAME: &str = "memory";
    const ON_BY_DEFAULT: bool = true;
    type Settings = MemorySettings;

    fn new(settings: MemorySettings, _home: &Path) -> anyhow::Result<Self> {
        ensure!((1..=50).contains(&settings.recall_results), "`recall_results` must be between 1 and 50");
        ensure!((0.0..=1.0).contains(&settings.min_similarity), "`min_similarity` must be between 0 and 1");
        ensure!(settings.embed_per_run <= 10_000, "`embed_per_run` must be at most 10000");
        let allowed = (1..=NOTES_PER_CHAT).contains(&settings.notes_per_person);
        ensure!(allowed, "`notes_per_person` must be between 1 and {NOTES_PER_CHAT}");
        Ok(Self { settings, workers: Workers::default(), closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for Memory {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let (PluginContext { registrar, bot, kv, .. }, settings) = (context, self.settings);
        let notebook = Arc::new(Notebook::new(kv, settings.notes_per_person));
        registrar.tool(Recall { bot: bot.clone(), notebook: notebook.clone(), settings })?;
        registrar.tool(Remember { bot: bot.clone(), notebook: notebook.clone() })?;
        registrar.tool(Forget(notebook.clone()))?;
        // After new messages are admitted, and before compaction measures the context.
        let show = ShowNotes { bot: bot.clone(), notebook: notebook.clone(), chars: settings.shown_note_chars };
        registrar.hook("notes", Event::TurnStart, Priority::LOW, show)?;
        let embed = EmbedLater { bot: bot.clone(), workers: self.workers.clone(), most: settings.embed_per_run };
        registrar.hook("embed", Event::AgentEnd, Priority::LOWEST, embed)?;
        let records = Records { bot, notebook: notebook.clone() };
        registrar.command(ListKept(records.clone()))?;
        registrar.command(EraseKept { records: records.clone(), closed: self.closed.clone() })?;
        registrar.service::<NotesService>("notes", notebook)?;
        registrar.eraser(records)?;
        Ok(())
    }

    async fn close(&self) {
        self.closed.cancel();
        self.workers.lock().clear();
    }
}
