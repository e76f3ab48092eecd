//! `/persona` with the name of a file.

use crate::live::{ADMIN, Live};

async fn with_personas() -> Live {
    let live = Live::prepare("bot.language = 'en'").await;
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
        assert_eq!(persona(&live, "").await, text);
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
    for name in names.into_iter().chain(["link.md", "card.png", "private-20002.md"]) {
        let said = persona(&live, name).await;
        assert!(said.contains("no such persona") && said.ends_with("card.json, 猫娘.md, default"), "{name}: {said}");
    }
    assert_eq!(persona(&live, "").await, before);
}

#[tokio::test]
async fn a_companion_shows_the_built_in_persona_that_it_speaks_with() {
    let live = Live::prepare("chat.mode = 'companion'").await.start().await;
    assert!(persona(&live, "").await.starts_with("你是大家的老熟人"));
}
