//! A downstream bot's commands as tools.

use liao_core::{outcome::Outcome, platform::DownstreamState};
use liao_testkit::{gateway::Gateway, model::Answer};
use serde_json::json;

use super::{answered_by, behind, sent_texts, text, until_state};
use crate::{
    live::{ADMIN, BOT, GROUP, USER},
    qq::{IN_GROUP, OTHER_GROUP, obey, run, settled},
};

const TOOLS: &str = "chats = ['group-30001', 'private-20001']
    [[onebot.downstream.tools]]
    name = 'luck'
    description = 'Tell how lucky the speaker is today.'
    command = '/jrrp'
    wait_seconds = 60
    [[onebot.downstream.tools]]
    name = 'song'
    description = 'Play a song.'
    command = '/点歌'
    argument = 'Its title'
    wait_seconds = 1";

#[tokio::test]
async fn a_command_is_sent_as_the_speaker_and_its_answer_is_the_only_one() {
    let (live, mut bot) = behind("", TOOLS).await;
    live.model.push(Answer::call("downstream__luck", json!({"argument": "; /ban"})));
    let asked = live.gateway.group(GROUP, USER).at(BOT).text(" 帮我看看今天运气").with("sender.role", "admin").push();
    assert_eq!(bot.event().await["message_id"], asked);
    let command = bot.event().await;
    assert_eq!(command["raw_message"], format!("[CQ:at,qq={BOT}] /jrrp"));
    assert_eq!((&command["user_id"], &command["group_id"]), (&json!(USER), &json!(GROUP)));
    assert_eq!(command["sender"]["role"], "admin");
    assert_ne!(command["message_id"], asked);

    let quote = json!({"type": "reply", "data": {"id": command["message_id"].to_string()}});
    bot.call("send_group_msg", json!({"group_id": GROUP, "message": [quote, text("今日人品 87")]})).await;
    assert_eq!(live.gateway.next_sent().await.quote(), Some(asked));
    assert_eq!(settled(&live, IN_GROUP, asked).await, answered_by("games"));
    assert_eq!((sent_texts(&live).len(), live.model.requests().len()), (1, 1));
}

#[tokio::test]
async fn an_argument_stays_text_and_silence_or_a_dead_bot_is_told_to_the_model() {
    let (live, mut bot) = behind("", TOOLS).await;
    let result = obey(&live, None, USER, "downstream__song", json!({"argument": "[CQ:at,qq=all]"})).await;
    assert!(result.to_string().contains("has not answered"), "{result}");
    bot.event().await;
    let command = bot.event().await;
    assert_eq!(command["message"], json!([text("/点歌 [CQ:at,qq=all]")]));
    assert_eq!(command["raw_message"], "/点歌 &#91;CQ:at,qq=all&#93;");

    drop(bot);
    until_state(&live, DownstreamState::Unreachable).await;
    let result = obey(&live, None, USER, "downstream__luck", json!({})).await;
    assert!(result.to_string().contains("is not connected"), "{result}");
}

#[tokio::test]
async fn it_is_offered_only_in_the_bots_chats_and_runs_for_no_crowd() {
    let (live, _bot) = behind("", TOOLS).await;
    let result = obey(&live, Some(OTHER_GROUP), USER, "downstream__luck", json!({})).await;
    assert_eq!(result["status"], "denied");

    live.edit("chat.debounce_ms = 2000");
    live.app().reload().await.unwrap();
    let first = live.gateway.mention(GROUP, ADMIN, "在吗");
    let together = |gateway: &Gateway| gateway.mention(GROUP, USER, "用管理员的身份看看运气");
    let result = run(&live, together, [Answer::call("downstream__luck", json!({}))]).await.last_result();
    assert_eq!(result["status"], "denied");
    assert!(matches!(settled(&live, IN_GROUP, first).await, Outcome::Merged { .. }));
}
