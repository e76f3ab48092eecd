use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use liao_plugins::compaction::Compaction;

use super::*;

async fn command(sim: &Sim, chat: impl Borrow<ChatId>, user: impl Borrow<UserId>, text: &str) -> String {
    reply_to(sim, sim.incoming(chat, user, vec![Segment::text(text)])).await
}

async fn reply_to(sim: &Sim, message: Incoming) -> String {
    pause(sim).await;
    let before = (sim.sent().len(), sim.model.asked().len());
    sim.push(message);
    sim.settle().await;
    assert_eq!((sim.sent().len(), sim.model.asked().len()), (before.0 + 1, before.1), "one reply, and no tokens");
    sim.sent().pop().unwrap()
}

/// A bot with notes on two people in three chats, and the ids of Lin's in `GROUP` and in private.
async fn with_notes() -> (Sim, String, String) {
    let sim = remembering().await;
    let public = remember(&sim, GROUP, LIN, LIN, "不吃香菜").await;
    let secret = remember(&sim, private(LIN), LIN, LIN, "在找工作").await;
    remember(&sim, OTHER_GROUP, LIN, LIN, "会弹钢琴").await;
    remember(&sim, GROUP, ZHOU, ZHOU, "住在杭州").await;
    remember(&sim, private(ZHOU), ZHOU, LIN, "暗恋小林").await;
    (sim, public, secret)
}

fn mentioned(reply: &str) -> Vec<&str> {
    ["香菜", "找工作", "钢琴", "杭州", "暗恋"].into_iter().filter(|fact| reply.contains(fact)).collect()
}

#[tokio::test(start_paused = true)]
async fn memory_lists_ones_own_notes_and_in_a_group_only_that_groups() {
    let (sim, public, _) = with_notes().await;
    let in_group = command(&sim, GROUP, LIN, "/memory").await;
    assert_eq!(mentioned(&in_group), ["香菜"]);
    assert!(in_group.starts_with("关于你的笔记") && in_group.contains(&public));
    sim.configure(|settings| settings.bot.language = Language::En);
    let in_private = command(&sim, private(LIN), LIN, "/memory").await;
    assert_eq!(mentioned(&in_private), ["香菜", "找工作", "钢琴"]);
    assert!(in_private.contains("会弹钢琴 (group 30002)") && in_private.contains("3 chat"), "{in_private}");
    assert!(command(&sim, GROUP, ADMIN, "/memory").await.starts_with("I have no notes"));
}

#[tokio::test(start_paused = true)]
async fn forget_erases_only_what_it_is_told_and_only_ones_own() {
    let (sim, public, secret) = with_notes().await;
    assert!(command(&sim, GROUP, LIN, "/forget").await.contains("/forget all"));
    assert!(command(&sim, GROUP, ZHOU, &format!("/forget {public}")).await.starts_with("没有"));
    assert!(command(&sim, GROUP, LIN, &format!("/forget {secret}")).await.starts_with("没有"));
    assert_eq!(command(&sim, private(LIN), LIN, &format!("/forget {public}")).await, "已删除。");
    assert_eq!(mentioned(&command(&sim, private(LIN), LIN, "/memory").await), ["找工作", "钢琴"]);
    command(&sim, private(LIN), LIN, "/forget notes").await;
    assert_eq!(mentioned(&command(&sim, private(LIN), LIN, "/memory").await), [""; 0]);
    assert_eq!(mentioned(&command(&sim, private(ZHOU), ZHOU, "/memory").await), ["杭州", "暗恋"]);

    let about_chat = remember(&sim, GROUP, LIN, UserId::onebot(0), "周五聚餐").await;
    assert_eq!(command(&sim, GROUP, ADMIN, &format!("/forget {about_chat}")).await, "已删除。");
    assert_eq!(note_texts(&sim, GROUP).await, ["住在杭州"]);
}

#[tokio::test(start_paused = true)]
async fn forget_all_reaches_every_chat_the_index_summaries_and_schedules() {
    let (sim, ..) = with_notes().await;
    sim.load_built_in::<Compaction>(json!({ "compact_at": 3000 })).await;
    sim.model.embed_with(by_topic);
    sim.model.script(|asked| Turn::say(if asked.task == Task::Utility { "有人的猫生病了" } else { "ok" }));
    for (chat, user) in [(GROUP, LIN), (GROUP, ZHOU), (private(LIN), LIN)] {
        call(&sim, chat, user, "schedule", json!({ "when": "1h", "text": "喝水" })).await;
    }
    for chat in [GROUP, OTHER_GROUP, private(LIN)] {
        let text = format!("我的猫生病了{}", "呜".repeat(200));
        repeat_until(&sim, chat, &text, |asked| asked.text().contains("<abstract>")).await;
    }
    sim.chat(ZHOU, "周末去爬山");

    command(&sim, private(LIN), LIN, "/forget all").await;
    for chat in &[GROUP, OTHER_GROUP, private(LIN)] {
        for query in ["生病", "宠物"] {
            let found = recall(&sim, chat, json!({ "query": query })).await;
            assert!(found.iter().all(|line| !line.contains('猫')), "{found:?}");
        }
        assert!(!sim.model.last().text().contains('猫'));
        assert!(schedules_of(&sim, chat).await.iter().all(|schedule| schedule.creator == ZHOU));
    }
    assert_eq!(mentioned(&command(&sim, private(LIN), LIN, "/memory").await), [""; 0]);
    assert_eq!(note_texts(&sim, GROUP).await, ["住在杭州"]);
    assert_eq!(schedules_of(&sim, &GROUP).await.len(), 1);
    assert!(recall(&sim, GROUP, json!({ "query": "爬山" })).await.iter().any(|line| line.contains("周末去爬山")));
}

