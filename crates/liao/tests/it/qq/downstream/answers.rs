//! One message gets one answer.

use liao_core::{
    async_trait,
    message::Message,
    outcome::Outcome,
    pipeline::{MessageHook, Priority, Verdict},
    plugin::{Plugin, PluginContext},
};
use liao_testkit::{
    downstream::Downstream,
    gateway::{Frame, Handling},
    model::Answer,
};
use serde_json::json;

use super::{LONG_WAIT, answered_by, behind, refusal, sent_texts, table};
use crate::{
    live::{ADMIN, BOT, GROUP, Live, USER, eventually},
    qq::{IN_GROUP, IN_PRIVATE, OTHER_USER, log, settled, shown, start},
};

#[tokio::test]
async fn what_a_downstream_bot_answers_no_model_does() {
    let (live, mut bot) = behind(LONG_WAIT, "").await;
    let asked = live.gateway.mention(GROUP, USER, "/jrrp");
    let event = bot.event().await;
    let reply = bot.answer(&event, "今日人品 87").await;
    assert_eq!(reply["data"]["message_id"], live.gateway.next_sent().await.id);
    assert_eq!(settled(&live, IN_GROUP, asked).await, answered_by("games"));

    for word in ["/wordle", "apple", "grape"] {
        let id = live.gateway.whisper(USER, word);
        let event = bot.event().await;
        bot.answer(&event, "再猜").await;
        assert_eq!(settled(&live, IN_PRIVATE, id).await, answered_by("games"));
    }
    assert_eq!(sent_texts(&live), ["今日人品 87", "再猜", "再猜", "再猜"]);
    assert!(live.model.requests().is_empty());
}

#[tokio::test]
async fn the_model_answers_the_rest_and_knows_what_was_said() {
    let (live, mut bot) = behind("", "slow_prefixes = ['/jrrp']").await;
    let asked = live.gateway.whisper(USER, "/jrrp");
    let event = bot.event().await;
    assert_eq!(settled(&live, IN_PRIVATE, asked).await, Outcome::LeftTo { bot: "games".into() });
    bot.answer(&event, "今日人品 87").await;
    eventually("the answer is logged", async || (log(&live, IN_PRIVATE).await.len() == 2).then_some(())).await;
    assert_eq!(settled(&live, IN_PRIVATE, asked).await, answered_by("games"));

    let request = shown(&live, |gateway| gateway.whisper(USER, "这算高吗")).await;
    let places =
        ["/jrrp", &format!("|games|{BOT}|you|"), "今日人品 87", "这算高吗"].map(|text| request.find(text).unwrap());
    assert!(places.is_sorted() && !request.contains("[said to you]"), "{request}");
    assert_eq!(live.model.requests().len(), 1);
    assert_eq!(bot.event().await["message"][0]["data"]["text"], "这算高吗");
}

#[tokio::test]
async fn an_answer_to_one_person_leaves_anothers_question_open() {
    let (live, mut bot) = behind(LONG_WAIT, "").await;
    let command = live.gateway.chatter(GROUP, USER, "/jrrp");
    live.gateway.mention(GROUP, OTHER_USER, "明天下雨吗");
    let event = bot.event().await;
    bot.event().await;
    bot.answer(&event, "今日人品 87").await;
    assert_eq!(settled(&live, IN_GROUP, command).await, answered_by("games"));
    assert_eq!(log(&live, IN_GROUP).await[1].outcome, Outcome::Waiting);
}

#[tokio::test]
async fn help_is_the_downstream_bots_if_it_has_one_and_other_commands_stay_liaos() {
    let (live, mut bot) = behind(LONG_WAIT, "slow_prefixes = ['/']").await;
    live.gateway.whisper(USER, "/reset");
    let reset = live.gateway.next_sent().await.text();
    let help = live.gateway.whisper(USER, "/help");
    let event = bot.event().await;
    assert_eq!(event["message_id"], help);
    bot.answer(&event, "AstrBot v4").await;
    assert_eq!(settled(&live, IN_PRIVATE, help).await, answered_by("games"));

    live.edit("chat.debounce_ms = 50");
    live.app().reload().await.unwrap();
    let help = live.gateway.whisper(USER, "/help");
    assert_eq!(bot.event().await["message_id"], help);
    let own = live.gateway.sent_containing("/why").await.text();
    assert_eq!(sent_texts(&live), [reset, "AstrBot v4".into(), own]);
}

