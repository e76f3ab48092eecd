//! Finds the passages for a question: by words, then by meaning and with a reranker where those are set.

use std::{collections::HashSet, sync::Arc};

use liao_core::{
    bot::MeteredModels,
    model::{Payer, Task},
    search::{self, Query, Ranking},
    session::Knows,
    store::{KnowledgeStore, StoreError, StoredPassage},
};

use super::relevance::{self, Evidence};
use crate::{
    embedding::{self, PATIENCE},
    passages,
};

/// How many hits each way of searching contributes.
const HITS: usize = 40;
/// How many passages are read, and shown to a reranker.
const CANDIDATES: usize = 16;
/// What a hit passes on to the passages before and after it.
const NEIGHBOURS: f32 = 0.15;
/// A passage after the second comes along if it has this share of the best one's score.
const NEAR_BEST: f32 = 0.5;
/// The second does with this share.
const RUNNER_UP: f32 = 0.25;
/// The most bytes that come unasked. Where one passage stands out, it is far less.
pub(super) const UNASKED_BYTES: usize = 4000;
/// A reranker's score from which a passage is taken to be on the subject.
const RERANKED_RELEVANT: f32 = 0.2;

/// A passage that was found.
#[derive(Debug, Clone)]
pub struct Found {
    /// The passage.
    pub passage: StoredPassage,
    /// How well it fits. Only the scores of one search can be compared.
    pub score: f32,
}

impl Found {
    /// What it is about, in a line: its innermost heading and how it starts.
    fn subject(&self) -> String {
        let StoredPassage { file, words, .. } = &self.passage;
        let heading = words.heading.rsplit(passages::SEPARATOR).next().filter(|heading| !heading.is_empty());
        let start: Vec<_> = words.text.split_whitespace().collect();
        format!("{}: {}", heading.unwrap_or(&file.title), start.join(" "))
    }

    /// About how many bytes it adds to a request.
    pub(super) fn size(&self) -> u64 {
        (self.passage.words.text.len() + self.passage.words.heading.len() + self.passage.file.name.len()) as u64
    }
}

/// What a search found.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    /// The best first.
    pub found: Vec<Found>,
    /// Whether they bear on the question, rather than share a word with it by chance.
    pub are_relevant: bool,
    /// Whether the question's own words say what it is about.
    pub(super) is_self_contained: bool,
}

impl Findings {
    /// Those that would come along with the question unasked.
    pub fn unasked(&self) -> Vec<&Found> {
        let Some(best) = self.found.first().filter(|_| self.are_relevant) else { return Vec::new() };
        let share = |place| if place < 2 { RUNNER_UP } else { NEAR_BEST };
        let close = self.found.iter().enumerate().take_while(|(place, it)| it.score >= best.score * share(*place));
        search::within_tokens(close.map(|(_, found)| found), UNASKED_BYTES as u64, |found| found.size())
    }
}

/// Searches bases.
#[derive(Clone)]
pub struct Searcher {
    store: Arc<dyn KnowledgeStore>,
    models: Arc<dyn MeteredModels>,
}

impl Searcher {
    /// A searcher that uses the `embedding` and `rerank` tasks of `models`, where they are set.
    pub fn new(store: Arc<dyn KnowledgeStore>, models: Arc<dyn MeteredModels>) -> Self {
        Self { store, models }
    }

    /// Searches for the operator.
    pub async fn try_question(&self, bases: &[String], question: &str) -> Result<Findings, StoreError> {
        self.search(bases, question, super::vectors::upkeep_payer()).await
    }

    /// A model that fails or is slow leaves the search to the words.
    pub(super) async fn search(&self, bases: &[String], question: &str, payer: Payer) -> Result<Findings, StoreError> {
        let query = Query::new(question);
        let words = self.store.rank_passages(bases, query.clone(), HITS);
        let (words, nearest) = futures::try_join!(words, self.nearest(bases, question, payer.clone()))?;
        let least_similarity = relevance::least_similarity(&nearest);
        let ranking = words.ranking.clone().with_neighbours(NEIGHBOURS, 0..i64::MAX).fused(&nearest, least_similarity);
        let mut found = self.load(bases, &ranking).await?;
        let mut is_close = nearest.first().is_some_and(|(_, cosine)| *cosine >= least_similarity);
        let evidence = Evidence { text: question, query: &query, words: &words, passages: passages_of(&found) };
        let is_self_contained = evidence.is_self_contained();
        let shares_words = evidence.is_relevant();
        if let Some(scores) = self.rerank(question, &found, payer).await {
            found.iter_mut().zip(scores).for_each(|(found, score)| found.score = score);
            found.sort_by(|left, right| right.score.total_cmp(&left.score));
            is_close |= found[0].score >= RERANKED_RELEVANT;
        }
        let are_relevant = shares_words || (is_close && !query.is_small_talk());
        Ok(Findings { found, are_relevant, is_self_contained })
    }

