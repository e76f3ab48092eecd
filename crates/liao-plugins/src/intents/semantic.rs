//! The `semantic` rule: closeness in meaning, by embeddings.

use std::{collections::HashMap, sync::Arc};

use anyhow::ensure;
use liao_core::{
    bot::MeteredModels,
    model::{Embeddings, Task},
};
use parking_lot::Mutex;

use super::utterance::Utterance;
use crate::embedding;

/// The embeddings of what was said in one run, so that each text is paid for once.
#[derive(Clone, Default)]
pub(super) struct EmbeddingCache {
    known: HashMap<String, Arc<Embeddings>>,
    /// Whether the model has failed, after which the run waits for it no more.
    failed: bool,
}

impl EmbeddingCache {
    async fn embed(
        &mut self,
        models: &dyn MeteredModels,
        utterance: &Utterance<'_>,
        texts: &[String],
    ) -> anyhow::Result<Arc<Embeddings>> {
        let embeddings = embedding::embed_now(models, utterance.run.scope.payer(), texts).await;
        self.failed |= embeddings.is_err();
        embeddings.map(Arc::new)
    }

    async fn of(&mut self, models: &dyn MeteredModels, utterance: &Utterance<'_>) -> anyhow::Result<Arc<Embeddings>> {
        if let Some(known) = self.known.get(&utterance.text) {
            return Ok(known.clone());
        }
        let meaning = self.embed(models, utterance, &[embedding::input(&utterance.text)]).await?;
        self.known.insert(utterance.text.clone(), meaning.clone());
        Ok(meaning)
    }
}

/// Example sentences. They are embedded when first needed, and again when the model changes.
pub(super) struct Examples {
    texts: Vec<String>,
    threshold: f32,
    embedded: Mutex<Option<Arc<Embeddings>>>,
}

impl Examples {
    pub(super) fn new(texts: Vec<String>, threshold: f32) -> anyhow::Result<Self> {
        let usable = !texts.is_empty() && texts.iter().all(|text| !text.trim().is_empty());
        ensure!(usable, "a `semantic` rule needs examples, none of them empty");
        ensure!((0.0..=1.0).contains(&threshold), "`threshold` must be between 0 and 1");
        Ok(Self { texts: texts.iter().map(|text| embedding::input(text)).collect(), threshold, embedded: None.into() })
    }

    pub(super) async fn are_close_to(
        &self,
        said: &Utterance<'_>,
        models: &dyn MeteredModels,
        embeddings: &mut EmbeddingCache,
    ) -> anyhow::Result<bool> {
        if said.text.is_empty() || embeddings.failed || models.model(&Task::Embedding).is_none() {
            return Ok(false);
        }
        let meaning = embeddings.of(models, said).await?;
        let known = self.embedded.lock().clone().filter(|examples| examples.model == meaning.model);
        let examples = match known {
            Some(examples) => examples,
            None => embeddings.embed(models, said, &self.texts).await?,
        };
        *self.embedded.lock() = Some(examples.clone());
        let is_close = |example: &Vec<f32>| meaning.vectors.iter().any(|said| cosine(said, example) >= self.threshold);
        Ok(examples.model == meaning.model && examples.vectors.iter().any(is_close))
    }
}

fn cosine(left: &[f32], right: &[f32]) -> f32 {
    let dot = |left: &[f32], right: &[f32]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f32>();
    dot(left, right) / (dot(left, left) * dot(right, right)).sqrt()
}
