//! One bot on QQ and on the forum at once, where two people have the id 20000.

use std::sync::Arc;

use liao_core::all::*;
use liao_plugins::{commands::Commands, memory::Memory};
use serde_json::json;

use crate::sim::*;

const FORUM_BOT: AccountId = AccountId::from_static("forum:10001");
/// Has the digits of QQ's `ADMIN`.
const NAMESAKE: UserId = UserId::from_static("forum:20000");
const FORUM_GROUP: ChatId = ChatId::group(FORUM_BOT, GroupId::from_static("forum:30001"));
const FORUM_PRIVATE: ChatId = ChatId::private(FORUM_BOT, NAMESAKE);

struct Both {
    sim: Sim,
    forum: Arc<Forum>,
}

impl Both {
    async fn start() -> Self {
        let sim = Sim::start().await;
        sim.load_built_in::<Commands>(json!({})).await;
        sim.load_built_in::<Memory>(json!({})).await;
        sim.configure(|settings| settings.bot.language = Language::En);
        let forum = Arc::new(Forum::new(sim.clock));
        sim.engine().inbox().connected(FORUM_BOT, forum.clone()).await.unwrap();
        Self { sim, forum }
    }

    /// What QQ's 20000 is answered.
    async fn on_qq(&self, chat: ChatId, text: &str) -> String {
        let before = self.sim.sent().len();
        self.sim.address(chat, ADMIN, text);
        self.sim.pass(secs(10)).await;
        self.sim.sent()[before..].concat()
    }

    /// What the forum's 20000 is answered.
    async fn on_forum(&self, chat: ChatId, text: &str) -> String {
        let before = self.forum.posted().len();
        let id = self.forum.next_id(&chat.key);
        let incoming = member_message(&chat, &NAMESAKE, id, self.sim.clock.now(), addressing(&chat, text));
        self.forum.hear(&incoming);
        self.sim.event(PlatformEvent::Message(incoming));
        self.sim.pass(secs(10)).await;
        assert_eq!(self.forum.faults(), [""; 0]);
        self.forum.posted()[before..].iter().map(Posted::text).collect()
    }

    fn remember_next(&self, text: &str) {
        self.sim.model.then([Turn::call("remember", json!({ "about": 20000, "text": text }))]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_namesake_of_an_admin_has_none_of_their_rights() {
    let both = Both::start().await;
    let for_admins = Rule { level: Level::Admin, ..Rule::ANYONE };
    let for_the_listed = Rule { level: Level::WhiteList, white_list: vec![ADMIN], ..Rule::ANYONE };
    let rules = [("recall".to_owned(), for_admins), ("remember".to_owned(), for_the_listed)];
    both.sim.configure(|settings| settings.permissions = std::collections::BTreeMap::from(rules).into());
    let call_both = || {
        let recall = Turn::call("recall", json!({ "query": "tea" }));
        both.sim.model.then([recall.and("remember", json!({ "about": 20000, "text": "likes tea" }))]);
    };
    let statuses = || both.sim.model.last().results().iter().map(|result| result.status).collect::<Vec<_>>();

    call_both();
    both.on_qq(private(ADMIN), "hello").await;
    assert_eq!(statuses(), [ToolStatus::Ok; 2]);
    call_both();
    both.on_forum(FORUM_PRIVATE, "hello").await;
    assert_eq!(statuses(), [ToolStatus::Denied; 2]);
    assert!(!both.sim.model.last().system.contains("20000"), "the model is not told that they are an admin");

    assert!(both.on_qq(GROUP, "/help").await.contains("/model"));
    assert_eq!(both.on_forum(FORUM_GROUP, "/mode companion").await, "You may not use this command.");
    both.sim.configure(|settings| settings.bot.admins = vec![NAMESAKE]);
    assert!(both.on_forum(FORUM_GROUP, "/help").await.contains("/model"));
    assert!(!both.on_qq(GROUP, "/help").await.contains("/model"));
}

#[tokio::test(start_paused = true)]
async fn lists_name_one_realms_people_and_groups() {
    let both = Both::start().await;
    both.sim.configure(|settings| {
        settings.bot.admins.clear();
        settings.limits.deny_users = vec![ADMIN];
        settings.limits.deny_groups = GROUP.key.group().into_iter().cloned().collect();
    });
    assert_eq!(both.on_qq(private(ADMIN), "hello").await, "");
    assert_eq!(both.on_forum(FORUM_GROUP, "hello").await, "ok");
}

#[tokio::test(start_paused = true)]
async fn namesakes_have_their_own_notes_and_are_erased_apart() {
    let both = Both::start().await;
    both.remember_next("likes tea");
    both.on_qq(GROUP, "I like tea").await;
    both.remember_next("likes coffee");
    both.on_forum(FORUM_GROUP, "I like coffee").await;
    assert!(!both.sim.model.last().text().contains("like tea") && !both.sim.model.last().text().contains("likes tea"));
    let listed = both.on_forum(FORUM_PRIVATE, "/memory").await;
    assert!(listed.contains("likes coffee") && !listed.contains("likes tea"), "{listed}");

    both.on_forum(FORUM_PRIVATE, "/forget all").await;
    both.on_forum(FORUM_GROUP, "what do I drink?").await;
    assert!(!both.sim.model.last().text().contains("coffee"));
    both.on_qq(GROUP, "what do I drink?").await;
    assert!(both.sim.model.last().text().contains("I like tea"));
    assert!(both.on_qq(private(ADMIN), "/memory").await.contains("likes tea"));
}

#[tokio::test(start_paused = true)]
async fn namesakes_have_their_own_budgets() {
    let both = Both::start().await;
    both.sim.configure(|settings| {
        settings.bot.admins.clear();
        settings.limits.user_daily_tokens = 3000;
    });
    for _ in 0..20 {
        both.on_qq(GROUP, "hello").await;
    }
    let id = both.sim.whisper(ADMIN, "hello");
    both.sim.settle().await;
    assert_eq!(both.sim.logged(private(ADMIN), id).await.outcome.setting(), Some("limits.user_daily_tokens"));
    assert_eq!(both.on_forum(FORUM_GROUP, "hello").await, "ok");
}