    /// Likewise for a message that nobody has asked to be looked up. Small talk costs no call of a model.
    pub(super) async fn search_unasked(
        &self,
        bases: &[String],
        text: &str,
        payer: Payer,
    ) -> Result<Findings, StoreError> {
        let query = Query::new(text);
        if !query.is_small_talk() {
            return self.search(bases, text, payer).await;
        }
        if !relevance::is_plain_question(text) {
            return Ok(Findings::default());
        }
        let words = self.store.rank_passages(bases, query.clone(), CANDIDATES).await?;
        let found = self.load(bases, &words.ranking).await?;
        let are_relevant = Evidence { text, query: &query, words: &words, passages: passages_of(&found) }.is_relevant();
        Ok(Findings { found, are_relevant, is_self_contained: are_relevant })
    }

    /// What the bases have for a question, by its words alone. It calls no model.
    pub(super) async fn knows(&self, bases: &[String], question: &str) -> Result<Knows, StoreError> {
        let query = Query::new(question);
        if query.is_small_talk() && !relevance::is_plain_question(question) {
            return Ok(Knows::Nothing);
        }
        let words = self.store.rank_passages(bases, query.clone(), 3).await?;
        let found = self.load(bases, &words.ranking).await?;
        let evidence = Evidence { text: question, query: &query, words: &words, passages: passages_of(&found) };
        Ok(match found.first() {
            Some(_) if !query.is_small_talk() && evidence.is_sure() => Knows::Answer,
            Some(best) if evidence.is_relevant() => Knows::Subject(best.subject()),
            _ => Knows::Nothing,
        })
    }

    /// The passages of the best hits. A text that stands in several files comes once.
    async fn load(&self, bases: &[String], ranking: &Ranking) -> Result<Vec<Found>, StoreError> {
        let hits = &ranking.hits()[..ranking.hits().len().min(CANDIDATES)];
        if hits.is_empty() {
            return Ok(Vec::new());
        }
        let mut passages = self.store.passages(bases, hits.iter().map(|hit| hit.id).collect()).await?;
        let mut texts = HashSet::new();
        passages.retain(|passage| texts.insert((passage.words.heading.clone(), passage.words.text.clone())));
        let score_of = |id| hits.iter().find(|hit| hit.id == id).map_or(0.0, |hit| hit.score);
        Ok(passages.into_iter().map(|passage| Found { score: score_of(passage.id), passage }).collect())
    }

    async fn nearest(&self, bases: &[String], question: &str, payer: Payer) -> Result<Vec<(i64, f32)>, StoreError> {
        if self.models.model(&Task::Embedding).is_none() {
            return Ok(Vec::new());
        }
        match embedding::embed_now(&*self.models, payer, &[embedding::input(question)]).await {
            Ok(mut made) => {
                self.store.nearest_passages(bases, &made.model, made.vectors.pop().unwrap_or_default(), HITS).await
            }
            Err(error) => {
                tracing::warn!("the knowledge is searched by words alone: {error:#}");
                Ok(Vec::new())
            }
        }
    }

    async fn rerank(&self, question: &str, found: &[Found], payer: Payer) -> Option<Vec<f32>> {
        if found.is_empty() || self.models.model(&Task::Rerank).is_none() {
            return None;
        }
        let texts: Vec<_> = found.iter().map(|it| it.passage.words.searched(&it.passage.file.title)).collect();
        let question = embedding::input(question);
        let scored = tokio::time::timeout(PATIENCE, self.models.rerank(payer, &question, &texts)).await;
        let scored = scored.map_err(anyhow::Error::from).and_then(|scored| Ok(scored?));
        scored.inspect_err(|error| tracing::warn!("the passages are not reranked: {error:#}")).ok()
    }
}

fn passages_of(found: &[Found]) -> Vec<&StoredPassage> {
    found.iter().map(|found| &found.passage).collect()
}
