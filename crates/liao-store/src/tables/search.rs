//! Messages in the word index. A chat is a shelf, and a message's id there is that of its row.

use std::{cmp::Reverse, collections::HashMap, ops::RangeInclusive};

use liao_core::{
    ids::{ChatId, Seq, UserId},
    message::{Message, Origin, Segment, Sender, own_words},
    search::{FAVOUR, Hit, Query, Statistics, Term, Tokenizer, name_parts},
    store::{CandidateQuery, Candidates, MessageQuery},
};

use super::{filter::Filter, log};
use crate::{
    ids,
    index::{
        Best,
        words::{self, Batch, Lists},
    },
    sql::{Result, Sql, among, params},
};

/// About how much text is indexed at a time, which bounds the memory that it takes.
const BATCH_BYTES: usize = 256 << 10;
/// How many hits are checked against a filter at most, so that a search ends soon however many fail.
const MOST_CHECKED: usize = 2000;
/// So many times as many candidates are checked as are wanted.
const SPARE: usize = 16;
/// A word is said all the time if one line in this many has it, and at least so many lines.
const EVERYDAY_ONE_IN: u64 = 20;
const EVERYDAY_LINES: u64 = 20;
/// How many messages to either side of a candidate come with it.
const NEIGHBOURS: usize = 2;

/// People can share it. A [`Filter`] tells them apart.
fn label_of(speaker: &UserId) -> Term {
    Term::spelled(&format!("by {}", speaker.short()))
}

/// The label of those who wrote under a name with this term. It shares the term's bucket, so it costs no look-up.
fn label_of_name(term: Term) -> Term {
    Term(term.0 ^ 1 << 32)
}

fn labels_of(sender: &Sender) -> Vec<Term> {
    let name = Query::literal(&name_parts(&sender.name).join(" "));
    name.terms().map(label_of_name).chain([label_of(&sender.id)]).collect()
}

/// Indexes one chat's messages, each given as its row, its sender and its segments.
pub(crate) fn add<'a>(
    sql: &mut dyn Sql,
    tokenizer: &mut Tokenizer,
    chat: &ChatId,
    mut messages: impl Iterator<Item = (i64, &'a Sender, &'a [Segment])>,
) -> Result<()> {
    let mut labels = HashMap::new();
    loop {
        let mut texts = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some((row, sender, segments)) = messages.next()
        {
            let text = own_words(segments);
            let writer = (&sender.id, &sender.name);
            labels.entry(writer).or_insert_with(|| labels_of(sender));
            bytes += text.len();
            texts.push((row, text, writer));
        }
        if texts.is_empty() {
            return Ok(());
        }
        let labelled = texts.iter().map(|(row, text, writer)| (*row, &**text, &*labels[writer]));
        words::add(sql, &chat.to_string(), &Batch::labelled(tokenizer, labelled))?;
    }
}

/// Indexes all messages that the digest has had, and tells how many of how many it has been through.
pub(crate) fn rebuild(sql: &mut dyn Sql, progress: &dyn Fn(u64, u64)) -> Result<()> {
    let page = "SELECT seq, id, speaker, speaker_text, segments, author FROM messages WHERE chat = ?1 AND seq > ?2
        AND NOT EXISTS (SELECT 1 FROM pending_messages WHERE message = messages.id AND indexed IS NULL)
        ORDER BY seq LIMIT 1000";
    let total = sql.number("SELECT count(*) FROM messages", &[])?.unwrap_or(0) as u64;
    let mut tokenizer = Tokenizer::default();
    let mut done = 0;
    for chat in sql.rows("SELECT chat FROM chats ORDER BY id", &[], |row| row.chat(0))? {
        let mut after = i64::MIN;
        loop {
            let messages = sql.rows(page, params![&chat, after], |row| {
                let segments: Vec<Segment> = row.json(4).unwrap_or_default();
                let (name, role, _): (_, _, Origin) = row.json(5).unwrap_or_default();
                Some((row.int(0), row.int(1), Sender { id: ids::read_person(row, 2, 3), name, role }, segments))
            })?;
            let Some((last, ..)) = messages.last() else { break };
            after = *last;
            add(
                sql,
                &mut tokenizer,
                &chat,
                messages.iter().map(|(_, row, sender, segments)| (*row, sender, &**segments)),
            )?;
            while words::tidy_step(sql)? {}
            done += messages.len() as u64;
            progress(done, total);
        }
    }
    // A new database has nothing to tell of.
    if total > 0 {
        progress(total, total);
    }
    Ok(())
}

