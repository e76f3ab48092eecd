//! The job of embedding texts.

use liao_core::model::{Embeddings, Usage};
use serde::Deserialize;

use crate::{
    attempts::Job,
    fault::{Fault, Kind},
    http::{Incoming, SentFlag},
    provider::{Key, Model},
    wire::{Body, count},
};

/// Qwen takes no more at once.
const BATCH: usize = 10;

pub(crate) struct Embed<'a> {
    texts: &'a [String],
    /// Those of the batches that are done, which a retry does not pay for again.
    vectors: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Embedded {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl<'a> Embed<'a> {
    pub(crate) fn new(texts: &'a [String]) -> Self {
        Self { texts, vectors: Vec::with_capacity(texts.len()) }
    }

    /// Embeds a batch, and returns its tokens.
    async fn batch(&mut self, texts: &[String], model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<u64, Fault> {
        let mut body = Body::new(model, 0);
        // Providers refuse an empty text.
        body.field("input", texts.iter().map(|text| if text.is_empty() { " " } else { text }).collect::<Vec<_>>());
        let request = body.attach(model.post("/embeddings", key).await?);
        let answer = Incoming::send(request, None, sent_flag).await?.json().await?;
        let mut data = Vec::<Embedded>::deserialize(&answer["data"]).unwrap_or_default();
        data.sort_by_key(|item| item.index);
        let length = self.vectors.first().or(data.first().map(|item| &item.embedding)).map_or(0, Vec::len);
        let sound = |item: &Embedded| item.embedding.len() == length && item.embedding.iter().all(|x| x.is_finite());
        if data.len() != texts.len() || length == 0 || !data.iter().all(sound) {
            return Err(Fault::new(Kind::Passing, "the answer does not hold one vector for each text"));
        }
        self.vectors.extend(data.into_iter().map(|item| item.embedding));
        Ok(count(&answer["usage"]["prompt_tokens"]).max(count(&answer["usage"]["total_tokens"])))
    }
}

impl Job for Embed<'_> {
    type Output = Embeddings;

    fn change_model(&mut self) {
        self.vectors.clear();
    }

    async fn attempt(
        &mut self,
        model: &Model,
        key: &Key,
        sent_flag: &SentFlag,
    ) -> Result<(Embeddings, Option<Usage>), Fault> {
        let mut usage: Option<Usage> = None;
        for texts in self.texts[self.vectors.len()..].chunks(BATCH) {
            match model.bounded(self.batch(texts, model, key, sent_flag)).await {
                Ok(0) => {}
                Ok(tokens) => usage.get_or_insert_default().input += tokens,
                Err(fault) => return Err(Fault { usage, ..fault }),
            }
        }
        Ok((Embeddings { model: model.info.name.clone(), vectors: std::mem::take(&mut self.vectors) }, usage))
    }
}
