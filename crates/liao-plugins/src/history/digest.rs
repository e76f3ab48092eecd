//! Shortens lines until they fit: pieces of them become digests, and if those are too many, pieces of digests do.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use liao_core::{
    bot::{Bot, Clock, MeteredModels},
    ids::ChatId,
    message::{clip, escape_lines},
    model::{Entry, ModelError, ModelRequest, Task, estimate_tokens},
    pipeline::Scope,
    store::StoreError,
};
use tokio::time::{Instant, timeout_at};

use super::{
    allowance::{Allowance, Allowances},
    digest_store::DigestStore,
    passage::{Content, Omission, Passage, render, tokens_in},
    pieces::{self, Piece},
};
use crate::keyed_locks::KeyedLocks;

const PROMPT: &str = include_str!("prompt.md");
/// About 250 short lines. Models pass over the middle of much longer ones.
const PIECE_TOKENS: u64 = 4000;
const PIECES_AT_ONCE: usize = 4;
const MOST_ROUNDS: usize = 5;
/// For how many tokens a digest gets one word. Digests hold far less that can be left out than talk does.
const TALK_PER_WORD: u64 = 12;
const DIGESTS_PER_WORD: u64 = 4;
const LEAST_WORDS: u64 = 50;
/// How long the pieces of a round may take. Those that are done by then are kept.
const ROUND_PATIENCE: Duration = Duration::from_secs(90);
pub(super) const PATIENCE: Duration = Duration::from_secs(150);

pub(super) struct Digester {
    models: Arc<dyn MeteredModels>,
    clock: Clock,
    store: DigestStore,
    allowances: Allowances,
    /// Calls that run side by side would pay for the same pieces.
    chats: KeyedLocks<ChatId>,
}

/// One pass over the passages.
struct Round<'a> {
    digester: &'a Digester,
    scope: &'a Scope,
    allowance: &'a Allowance,
    deadline: Instant,
}

impl Digester {
    pub(super) fn new(bot: &Bot, store: DigestStore, allowances: Allowances) -> Self {
        Self { models: bot.models.clone(), clock: bot.clock, store, allowances, chats: KeyedLocks::default() }
    }

    /// Passages that stand for all of `lines` in at most `room` tokens. Those that are not covered say why.
    pub(super) async fn fit(&self, scope: &Scope, lines: Vec<Passage>, room: u64) -> anyhow::Result<Vec<Passage>> {
        let deadline = Instant::now() + PATIENCE;
        let model = self.models.model(&Task::Utility).context("no model is set for digests; use `page`")?;
        let piece_tokens = PIECE_TOKENS.min(model.input_room() / 2);
        let _alone = self.chats.lock(&scope.chat).await;
        let allowance = &self.allowances.open(scope, &model).await?;
        let stored = self.store.list(&scope.chat).await?;
        let mut passages = lines;
        for done in 0..MOST_ROUNDS {
            let tokens = tokens_in(&passages);
            if tokens <= room {
                break;
            }
            // The first round leaves something for those that shorten its digests.
            let left = allowance.left().await;
            let affordable = if done == 0 { left / 8 * 7 } else { left };
            let round =
                Round { digester: self, scope, allowance, deadline: deadline.min(Instant::now() + ROUND_PATIENCE) };
            let plan = pieces::plan(&passages, &stored, piece_tokens, &scope.settings.time_zone);
            passages = pieces::join_missing(&round.run(plan, affordable).await?);
            if tokens_in(&passages) == tokens {
                break;
            }
        }
        Ok(pieces::newest_within(passages, room))
    }
}

impl Round<'_> {
    /// Goes back from the newest piece, so that what is left out for time or money is the oldest.
    async fn run(&self, plan: Vec<Piece<'_>>, affordable: u64) -> Result<Vec<Passage>, StoreError> {
        let mut wanted = 0;
        let mut work = Vec::new();
        for piece in plan.into_iter().rev() {
            if let Piece::New(parts) = piece {
                wanted += tokens_in(parts);
            }
            work.push(self.settle(piece, wanted <= affordable));
        }
        let settled = stream::iter(work).buffer_unordered(PIECES_AT_ONCE);
        let mut passages: Vec<_> = settled.try_concat().await?;
        passages.sort_by_key(|passage| passage.span);
        Ok(passages)
    }

    async fn settle(&self, piece: Piece<'_>, is_affordable: bool) -> Result<Vec<Passage>, StoreError> {
        let (parts, content) = match piece {
            Piece::Kept(parts) => return Ok(parts.to_vec()),
            Piece::Known(parts, text) => (parts, Content::Digest(text)),
            Piece::New(parts) if !is_affordable => (parts, Content::Missing(Omission::Allowance)),
            Piece::New(parts) => (parts, self.digest(parts).await?),
        };
        // Digests that could not be shortened are still worth showing.
        if matches!(content, Content::Missing(_)) && !is_talk(parts) {
            return Ok(parts.to_vec());
        }
        Ok(vec![Passage::in_place_of(parts, content)])
    }

    async fn digest(&self, parts: &[Passage]) -> Result<Content, StoreError> {
        let Digester { models, clock, store, .. } = self.digester;
        let chat = &self.scope.chat;
        if Instant::now() >= self.deadline {
            return Ok(Content::Missing(Omission::Slow));
        }
        let tokens = tokens_in(parts);
        self.allowance.take(tokens).await?;
        let asking = models.complete(self.scope.payer(), self.request(parts));
        let text = match timeout_at(self.deadline, asking).await {
            Ok(Ok(reply)) => cut_to(reply.said.text.trim(), tokens / 2),
            Ok(Err(error)) => {
                tracing::warn!(%chat, "no digest was made: {error}");
                // Providers charge for what they filter.
                if !matches!(error, ModelError::Filtered(_)) {
                    self.allowance.give_back(tokens).await?;
                }
                let is_spent = matches!(error, ModelError::OverBudget { .. });
                return Ok(Content::Missing(if is_spent { Omission::Allowance } else { Omission::Failed }));
            }
            Err(_) => return Ok(Content::Missing(Omission::Slow)),
        };
        if text.is_empty() {
            return Ok(Content::Missing(Omission::Failed));
        }
        store.add(chat, parts, &text, clock.now()).await?;
        Ok(Content::Digest(text))
    }

    /// It holds nothing of the question, so that its answer serves whoever asks next.
    fn request(&self, parts: &[Passage]) -> ModelRequest {
        let words = tokens_in(parts) / if is_talk(parts) { TALK_PER_WORD } else { DIGESTS_PER_WORD };
        let system = format!("{PROMPT}Use at most {} words or Chinese characters.", words.max(LEAST_WORDS));
        ModelRequest::single(Task::Utility, system, Entry::user(render(parts, &self.scope.settings.time_zone)))
    }
}

fn is_talk(parts: &[Passage]) -> bool {
    parts.iter().all(Passage::is_line)
}

/// A model's text, unable to pass for a header, and of about `tokens` at most however much the model wrote.
fn cut_to(text: &str, tokens: u64) -> String {
    let chars = text.chars().count() as u64 * tokens / estimate_tokens(text).max(1);
    escape_lines(&clip(text, chars as usize))
}
