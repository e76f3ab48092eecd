//! Embedding text that people wrote.

use std::time::Duration;

use anyhow::{Context, ensure};
use liao_core::{
    bot::MeteredModels,
    model::{Embeddings, ModelError, Payer},
    store::StoreError,
};

/// Small embedding models take 512 tokens, and a Chinese character of three bytes can be two.
const INPUT_BYTES: usize = 720;
/// How long a person is kept waiting for an embedding.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// As much of `text` as an embedding model is given.
pub(crate) fn input(text: &str) -> String {
    let text = text.trim();
    text[..text.floor_char_boundary(INPUT_BYTES)].to_owned()
}

/// Embeds `texts` for a run that is waiting.
pub(crate) async fn embed_now(
    models: &dyn MeteredModels,
    payer: Payer,
    texts: &[String],
) -> anyhow::Result<Embeddings> {
    Ok(tokio::time::timeout(PATIENCE, models.embed(payer, texts))
        .await
        .context("the embedding model took too long")??)
}

/// Gives stored texts their vectors in the background.
pub(crate) struct Backfill<'a, Store> {
    pub models: &'a dyn MeteredModels,
    pub payer: Payer,
    /// The model whose vectors are wanted.
    pub model: &'a str,
    /// Stores a model's vectors under the ids of their texts. An empty one marks a text that the model refuses.
    pub store: Store,
}

impl<Store> Backfill<'_, Store> {
    /// Embeds and stores a batch. It fails if the model is down.
    pub async fn embed<Id: Copy, Storing>(&self, batch: &[(Id, String)]) -> anyhow::Result<()>
    where
        Store: Fn(String, Vec<(Id, Vec<f32>)>) -> Storing,
        Storing: Future<Output = Result<(), StoreError>>,
    {
        // False if the model failed in a way that may be the fault of a text.
        let attempt = |ids: Vec<Id>, texts: Vec<String>| async move {
            let Embeddings { model, vectors } = match self.models.embed(self.payer.clone(), &texts).await {
                Ok(embeddings) => embeddings,
                Err(error @ (ModelError::OverBudget { .. } | ModelError::NoModel(_))) => return Err(error.into()),
                Err(_) => return anyhow::Ok(false),
            };
            let is_wanted = model == self.model;
            (self.store)(model, ids.into_iter().zip(vectors).collect()).await?;
            Ok(is_wanted)
        };
        let (ids, texts) = batch.iter().cloned().unzip();
        if attempt(ids, texts).await? {
            return Ok(());
        }
        // If the model works at all, a text is at fault, and it must not hold up the others for ever.
        self.check_works().await?;
        for (id, text) in batch {
            if !attempt(vec![*id], vec![text.clone()]).await? {
                self.check_works().await?;
                (self.store)(self.model.to_owned(), vec![(*id, Vec::new())]).await?;
            }
        }
        Ok(())
    }

    /// Fails if a fallback answers too: its vectors leave the texts waiting, to be paid for in every round.
    async fn check_works(&self) -> anyhow::Result<()> {
        let answered = self.models.embed(self.payer.clone(), &["hello".into()]).await?.model;
        ensure!(answered == self.model, "{} is down", self.model);
        Ok(())
    }
}
