//! Which node serves an account, and what it finds when it takes over.
//!
//! Each claim raises the account's epoch. A fenced commit locks the account's row and compares the epoch with its
//! node's, so it either commits before the next claim and is seen by it, or not at all.

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, ChatId, Seq},
    store::{OutboxItem, Recovered},
};

use super::{
    chats::{OF_ACCOUNT, range_of},
    log::{self, SELECT},
};
use crate::{
    sql::{News, Result, Row, Sql, params},
    transaction::Tx,
};

/// Whether this node holds the claim on `account`, which then lasts until the transaction ends.
pub(crate) fn holds(tx: &mut Tx, account: &AccountId) -> Result<bool> {
    let Some(&claimed) = tx.known.claims.get(account) else { return Ok(false) };
    if tx.checked.insert(account.clone()) {
        let query = tx.sql.dialect().pick(
            "SELECT epoch FROM accounts WHERE account = ?1",
            "SELECT epoch FROM accounts WHERE account = ?1 FOR UPDATE",
        );
        if tx.sql.number(query, params![account])? != Some(claimed) {
            tx.known.claims.remove(account);
            tx.known.lost.push(account.clone());
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) fn claim(tx: &mut Tx, account: &AccountId) -> Result<Option<Recovered>> {
    if holds(tx, account)? {
        return Ok(None);
    }
    save_positions(tx)?;
    let raise = "INSERT INTO accounts (account, epoch, last_seq) VALUES (?1, 1, 0)
        ON CONFLICT (account) DO UPDATE SET epoch = accounts.epoch + 1 RETURNING epoch, last_seq";
    let (epoch, last_seq) =
        tx.sql.row(raise, params![account], |row| Some((row.int(0), row.int(1))))?.unwrap_or_default();
    tx.known.claims.insert(account.clone(), epoch);
    tx.sql.announce(News::Claimed)?;
    recover(tx.sql, account, Seq(last_seq)).map(Some)
}

/// Forgets the claims that other nodes have taken.
pub(crate) fn check_claims(tx: &mut Tx) -> Result<()> {
    let epochs =
        tx.sql.rows("SELECT account, epoch FROM accounts", &[], |row| Some((row.text(0).parse().ok()?, row.int(1))))?;
    let lost = tx.known.claims.extract_if(.., |account, epoch| !epochs.contains(&(account.clone(), *epoch)));
    tx.known.lost.extend(lost.map(|(account, _)| account));
    Ok(())
}

/// The next timer of each chat of the accounts that this node has claimed.
pub(crate) fn next_timers(tx: &mut Tx) -> Result<Vec<(ChatId, Timestamp)>> {
    tx.sql.rows("SELECT chat, min(due) FROM timers GROUP BY chat", &[], |row| {
        Some((row.chat(0).filter(|chat| tx.known.claims.contains_key(&chat.account))?, row.time(1)))
    })
}

fn recover(sql: &mut dyn Sql, account: &AccountId, last_seq: Seq) -> Result<Recovered> {
    let chats = &range_of(account);
    let moment = |row: &dyn Row| Some((row.chat(0)?, row.time(1)));

    // Accounts can share a short id. The `|| ''` keeps the planner to the index of accounts.
    let latest = format!("{SELECT} WHERE account = ?3 AND chat || '' BETWEEN ?1 AND ?2 ORDER BY seq DESC LIMIT 200");
    let mut recent = sql.rows(&latest, &[&chats[..], params![account.short()]].concat(), log::read)?;
    recent.reverse();
    let unscreened = format!("{SELECT} WHERE {OF_ACCOUNT} AND attention <= 1 AND attention = 0 ORDER BY chat, seq");
    let mut unscreened = sql.rows(&unscreened, chats, log::read)?;
    unscreened.sort_by_key(|message| message.seq);
    let due = format!("SELECT DISTINCT chat FROM messages WHERE {OF_ACCOUNT} AND attention <= 1 AND attention = 1");
    let wakes = format!("SELECT chat, wake_at FROM sessions WHERE {OF_ACCOUNT} AND wake_at IS NOT NULL");
    let outbox = format!("SELECT marked, item FROM outbox WHERE {OF_ACCOUNT} ORDER BY id");
    Ok(Recovered {
        last_seq: recent.last().map_or(last_seq, |newest| newest.seq.max(last_seq)),
        unscreened,
        due: sql.rows(&due, chats, |row| row.chat(0))?,
        wakes: sql.rows(&wakes, chats, moment)?,
        timers: sql.rows(&format!("SELECT chat, due FROM timers WHERE {OF_ACCOUNT} ORDER BY due"), chats, moment)?,
        outbox: sql.rows(&outbox, chats, |row| Some(OutboxItem { marked: row.int(0) != 0, ..row.json(1)? }))?,
        recent,
    })
}

/// Notes a position stored outside the log, where no index finds an account's highest.
pub(crate) fn note_position(tx: &mut Tx, chat: &ChatId, seq: Seq) {
    let highest = tx.issued.entry(chat.account.clone()).or_default();
    *highest = seq.max(*highest);
}

pub(crate) fn save_positions(tx: &mut Tx) -> Result<()> {
    let raise = "INSERT INTO accounts (account, epoch, last_seq) VALUES (?1, 0, ?2)
        ON CONFLICT (account) DO UPDATE SET last_seq = excluded.last_seq WHERE accounts.last_seq < excluded.last_seq";
    std::mem::take(&mut tx.issued)
        .into_iter()
        .try_for_each(|(account, seq)| tx.sql.execute(raise, params![&account, seq]))
}
