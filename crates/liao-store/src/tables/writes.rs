//! The changes that a commit is made of.

use std::io;

use liao_core::{
    outcome::Outcome,
    store::{StoreError, Write},
};
use serde_json::to_string as json;

use super::{accounts, budget_scopes, chats, log, marks, outcomes, runs, sessions, usage, values};
use crate::{
    sql::{News, Result, params},
    transaction::Tx,
};

/// The longest key or timer name, in bytes. PostgreSQL indexes nothing much longer.
const KEY_BYTES: usize = 1024;

/// Makes one change.
pub(crate) fn apply(tx: &mut Tx, write: &Write) -> Result<()> {
    match write {
        Write::Log { message, chat_title } => {
            tx.known.undigested += 1;
            chats::name(tx.sql, &message.chat, chat_title.as_deref())?;
            log::append(tx.sql, message)
        }
        Write::Revise(message) => log::revise(tx.sql, message),
        Write::SetOutcome { chat, messages, outcome, run } => {
            log::set_outcome(tx.sql, chat, messages, outcome, *run)?;
            if *outcome == Outcome::Sent { outcomes::note_answer(tx, chat, messages) } else { Ok(()) }
        }
        Write::AddEarlier { chat, messages, outcome } => log::add_earlier(tx.sql, chat, messages, outcome),
        Write::KeepUnread { chat, seq } => log::keep_unread(tx.sql, chat, *seq),
        Write::TakeBack { chat, id } => {
            marks::mark_message(tx.sql, chat, id)?;
            log::take_back(tx.sql, chat, id)
        }
        Write::Append { chat, seq, entry } => {
            accounts::note_position(tx, chat, *seq);
            let insert = "INSERT INTO transcript (chat, seq, entry) VALUES (?1, ?2, ?3)";
            tx.sql.execute(insert, params![chat, *seq, json(entry)?])
        }
        Write::DropTranscript { chat, before } => {
            tx.sql.execute("DELETE FROM transcript WHERE chat = ?1 AND seq < ?2", params![chat, *before])
        }
        Write::DropLastEntries { chat, count } => tx.sql.execute(
            "DELETE FROM transcript WHERE chat = ?1
             AND seq IN (SELECT seq FROM transcript WHERE chat = ?1 ORDER BY seq DESC LIMIT ?2)",
            params![chat, *count],
        ),
        Write::SaveState { chat, state } => {
            accounts::note_position(tx, chat, state.view_from);
            sessions::save(tx.sql, chat, state)
        }
        Write::Enqueue(item) => {
            accounts::note_position(tx, &item.chat, item.id);
            let insert = "INSERT INTO outbox (chat, id, marked, item) VALUES (?1, ?2, ?3, ?4)";
            tx.sql.execute(insert, params![&item.chat, item.id, item.marked, json(item)?])
        }
        Write::Mark { chat, id, marked } => {
            tx.sql.execute("UPDATE outbox SET marked = ?3 WHERE chat = ?1 AND id = ?2", params![chat, *id, *marked])
        }
        Write::Dequeue { chat, id } => {
            tx.sql.execute("DELETE FROM outbox WHERE chat = ?1 AND id = ?2", params![chat, *id])
        }
        Write::SetTimer(timer) => {
            tx.sql.execute(
                "INSERT INTO timers (chat, plugin, name, due, timer) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (chat, plugin, name) DO UPDATE SET due = excluded.due, timer = excluded.timer",
                params![&timer.chat, &timer.plugin, key(&timer.name)?, timer.due, json(timer)?],
            )?;
            tx.sql.announce(News::TimerSet(timer.chat.clone(), timer.due))
        }
        Write::DeleteTimer { chat, plugin, name } => {
            let delete = "DELETE FROM timers WHERE chat = ?1 AND plugin = ?2 AND name = ?3";
            tx.sql.execute(delete, params![chat, plugin, name])
        }
        Write::SetValue { plugin, key: name, value } => values::set(tx.sql, plugin, key(name)?, value.as_ref()),
        Write::RecordUsage(record) => {
            tx.known.undigested += 1;
            usage::book(tx.sql, record)
        }
        Write::Spend { day, budget_scopes, amount } => {
            budget_scopes::spend(tx.sql, *day, budget_scopes.iter(), *amount)
        }
        Write::Trace(trace) => {
            accounts::note_position(tx, &trace.chat, trace.id);
            runs::record(tx.sql, trace)
        }
    }
}

fn key(key: &str) -> Result<&str> {
    let too_long = || StoreError::Failed(format!("a key of {} bytes is over the limit of {KEY_BYTES}", key.len()));
    (key.len() <= KEY_BYTES).then_some(key).ok_or_else(too_long)
}

/// About how many bytes of memory a change takes.
pub(crate) fn weight(write: &Write) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(512);
    // What cannot be written fails when it is applied.
    let _ = match write {
        Write::Log { message, .. } | Write::Revise(message) => serde_json::to_writer(&mut counter, &message.segments),
        Write::Append { entry, .. } => serde_json::to_writer(&mut counter, entry),
        Write::Enqueue(item) => serde_json::to_writer(&mut counter, &item.message),
        Write::SetTimer(timer) => serde_json::to_writer(&mut counter, &timer.payload),
        Write::SetValue { value, .. } => serde_json::to_writer(&mut counter, value),
        _ => Ok(()),
    };
    counter.0
}