#[tokio::test]
async fn help_is_left_to_a_bot_that_names_it_as_slow() {
    let (live, mut bot) = behind("chat.debounce_ms = 50", "slow_prefixes = ['/help']").await;
    let help = live.gateway.whisper(USER, "/help");
    let event = bot.event().await;
    assert_eq!(settled(&live, IN_PRIVATE, help).await, Outcome::LeftTo { bot: "games".into() });
    bot.answer(&event, "AstrBot v4").await;
    assert_eq!(sent_texts(&live), ["AstrBot v4"]);
}

#[tokio::test]
async fn of_two_bots_the_first_to_answer_is_heard() {
    let [games, tools] = [Downstream::listen().await, Downstream::listen().await];
    let live = start(&format!("{LONG_WAIT}\n{}{}", table(&games, "games", ""), table(&tools, "tools", ""))).await;
    let [mut games, mut tools] = [games.accept().await, tools.accept().await];
    let asked = live.gateway.chatter(GROUP, USER, "/sign");
    let event = tools.event().await;
    assert_eq!(games.event().await, event);
    let message = |words| json!([{"type": "reply", "data": {"id": asked.to_string()}}, super::text(words)]);
    tools.call("send_group_msg", json!({"group_id": GROUP, "message": message("签到成功")})).await;
    let reply = games.call("send_group_msg", json!({"group_id": GROUP, "message": message("已签到")})).await;
    assert!(refusal(&reply).contains("tools has answered"));
    assert_eq!(sent_texts(&live), ["签到成功"]);
    assert_eq!(settled(&live, IN_GROUP, asked).await, answered_by("tools"));
}

/// Takes the messages that say `mine`.
struct Taker;

#[async_trait]
impl Plugin for Taker {
    fn name(&self) -> &str {
        "taker"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(context.registrar.message_hook("take", Priority::NORMAL, Taker)?)
    }
}

#[async_trait]
impl MessageHook for Taker {
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        Ok(if message.typed_text() == "mine" { Verdict::Consume } else { Verdict::Pass })
    }
}

#[tokio::test]
async fn a_repeat_and_what_a_plugin_takes_do_not_go_down() {
    let listener = Downstream::listen().await;
    let live =
        Live::prepare(&format!("{LONG_WAIT}\n{}", table(&listener, "games", ""))).await.plugin(Taker).start().await;
    let mut bot = listener.accept().await;
    live.gateway.whisper(USER, "mine");
    let twice = live.gateway.private(USER).text("apple").event();
    (0..2).for_each(|_| live.gateway.push_frame(Frame::text(twice.to_string())));
    let event = bot.event().await;
    assert_eq!(event, twice);
    bot.answer(&event, "再猜").await;
    assert_eq!(settled(&live, IN_PRIVATE, event["message_id"].as_i64().unwrap()).await, answered_by("games"));
    let last = live.gateway.whisper(USER, "grape");
    assert_eq!(bot.event().await["message_id"], last);
}

#[tokio::test]
async fn a_run_that_is_under_way_leaves_a_new_message_to_the_downstream_bot() {
    let (live, mut bot) = behind("", "").await;
    live.gateway.script("friend_poke", |_| Handling::Withhold);
    live.model.push(Answer::call("send_poke", json!({"user_id": ADMIN}))).push(Answer::text("戳了"));
    live.gateway.whisper(ADMIN, "戳我一下");
    live.gateway.called("friend_poke", 1).await;
    live.edit(LONG_WAIT);
    live.app().reload().await.unwrap();
    live.gateway.whisper(ADMIN, "/jrrp");
    bot.event().await;
    bot.event().await;
    crate::qq::drained(&live).await;
    live.gateway.release();
    live.gateway.sent_containing("戳了").await;
    assert!(!live.model.last().text().contains("/jrrp"));
}

#[tokio::test]
async fn an_answer_is_erased_with_the_message_that_caused_it() {
    let (live, mut bot) = behind(LONG_WAIT, "").await;
    let asked = live.gateway.chatter(GROUP, USER, "/echo 我的住址");
    let event = bot.event().await;
    bot.answer(&event, "我的住址").await;
    eventually("the answer is logged", async || (log(&live, IN_GROUP).await.len() == 2).then_some(())).await;
    live.gateway.recall(asked);
    let is_erased = async || log(&live, IN_GROUP).await.iter().all(|line| line.segments.is_empty()).then_some(());
    eventually("both are erased", is_erased).await;
    assert_eq!(bot.event().await["notice_type"], "group_recall");
}
