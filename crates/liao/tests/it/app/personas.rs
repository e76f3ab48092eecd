//! The library in `personas/`, `/persona`, and a persona's own names.

use liao_testkit::model::Answer;

use crate::live::{
    ADMIN, GROUP, Live, USER,
    cards::{card, png_with},
};

const CAT: &str = "---\nname: 小橘\naliases: [橘子]\n---\n一只猫。";

async fn with_personas() -> Live {
    let live = Live::prepare("bot.language = 'en'").await;
    let live = live.file("personas/world.json", r#"{"entries": {"0": {"key": ["forest"], "content": "Old."}}}"#);
    let live = live.file("personas/card.json", r#"{"name": "an otter"}"#).file("personas/猫娘.md", "a cat");
    live.file("personas/private-20002.md", "someone else's").file("personas/card.png", b"\x89PNG").spawn().await
}

async fn persona(live: &Live, args: &str) -> String {
    live.gateway.whisper(ADMIN, &format!("/persona {args}"));
    live.gateway.next_sent().await.text()
}

#[tokio::test]
async fn a_file_in_personas_is_chosen_by_its_name_and_never_overwritten() {
    let live = with_personas().await;
    for (name, text) in [("card.json", "an otter"), ("猫娘", "a cat"), ("personas/Card.JSON", "an otter")] {
        persona(&live, name).await;
        assert!(persona(&live, "").await.contains(text), "{name}");
    }
    for text in ["你是海盗/诗人", "You love node.js", "Pirate."] {
        persona(&live, text).await;
        assert_eq!(persona(&live, "").await.lines().nth(1), Some(text));
    }
    assert!(live.read("personas/card.json").contains("an otter"));
}

#[tokio::test]
async fn any_other_file_is_no_persona() {
    let live = with_personas().await;
    #[cfg(unix)]
    std::os::unix::fs::symlink("../liao.toml", live.home().join("personas/link.md")).unwrap();
    let before = persona(&live, "").await;
    let settings = live.home().join("liao.toml").display().to_string();
    let names = ["gone.md", "我的 角色卡.json", "liao.toml", "../liao.toml", "personas/../liao.db", &settings];
    for name in names.into_iter().chain(["link.md", "card.png", "private-20002.md", "3"]) {
        let said = persona(&live, name).await;
        assert!(said.contains("no such persona") && said.ends_with(":\n1. card.json\n2. 猫娘.md"), "{name}: {said}");
    }
    assert_eq!(persona(&live, "").await, before);
}

#[tokio::test]
async fn a_misspelt_name_or_another_bots_subcommand_replaces_no_persona() {
    let live = with_personas().await;
    persona(&live, "You are a pirate.").await;
    let before = persona(&live, "").await;
    for listing in ["list", "列表", "view 猫娘"] {
        assert_eq!(persona(&live, listing).await, before, "{listing}");
    }
    for name in ["猫酿", "Seraphina", "雷电将军"] {
        assert!(persona(&live, name).await.starts_with("No persona has that name."), "{name}");
    }
    assert_eq!(persona(&live, "").await, before);
}

#[tokio::test]
async fn each_mode_shows_the_built_in_persona_that_it_speaks_with() {
    for (mode, start) in [("companion", "你是大家的老熟人"), ("assistant", "你是这里的熟人")] {
        let live = Live::prepare(&format!("chat.mode = '{mode}'")).await.start().await;
        assert!(persona(&live, "").await.starts_with(&format!("当前人设：小聊\n{start}")), "{mode}");
    }
}

#[tokio::test]
async fn the_library_is_listed_and_picked_from_by_number_name_or_alias() {
    let live = Live::prepare("").await.file("personas/cat.md", CAT);
    let live = live.file("personas/hutao.png", png_with(&[("chara", &card("胡桃"))])).start().await;
    for (written, name) in [("2", "胡桃"), ("橘子", "小橘"), ("胡桃", "胡桃")] {
        assert!(persona(&live, written).await.contains(&format!("叫我「{name}」")), "{written}");
    }
    let listed = persona(&live, "").await;
    assert!(listed.starts_with("当前人设：胡桃\n古灵精怪"), "{listed}");
    assert!(listed.ends_with("1. 小橘 (cat.md)\n2. 胡桃 (hutao.png) ← 当前"), "{listed}");

    live.write("personas/cat.md", CAT.replace("小橘", "大橘猫"));
    assert!(persona(&live, "").await.contains("1. 大橘猫 (cat.md)"));
    persona(&live, "default").await;
    assert!(persona(&live, "").await.starts_with("当前人设：小聊"));
}

#[tokio::test]
async fn people_are_told_to_call_a_card_without_its_subtitle() {
    let picture = png_with(&[("chara", &card("胡桃（往生堂）"))]);
    let live = Live::prepare("").await.file("personas/hutao.png", picture).start().await;
    assert!(persona(&live, "1").await.contains("叫我「胡桃」"));
}

#[tokio::test]
async fn a_personas_names_call_it_in_its_chat_only() {
    let live = Live::prepare("chats.group-30001.persona_file = 'cat.md'").await.file("cat.md", CAT).start().await;
    live.gateway.chatter(GROUP + 1, USER, "小橘，在吗");
    live.gateway.chatter(GROUP, USER + 1, "小聊，在吗");
    for (count, text) in ["小橘，几点了", "橘子，吃了吗", "@小聊 早"].into_iter().enumerate() {
        live.gateway.chatter(GROUP, USER + 2 + count as i64, text);
        live.gateway.next_sent().await;
        assert_eq!(live.model.requests().len(), count + 1);
        assert!(live.model.last().last_user().contains(text));
    }
    let system = live.model.last().system().to_owned();
    assert!(
        system.starts_with("<persona>一只猫。</persona>") && system.contains("You are 小橘(10001). Also called 橘子.")
    );

    live.gateway.chatter(GROUP + 1, USER, "小聊，在吗");
    live.gateway.next_sent().await;
    assert!(live.model.last().system().contains("You are 小聊("));
}

#[tokio::test]
async fn the_judge_knows_the_persona_by_its_names() {
    let toml = "bot.persona_file = 'cat.md'\ntasks.gate = ['fake/judge']\n\
        [chat]\nmode = 'companion'\nenable_programmatic_controller = false\ngate.pause_seconds = 0";
    let live = Live::prepare(toml).await.file("cat.md", CAT).start().await;
    live.model.push(Answer::text(r#"{"should_respond": false}"#));
    live.gateway.chatter(GROUP, USER, "有人知道小橘会不会抓老鼠吗？");
    let judged = live.model.request_where(|request| request.model() == "judge").await;
    assert!(judged.system().contains("小橘 / 橘子") && !judged.system().contains("小聊"), "{}", judged.system());
}
