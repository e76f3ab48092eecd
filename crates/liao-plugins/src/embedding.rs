//! Embedding text that people wrote.

use std::time::Duration;

use anyhow::Context;
use liao_core::{
    bot::MeteredModels,
    message::clip,
    model::{Embeddings, Payer},
};

/// Small embedding models take 512 tokens, and a Chinese character can be two.
const INPUT_CHARS: usize = 240;
/// How long a person is kept waiting for an embedding.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// As much of `text` as an embedding model is given.
pub(crate) fn input(text: &str) -> String {
    clip(text.trim(), INPUT_CHARS).into_owned()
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
