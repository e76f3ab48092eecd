//! Gives passages their vectors.

use std::sync::Arc;

use liao_core::{
    bot::MeteredModels,
    ids::{AccountId, ChatId, GroupId},
    model::{Payer, Task},
    store::{KnowledgeStore, StoredPassage},
};

use crate::embedding::{self, Backfill};

/// Passages that are stored, or fail, together.
const BATCH: usize = 30;

/// A base serves many chats, so its upkeep is booked as a chat of its own, and has one chat's budget.
pub(super) fn upkeep_payer() -> Payer {
    Payer { chat: ChatId::group(AccountId::LOCAL, GroupId::from_static("liao:knowledge")), person: None }
}

pub(super) struct PassageEmbedder {
    pub store: Arc<dyn KnowledgeStore>,
    pub models: Arc<dyn MeteredModels>,
}

impl PassageEmbedder {
    /// Embeds the passages of a base that have no vector yet.
    pub async fn catch_up(&self, base: &str) -> anyhow::Result<()> {
        let Some(model) = self.models.model(&Task::Embedding) else { return Ok(()) };
        let store = |model: String, made| async move { self.store.store_passage_vectors(base, &model, made).await };
        let backfill = Backfill { models: &*self.models, payer: upkeep_payer(), model: &model.name, store };
        let input =
            |passage: &StoredPassage| (passage.id, embedding::input(&passage.words.searched(&passage.file.title)));
        let mut after = 0;
        loop {
            let passages = self.store.passages_to_embed(base, &model.name, after, BATCH).await?;
            let Some(last) = passages.last() else { return Ok(()) };
            after = last.id;
            let batch: Vec<_> = passages.iter().map(input).collect();
            backfill.embed(&batch).await?;
        }
    }
}
