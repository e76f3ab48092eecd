//! Commands that take long.

use liao::{Timestamp, ids::ChatId, plugin::Timer};

use super::*;
use crate::live::{BOT, GROUP};

const FAILED: &str = "命令没有执行成功。";

fn group() -> ChatId {
    format!("{BOT}/group-{GROUP}").parse().unwrap()
}

async fn timers(live: &Live, count: usize) -> Vec<Timer> {
    let list = async || live.app().bot().timers.list(&group()).await.ok().filter(|timers| timers.len() == count);
    eventually(&format!("{count} commands are in the background"), list).await
}

/// A bot in whose group a command waits for the file `go`, and the id of that command.
async fn busy(then: &str) -> (Live, i64) {
    let live = with_puppet("", COMMAND).await.start().await;
    let id = live.gateway.chatter(GROUP, USER, &format!("/do until go {then}"));
    timers(&live, 1).await;
    (live, id)
}

#[tokio::test]
async fn the_chat_goes_on_and_the_reply_comes_later_also_across_a_reload() {
    let (live, id) = busy("").await;
    live.gateway.mention(GROUP, USER, "still there?");
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    live.edit("[plugins.puppet]\nword = 'anew'");
    eventually("it is reloaded", async || ask(&live, "/do").await.ends_with("anew").then_some(())).await;

    live.write("plugin-data/puppet/go", "");
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.text(), sent.quote()), ("command first".into(), Some(id)));
    timers(&live, 0).await;
}

#[tokio::test]
async fn its_sender_is_told_if_it_fails_and_if_too_many_are_running() {
    let (live, _) = busy("fail").await;
    for n in 0..3 {
        live.gateway.chatter(GROUP, USER, &format!("/do hang {n}"));
    }
    assert!(live.gateway.next_sent().await.text().contains("还没做完"));
    live.write("plugin-data/puppet/go", "");
    assert_eq!(live.gateway.next_sent().await.text(), FAILED);
}

#[tokio::test]
async fn its_sender_is_told_if_liao_ends_first() {
    let (mut live, id) = busy("").await;
    live.stop().await;
    no_process_left(&live, PROCESSES).await;
    let live = live.start().await;
    assert_eq!(ask(&live, "back again?").await, "ok");
    let timer = timers(&live, 1).await.remove(0);
    assert!(timer.due.duration_since(Timestamp::now()).as_mins() >= 9, "a command has ten minutes");
    live.app().bot().timers.set(Timer { due: Timestamp::now(), ..timer }).await.unwrap();
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.text(), sent.quote()), (FAILED.into(), Some(id)));
}

#[tokio::test]
async fn one_that_is_taken_back_or_stopped_gets_no_reply() {
    let (live, id) = busy("").await;
    live.gateway.recall(id);
    live.gateway.mention(GROUP, USER, "never mind");
    live.gateway.next_sent().await;
    live.write("plugin-data/puppet/go", "");
    timers(&live, 0).await;

    live.gateway.chatter(GROUP, USER, "/do hang");
    timers(&live, 1).await;
    live.app().bot().chats.control(&group(), liao::bot::Control::Stop).await.unwrap();
    timers(&live, 0).await;
    assert_eq!(ask(&live, "/do").await, "command first");
    assert_eq!(live.gateway.sent().len(), 2);
}
