//! Hooks at `notice`: joins, leaves, requests, and whatever else a gateway tells of.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    erasure::Sources,
    ids::{AccountId, ChatId, GroupId, UserId},
    message::{Notice, NoticeKind},
    pipeline::{NoticeHook, Priority},
    platform::{EventParser, Parsed},
    plugin::{Components, RegisterError},
    settings::LiveSettings,
};
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    dialogue::{Dialogue, Occasion},
    problems::Problems,
    remote::Remote,
    waits::Asker,
};
use crate::external::{
    manifest::{HookEntry, RAW_NOTICE},
    protocol::{NoticeView, ShownNotice, parse_reply},
};

const MOST_QUEUED: usize = 1000;

/// Queues the notices that one hook wants. Its tool is called for one after the other, beside the chats.
#[derive(Clone)]
pub struct RemoteNoticeHook {
    kinds: Option<Vec<String>>,
    queue: mpsc::Sender<ShownNotice>,
    settings: LiveSettings,
}

impl RemoteNoticeHook {
    /// What is queued when the plugin is unloaded is still dealt with.
    pub fn register(
        dialogue: Arc<Dialogue>,
        remote: Remote,
        entry: &HookEntry,
        problems: Arc<Problems>,
    ) -> Result<(), RegisterError> {
        let context = &dialogue.context;
        let (queue, mut queued) = mpsc::channel(MOST_QUEUED);
        let hook = Self { kinds: entry.kinds.clone(), queue, settings: context.bot.settings.clone() };
        if entry.kinds.iter().flatten().any(|kind| kind.starts_with(RAW_NOTICE)) {
            context.registrar.event_parser(&entry.name(), Priority::MAXIMUM, hook.clone())?;
        }
        context.registrar.notice_hook(&entry.name(), entry.priority, hook)?;
        let part = format!("the hook `{}`", entry.name());
        dialogue.common.clone().spawn(async move {
            while let Some(notice) = queued.recv().await {
                problems.note_call(&part, call(&dialogue, &remote, notice).await);
            }
        });
        Ok(())
    }

    fn wants(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|wanted| wanted == kind))
    }

    fn offer(&self, notice: ShownNotice) {
        if self.wants(&notice.kind) && self.queue.try_send(notice).is_err() {
            tracing::warn!("a hook at `notice` is {MOST_QUEUED} notices behind, and misses one");
        }
    }

    /// A OneBot notice that the manifest names by its type, or by that and its subtype.
    fn raw(&self, account: &AccountId, event: &Value) -> Option<ShownNotice> {
        let by_type = format!("{RAW_NOTICE}{}", event["notice_type"].as_str()?);
        let by_subtype = format!("{by_type}.{}", event["sub_type"].as_str().unwrap_or_default());
        let kind = [by_subtype, by_type].into_iter().find(|kind| self.wants(kind))?;
        let person = UserId::deserialize(&event["user_id"]).unwrap_or_else(|_| account.as_user());
        let chat = match GroupId::deserialize(&event["group_id"]) {
            Ok(group) if group != GroupId::onebot(0) => ChatId::group(account.clone(), group),
            _ => ChatId::private(account.clone(), person.clone()),
        };
        let settings = self.settings.get();
        let is_heard = settings.limits.shut_out_by(&chat, &person, settings.is_admin(&person)).is_none();
        is_heard.then(|| ShownNotice {
            kind,
            chat,
            person,
            details: JsonObject::from_iter([("data".into(), event.clone())]),
        })
    }
}

#[async_trait]
impl NoticeHook for RemoteNoticeHook {
    async fn run(&self, notice: &Notice) -> anyhow::Result<()> {
        self.offer(shown(notice));
        Ok(())
    }
}

/// It only looks on, so that liao reads the event as it would have.
impl EventParser for RemoteNoticeHook {
    fn parse(&self, account: &AccountId, event: &Value, _: &Components) -> Parsed {
        if let Some(notice) = self.raw(account, event) {
            self.offer(notice);
        }
        Parsed::Unknown
    }
}

/// The bot's own coming and going have kinds of their own, so that no welcome greets it.
fn shown(notice: &Notice) -> ShownNotice {
    let mut details: JsonObject = serde_json::from_value(json!(notice)).unwrap_or_default();
    details.retain(|key, _| key != "chat" && key != "person");
    let kind = details.remove("kind").unwrap_or_default();
    let is_coming_or_going = matches!(notice.kind, NoticeKind::Joined { .. } | NoticeKind::Left { .. });
    let whose = if is_coming_or_going && notice.chat.account.is(&notice.person) { "bot_" } else { "" };
    let kind = format!("{whose}{}", kind.as_str().unwrap_or_default());
    ShownNotice { kind, chat: notice.chat.clone(), person: notice.person.clone(), details }
}

async fn call(dialogue: &Arc<Dialogue>, remote: &Remote, notice: ShownNotice) -> anyhow::Result<()> {
    let chat = &notice.chat;
    let view = NoticeView { basics: dialogue.basics(), event: "notice", chat, notice: &notice };
    let reply = parse_reply(remote.call(view).await?)?;
    let asker = Asker { notice: Some(notice.clone()), ..remote.clone().into() };
    let sources = Sources::people([notice.person.clone()]);
    dialogue.apply(&asker, Occasion::Other { chat, person: Some(&notice.person), sources: &sources }, reply).await
}