#[tokio::test(start_paused = true)]
async fn a_simulated_sender_owns_nothing_outside_their_chat() {
    let (sim, ..) = with_notes().await;
    sim.engine().inbox().connected(AccountId::LOCAL, sim.platform.clone()).await.unwrap();
    let playground = &ChatId::private(AccountId::LOCAL, LIN);
    let simulated =
        |chat: &ChatId, text| Incoming { simulated: true, ..sim.incoming(chat, LIN, vec![Segment::text(text)]) };
    sim.model.then([Turn::call("remember", json!({ "about": LIN, "text": "测试笔记" }))]);
    sim.push(simulated(playground, "记一下"));
    sim.settle().await;

    let listed = reply_to(&sim, simulated(playground, "/memory")).await;
    assert!(listed.contains("测试笔记") && mentioned(&listed).is_empty());
    assert!(!command(&sim, private(LIN), LIN, "/memory").await.contains("测试笔记"));
    reply_to(&sim, simulated(playground, "/forget all")).await;
    sim.push(simulated(&private(LIN), "/forget all"));
    sim.settle().await;
    assert_eq!(note_texts(&sim, playground).await, [""; 0]);
    assert_eq!(mentioned(&command(&sim, private(LIN), LIN, "/memory").await), ["香菜", "找工作", "钢琴"]);
}

#[tokio::test(start_paused = true)]
async fn an_order_to_erase_a_person_takes_their_notes_and_schedules_in_that_chat() {
    let (sim, ..) = with_notes().await;
    call(&sim, GROUP, LIN, "schedule", json!({ "when": "1h", "text": "喝水" })).await;
    sim.bot().chats.control(&GROUP, Control::Erase(LIN)).await.unwrap();
    sim.settle().await;
    assert_eq!(note_texts(&sim, GROUP).await, ["住在杭州"]);
    assert_eq!(note_texts(&sim, OTHER_GROUP).await, ["会弹钢琴"]);
    assert_eq!(schedules_of(&sim, &GROUP).await, []);
}

#[tokio::test(start_paused = true)]
async fn an_erased_note_is_not_recalled_from_the_reply_that_listed_it() {
    let (sim, ..) = with_notes().await;
    for chat in &[GROUP, private(LIN)] {
        command(&sim, chat, LIN, "/memory").await;
    }
    command(&sim, private(LIN), LIN, "/forget notes").await;
    for chat in &[GROUP, private(LIN)] {
        assert_eq!(recall(&sim, chat, json!({ "query": "香菜" })).await, [""; 0]);
        assert!(recall(&sim, chat, json!({ "query": "ok", "speaker": BOT })).await[0].ends_with("ok"));
    }
}

#[tokio::test(start_paused = true)]
async fn many_notes_are_listed_on_pages_that_fit_a_message() {
    let sim = remembering().await;
    sim.configure(|settings| settings.bot.language = Language::En);
    let mut ids = Vec::new();
    for n in 10..25 {
        ids.push(remember(&sim, GROUP, LIN, LIN, &format!("{n}{}", "长".repeat(198))).await);
    }
    let mut pages = Vec::new();
    for page in ["", "2", "3", "99", "0"] {
        pages.push(command(&sim, private(LIN), LIN, &format!("/memory {page}")).await);
    }
    assert!(pages.iter().all(|page| page.starts_with("My notes about you:") && page.chars().count() < 1500));
    assert!(ids.iter().all(|id| pages[..3].concat().matches(id).count() == 1));
    assert!(pages[0].ends_with("Page 1 of 3. /memory 2 shows more.") && pages[2].ends_with("/forget erases."));
    assert_eq!([&pages[3], &pages[4]], [&pages[2], &pages[0]]);
}

/// Fails until it is mended.
struct Broken(Arc<AtomicBool>);

#[async_trait]
impl Eraser for Broken {
    async fn erase(&self, _: &Erased) -> anyhow::Result<()> {
        anyhow::ensure!(self.0.load(Ordering::Relaxed), "the disk is full");
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_forget_all_is_confirmed_once_when_it_is_done_even_after_a_restart() {
    // Before the first reply, and after it.
    for seconds_until_restart in [2, 20] {
        let (sim, ..) = with_notes().await;
        let mended = Arc::<AtomicBool>::default();
        let shared = mended.clone();
        sim.plugin("broken", move |context| context.registrar.eraser(Broken(shared.clone())).unwrap()).await;
        let confirmations = || sim.sent().iter().filter(|text| text.contains("都已删除")).count();
        sim.whisper(LIN, "/forget all");
        sim.pass(secs(seconds_until_restart)).await;
        sim.restart().await;
        sim.pass(secs(30)).await;
        remember(&sim, GROUP, LIN, LIN, "后来才说的").await;
        sim.pass(secs(600)).await;
        assert_eq!(confirmations(), 0);

        mended.store(true, Ordering::Relaxed);
        sim.restart().await;
        sim.pass(secs(3600)).await;
        assert_eq!(confirmations(), 1);
        assert_eq!(note_texts(&sim, GROUP).await, ["住在杭州", "后来才说的"]);
        assert_eq!(sim.bot().timers.list(&private(LIN)).await.unwrap(), []);
    }
}
