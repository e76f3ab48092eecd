//! The port to the knowledge bases. Its writes are small chores, between which chats commit.

use async_trait::async_trait;
use liao_core::{
    search::Query,
    store::{FileVersion, KnowledgeFile, KnowledgeStore, PassageRanking, PassageText, StoredPassage},
};

use crate::{
    index::{vectors, words},
    runner::blocking,
    sql::{Result, Sql},
    store::SqlStore,
    tables::{
        digest,
        knowledge::{self, NewPassages, shelf},
    },
    transaction::Tx,
    writer::Kind,
};

/// Also finishes what a kill has cut short.
async fn delete_hidden(store: &SqlStore, base: &str) -> Result<()> {
    let base = base.to_owned();
    let step = move |tx: &mut Tx| knowledge::delete_some(tx.sql, &base);
    while store.runner.in_a_gap(step.clone()).await? {}
    Ok(())
}

#[async_trait]
impl KnowledgeStore for SqlStore {
    async fn bases(&self) -> Result<Vec<String>> {
        self.runner.read(knowledge::bases).await
    }

    async fn files(&self, base: &str) -> Result<Vec<KnowledgeFile>> {
        let base = base.to_owned();
        self.runner.read(move |sql| knowledge::files(sql, &base)).await
    }

    async fn put_file(&self, base: &str, file: KnowledgeFile) -> Result<FileVersion> {
        let owner = base.to_owned();
        let version = self.runner.submit(Kind::Chore, move |tx| knowledge::put(tx.sql, &owner, &file)).await?;
        delete_hidden(self, base).await.map(|()| version)
    }

    async fn extend_file(&self, version: FileVersion, file: KnowledgeFile, passages: Vec<PassageText>) -> Result<bool> {
        let first_id = match passages.len() {
            0 => 0,
            count => self.runner.submit(Kind::Chore, move |tx| knowledge::reserve_ids(tx.sql, count)).await?,
        };
        let title = file.title.clone();
        let new = blocking(move || Ok(NewPassages::new(first_id, &title, passages))).await?;
        self.runner.in_a_gap(move |tx| knowledge::extend(tx.sql, version, &file, &new)).await
    }

    async fn forget_file(&self, base: &str, name: &str) -> Result<()> {
        let owner = base.to_owned();
        let name = name.to_owned();
        self.runner.submit(Kind::Chore, move |tx| knowledge::hide(tx.sql, &owner, &name)).await?;
        delete_hidden(self, base).await
    }

    async fn tidy_knowledge(&self) -> Result<()> {
        while self.runner.in_a_gap(digest::tidy).await? {}
        Ok(())
    }

    async fn passages_of(&self, base: &str, name: &str, offset: usize, limit: usize) -> Result<Vec<StoredPassage>> {
        let base = base.to_owned();
        let name = name.to_owned();
        self.runner.read(move |sql| knowledge::of_file(sql, &base, &name, offset, limit)).await
    }

    async fn passages(&self, bases: &[String], ids: Vec<i64>) -> Result<Vec<StoredPassage>> {
        let mut passages = self.runner.read(move |sql| knowledge::by_ids(sql, &ids)).await?;
        passages.retain(|passage| bases.contains(&passage.base));
        Ok(passages)
    }

    async fn rank_passages(&self, bases: &[String], query: Query, limit: usize) -> Result<PassageRanking> {
        let shelves = shelves(bases);
        let (ranking, passages) = self.runner.read(move |sql| words::search(sql, &shelves, &query, limit)).await?;
        Ok(PassageRanking { ranking, passages })
    }

    async fn passages_to_embed(&self, base: &str, model: &str, after: i64, limit: usize) -> Result<Vec<StoredPassage>> {
        let base = base.to_owned();
        let model = model.to_owned();
        self.runner.read(move |sql| knowledge::unembedded(sql, &base, &model, after, limit)).await
    }

    async fn store_passage_vectors(&self, base: &str, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<()> {
        let base = base.to_owned();
        let model = model.to_owned();
        self.runner.in_a_gap(move |tx| knowledge::store_vectors(tx.sql, &base, &model, &vectors)).await
    }

    async fn nearest_passages(
        &self,
        bases: &[String],
        model: &str,
        vector: Vec<f32>,
        limit: usize,
    ) -> Result<Vec<(i64, f32)>> {
        let shelves = shelves(bases);
        let model = model.to_owned();
        let sketches = self.sketches.clone();
        let search = move |sql: &mut dyn Sql| {
            let each =
                shelves.iter().map(|shelf| vectors::nearest(sql, &sketches, shelf, &model, &vector, limit, &|_| true));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        let mut nearest = self.runner.read(search).await?;
        nearest.sort_by(|left, right| right.1.total_cmp(&left.1));
        nearest.truncate(limit);
        Ok(nearest)
    }
}

/// A base that is named twice counts once.
fn shelves(bases: &[String]) -> Vec<String> {
    let mut shelves: Vec<_> = bases.iter().map(|base| shelf(base)).collect();
    shelves.sort();
    shelves.dedup();
    shelves
}