/// The messages with all of the terms of `text`, newest first; then those with the rarest of them.
pub(crate) fn find(sql: &mut dyn Sql, filter: &MessageQuery, text: &str) -> Result<Vec<Message>> {
    let query = Query::literal(text);
    let search = Search::new(sql, filter, query.terms(), &[])?;
    let mut best = Best::new(MOST_CHECKED.max(filter.limit));
    // Rounded, since sums of the same terms differ in their last bits.
    search.lists.each_hit(&query, &search.lists.statistics(), &mut |hit| {
        search.offer(&mut best, hit, (hit.coverage * 1e4).round())
    });
    let passing = search.passing(sql, best, &[])?;
    let mut messages = log::in_rows(sql, passing.iter().copied())?;
    Ok(passing.iter().filter_map(|row| messages.remove(row)).collect())
}

/// The name on a person's latest message. The index finds that however long ago it was.
pub(crate) fn speaker_name(sql: &mut dyn Sql, chat: &ChatId, person: &UserId) -> Result<Option<String>> {
    let label = label_of(person);
    let rows = Lists::read(sql, &[chat.to_string()], [label].into_iter(), &[])?.labelled(&[label]);
    let latest = log::in_rows(sql, rows.into_iter().rev().take(SPARE))?;
    let own = latest.into_values().filter(|message| message.sender.id == *person && !message.sender.name.is_empty());
    Ok(own.max_by_key(|message| message.seq).map(|message| message.sender.name))
}

/// Whether messages of a chat from before a position may have yet to be indexed.
pub(crate) fn lags(sql: &mut dyn Sql, filter: &MessageQuery) -> Result<bool> {
    let oldest = "SELECT seq FROM messages WHERE id = (SELECT min(message) FROM pending_messages)";
    Ok(sql.number(oldest, &[])?.is_some_and(|oldest| filter.before.is_none_or(|before| oldest < before.0)))
}

pub(crate) fn candidates(sql: &mut dyn Sql, wanted: &CandidateQuery) -> Result<Candidates> {
    let CandidateQuery { among, query, floor, skips_everyday_talk, favoured, except } = wanted;
    let labels: Vec<_> = favoured.iter().map(label_of).chain(query.terms().map(label_of_name)).collect();
    let fragments: Vec<_> = query.fragments().flat_map(|term| [term, label_of_name(term)]).collect();
    let search = Search::new(sql, among, query.terms().chain(labels.iter().copied()), &fragments)?;
    let statistics = search.lists.statistics();
    if *skips_everyday_talk && search.is_everyday_talk(query, &statistics) {
        return Ok(Candidates { statistics, stretches: Vec::new() });
    }
    // A name is as common as its bearer's lines are, or else lines that only say it would crowd out the others.
    let mut with_names = statistics.clone();
    with_names.holders.extend(statistics.holders.iter().map(|&(label, lines)| (label_of_name(label), lines)));

    let favoured_rows = search.lists.labelled(&labels);
    let mut best = Best::new(except.len().min(MOST_CHECKED) + among.limit.saturating_mul(SPARE));
    search.lists.each_hit(query, &with_names, &mut |hit| {
        if floor.admits(&hit) && best.may_take(hit.score * FAVOUR) {
            let factor = if favoured_rows.binary_search(&hit.id).is_ok() { FAVOUR } else { 1.0 };
            search.offer(&mut best, hit, hit.score * factor);
        }
    });
    let found = search.passing(sql, best, except)?;
    Ok(Candidates { statistics, stretches: stretches_around(sql, &among.chat, &found)? })
}

struct Search<'a> {
    query: &'a MessageQuery,
    filter: Filter<'a>,
    lists: Lists,
    /// The rows that may pass the filter lie in the range, and in the list if there is one.
    rows: RangeInclusive<i64>,
    speakers_rows: Option<Vec<i64>>,
}

impl<'a> Search<'a> {
    fn new(
        sql: &mut dyn Sql,
        query: &'a MessageQuery,
        terms: impl Iterator<Item = Term>,
        fragments: &[Term],
    ) -> Result<Self> {
        let filter = Filter::new(sql, query)?;
        let label = query.speaker.as_ref().map(label_of);
        let lists = Lists::read(sql, &[query.chat.to_string()], terms.chain(label), fragments)?;
        let speakers_rows = label.map(|label| lists.labelled(&[label]));
        Ok(Self { query, rows: filter.narrowed_rows(sql)?, filter, lists, speakers_rows })
    }

