//! The job of scoring texts by how well they answer a query, in the format that Cohere began and most others copy.

use liao_core::model::Usage;
use serde::Deserialize;

use crate::{
    attempts::Job,
    fault::{Fault, Kind},
    http::{Incoming, SentFlag},
    provider::{Key, Model},
    wire::{Body, count},
};

/// Where providers report the tokens that they read.
const TOKENS: [&str; 3] = ["/usage/total_tokens", "/meta/tokens/input_tokens", "/tokens/input_tokens"];

pub(crate) struct Rerank<'a> {
    pub query: &'a str,
    pub texts: &'a [String],
}

#[derive(Deserialize)]
struct Scored {
    index: usize,
    relevance_score: f32,
}

impl Rerank<'_> {
    async fn ask(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<(Vec<f32>, Option<Usage>), Fault> {
        let mut body = Body::new(model, 0);
        body.field("query", self.query);
        body.field("documents", self.texts);
        // Alibaba serves the same format under another name.
        let is_alibaba = model.provider.endpoint("").path().contains("/compatible-api/");
        let request = body.attach(model.post(if is_alibaba { "/reranks" } else { "/rerank" }, key).await?);
        let answer = Incoming::send(request, None, sent_flag).await?.json().await?;
        // Voyage calls the list `data`.
        let scored = Vec::<Scored>::deserialize(answer.get("results").unwrap_or(&answer["data"])).unwrap_or_default();
        if scored.is_empty() || scored.iter().any(|item| item.index >= self.texts.len()) {
            return Err(Fault::new(Kind::Passing, "the answer does not hold scores for the texts"));
        }
        // llama.cpp gives logits.
        let are_logits = scored.iter().any(|item| !(0.0..=1.0).contains(&item.relevance_score));
        let mut scores = vec![0.0; self.texts.len()];
        for Scored { index, relevance_score } in scored {
            scores[index] = if are_logits { 1.0 / (1.0 + (-relevance_score).exp()) } else { relevance_score };
        }
        let tokens = TOKENS.into_iter().find_map(|place| answer.pointer(place)).map(count);
        Ok((scores, tokens.map(|input| Usage { input, ..Usage::default() })))
    }
}

impl Job for Rerank<'_> {
    type Output = Vec<f32>;

    async fn attempt(
        &mut self,
        model: &Model,
        key: &Key,
        sent_flag: &SentFlag,
    ) -> Result<(Vec<f32>, Option<Usage>), Fault> {
        model.bounded(self.ask(model, key, sent_flag)).await
    }
}
