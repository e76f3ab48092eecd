//! What MaiBot has learned or been given: facts about people, slang and documents.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use jiff::tz::TimeZone;
use liao_core::ids::{ChatId, UserId};
use serde_json::Value;

use super::{QQ, chats::Chats};
use crate::{
    database::Database,
    found::{Document, Found, Note, Subject},
    left::Why,
    values::{self, Loose, file_name, names_in},
};

const BASE: &str = "maibot";

pub fn read(
    data: &Path,
    settings: &Value,
    database: &Database,
    chats: &Chats,
    zone: &TimeZone,
    found: &mut Found,
) -> anyhow::Result<()> {
    let folder = settings["a_memorix"]["storage"]["data_dir"].as_str().unwrap_or("a-memorix");
    let store = Database::open(&data.join(folder.trim_start_matches("data/")).join("metadata/metadata.db"))?;
    let mut paragraphs = store.table("paragraphs")?;
    for paragraph in &mut paragraphs {
        paragraph["metadata"] = paragraph["metadata"].parsed();
    }
    paragraphs.retain(|it| !it["is_deleted"].is_on() && it["metadata"]["memory_change"]["valid_to"].is_null());
    let (facts, others) = paragraphs.into_iter().partition(|it| it["source"].text().starts_with("person_fact:"));

    read_facts(facts, &database.table("person_info")?, chats, zone, found);
    read_slang([database.table("jargons")?, database.table("jargon")?].concat(), chats, found);
    read_documents(others, &data.join("openie"), found)
}

/// A fact holds in the chat in which it was learned. Before 1.0 that is not stored, and MaiBot used it in all.
fn read_facts(paragraphs: Vec<Value>, people: &[Value], chats: &Chats, zone: &TimeZone, found: &mut Found) {
    let by_id: BTreeMap<_, _> = people.iter().map(|person| (person["person_id"].text(), person)).collect();
    let mut without_chat = 0;
    let mut add = |person: &Value, text: &str, session: &str, at: &Value| {
        let id = person["user_id"].number().filter(|_| person["platform"] == QQ);
        let chats = match session {
            "" => Vec::from_iter(id.and_then(|id| chats.of_person.get(&id)).into_iter().flatten().cloned()),
            session => Vec::from_iter(chats.by_session.get(session).cloned()),
        };
        match id.filter(|_| !chats.is_empty()) {
            Some(id) => {
                let subject = Subject::Person(UserId::onebot(id));
                found.notes.push(Note { chats, subject, text: text.into(), at: at.moment(zone) });
            }
            None => without_chat += 1,
        }
    };
    for fact in paragraphs.iter().rev() {
        let person = by_id.get(fact["source"].text().trim_start_matches("person_fact:")).copied();
        // MaiBot's own script has copied these from `memory_points`.
        if !fact["metadata"]["external_id"].text().starts_with("person_memory:") {
            let session = fact["metadata"]["chat_id"].text();
            add(person.unwrap_or(&Value::Null), fact["content"].text(), session, &fact["created_at"]);
        }
    }
    for person in people {
        for point in person["memory_points"].parsed().texts().into_iter().rev() {
            // It is written `category:text:weight`.
            let text =
                point.split_once(':').and_then(|(_, rest)| rest.rsplit_once(':')).map_or(point, |(text, _)| text);
            add(person, text, "", person["last_known_time"].or_else(&person["last_know"]));
        }
    }
    found.leave("person_info", Why::NoChat(without_chat));
}

fn read_slang(mut terms: Vec<Value>, chats: &Chats, found: &mut Found) {
    terms.retain(|term| term["is_jargon"].is_on() && !term["meaning"].text().is_empty());
    terms.sort_by_key(|term| Reverse((term["created_by"] == "MANUAL", term["count"].as_i64())));
    let mut without_chat = 0;
    for term in terms {
        let mut used_in: BTreeSet<&ChatId> =
            sessions_of(&term).iter().filter_map(|it| chats.by_session.get(it)).collect();
        used_in.extend(chats.by_session.values().filter(|chat| term["is_global"].is_on() && chat.key.is_group()));
        if used_in.is_empty() {
            without_chat += 1;
            continue;
        }
        found.notes.push(Note {
            chats: used_in.into_iter().cloned().collect(),
            subject: Subject::Term(term["content"].text().into()),
            text: term["meaning"].text().into(),
            at: None,
        });
    }
    found.leave("jargon", Why::NoChat(without_chat));
}

/// They are an object of counts, a list of pairs, or in the oldest rows one session.
fn sessions_of(term: &Value) -> Vec<String> {
    let stored = term["session_id_dict"].or_else(&term["chat_id"]);
    match stored.parsed() {
        Value::Object(counts) => counts.into_iter().map(|(session, _)| session).collect(),
        Value::Array(pairs) => pairs.iter().map(|pair| pair[0].text().into()).collect(),
        _ => vec![stored.text().into()],
    }
}

/// Every chat can quote a knowledge base, so what was noted of one chat stays out of it.
fn read_documents(paragraphs: Vec<Value>, extracted: &Path, found: &mut Found) -> anyhow::Result<()> {
    let is_of_a_chat =
        |it: &Value| it["source"].text().starts_with("chat_summary") || !it["metadata"]["chat_id"].text().is_empty();
    let (of_chats, given): (Vec<_>, Vec<_>) = paragraphs.into_iter().partition(is_of_a_chat);
    found.leave("chat_summary", Why::Entries(of_chats.len()));
    let mut texts = BTreeMap::<String, String>::new();
    let mut add = |source: &str, paragraph: &Value| {
        let name = source.rsplit([':', '/', '\\']).next().unwrap_or_default();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        texts.entry(file_name(stem)).or_default().extend([paragraph.text(), "\n\n"]);
    };
    given.iter().for_each(|paragraph| add(paragraph["source"].text(), &paragraph["content"]));
    // Before 1.0, these files are what its knowledge was built from.
    for name in names_in(extracted).iter().filter(|name| given.is_empty() && name.ends_with(".json")) {
        values::read(&extracted.join(name))?["docs"].items().iter().for_each(|it| add(name, &it["passage"]));
    }
    if !texts.is_empty() {
        found.add("chat.knowledge", vec![BASE]);
    }
    found.documents.extend(texts.into_iter().map(|(name, text)| Document { base: BASE.into(), name, text }));
    Ok(())
}