    /// Whether even the rarest subject that an old line has is said all the time.
    fn is_everyday_talk(&self, query: &Query, statistics: &Statistics) -> bool {
        let said = query.subjects().iter().filter(|term| self.lists.is_held_up_to(**term, *self.rows.end()));
        let Some(rarest) = said.map(|term| statistics.holders_of(*term)).min() else { return false };
        if rarest * EVERYDAY_ONE_IN < statistics.texts || rarest < 3 {
            return false;
        }
        // In a young chat, one topic is a large share too. Then it takes a query that much of the chat matches.
        let mut hits = 0;
        rarest >= EVERYDAY_LINES || {
            self.lists.each_hit(query, statistics, &mut |_| hits += 1);
            hits * 3 >= statistics.texts
        }
    }

    /// Offers a hit that may pass the filter. Its id is negated, so that of equal hits the newest comes first.
    fn offer(&self, best: &mut Best, hit: Hit, score: f32) {
        if self.rows.contains(&hit.id)
            && self.speakers_rows.as_ref().is_none_or(|rows| rows.binary_search(&hit.id).is_ok())
        {
            best.offer(Hit { id: -hit.id, score, ..hit });
        }
    }

    /// The rows of the best hits that pass the filter, as many as it asks for.
    fn passing(&self, sql: &mut dyn Sql, best: Best, except: &[Seq]) -> Result<Vec<i64>> {
        let rows: Vec<_> = best.ranking().hits().iter().map(|hit| -hit.id).collect();
        let limit = self.query.limit;
        let mut passing = Vec::new();
        for page in rows.chunks(limit.saturating_add(limit / 2).max(16)) {
            let positions = self.filter.positions_among(sql, page)?;
            passing.extend(
                page.iter().filter(|row| positions.get(row).is_some_and(|seq| except.binary_search(seq).is_err())),
            );
            if passing.len() >= limit {
                break;
            }
        }
        passing.truncate(limit);
        Ok(passing)
    }
}

/// The messages in `rows` with their neighbours, as stretches that do not overlap.
fn stretches_around(sql: &mut dyn Sql, chat: &ChatId, rows: &[i64]) -> Result<Vec<Vec<Message>>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let (listed, list) = among(sql.dialect(), "found.id", rows.iter().copied(), 2);
    let end = |side: &str, order: &str| {
        format!(
            "(SELECT seq FROM messages WHERE chat = ?1 AND seq {side} found.seq ORDER BY seq {order} LIMIT 1 OFFSET {})",
            NEIGHBOURS - 1
        )
    };
    let spans = format!(
        "SELECT coalesce({}, {}) AS low, coalesce({}, {}) AS high FROM messages found WHERE {listed}",
        end("<", "DESC"),
        -i64::MAX,
        end(">", "ASC"),
        i64::MAX
    );
    // The limit and the offsets keep each database from working out a span again for every row in it, and PostgreSQL
    // from walking the chat.
    let within = "messages WHERE chat = ?1 AND seq BETWEEN low AND high";
    let within = sql.dialect().pick(within.to_owned(), format!("LATERAL (SELECT * FROM {within} OFFSET 0) messages"));
    let query =
        format!("SELECT {}, low FROM ({spans} LIMIT {} OFFSET 0) spans CROSS JOIN {within}", log::COLUMNS, i32::MAX);
    let mut by_start = HashMap::<i64, Vec<Message>>::new();
    sql.each(&query, &[chat.into(), list], &mut |row| {
        by_start.entry(row.int(log::COLUMN_COUNT)).or_default().extend(log::read(row));
        Ok(())
    })?;
    let mut spans: Vec<_> = by_start.into_values().collect();
    spans.iter_mut().for_each(|span| span.sort_by_key(|message| message.seq));
    spans.sort_by_key(|span| Reverse(span.first().map(|first| first.seq)));
    let mut stretches = Vec::<Vec<Message>>::new();
    while let Some(mut span) = spans.pop() {
        span.dedup_by_key(|message| message.seq);
        let end = stretches.last().and_then(|stretch| Some(stretch.last()?.seq));
        match stretches.last_mut().filter(|_| span.first().is_some_and(|first| Some(first.seq) <= end)) {
            Some(stretch) => stretch.extend(span.into_iter().filter(|message| Some(message.seq) > end)),
            None => stretches.push(span),
        }
    }
    Ok(stretches)
}
