//! What the bot has learned, in the dashboard.

use liao_testkit::model::Answer;
use serde_json::json;

use super::{CHAT, Client, browser::Browser};
use crate::live::{GROUP, Live, USER};

const SETTINGS: &str = r#"
    plugins.memory.lull_seconds = 1
    chat = { mode = "companion", talkativeness.unprompted_per_hour = 0 }
"#;
const FACT: &str = ".learned .row:has-text('老周') textarea";

#[tokio::test]
async fn what_was_learned_is_shown_with_its_source_and_edited() {
    let live = Live::prepare(SETTINGS).await.start().await;
    live.model.script(|request| {
        let items = [
            ("对花生过敏", json!({ "fact": "对花生过敏" })),
            ("渡劫", json!({ "term": "渡劫", "meaning": "周五加班" })),
        ];
        let found = items.into_iter().filter_map(|(cue, mut item)| {
            let line = request.last_user().split_once("Chat:")?.1.lines().find(|line| line.contains(cue))?;
            item["line"] = line.split(' ').next().into();
            Some(item)
        });
        Answer::text(json!(found.collect::<Vec<_>>()).to_string())
    });
    live.gateway.group(GROUP, USER).text("我对花生过敏 <b>真的</b>").with("sender.card", "老周").push();
    live.gateway.group(GROUP, USER + 1).text("渡劫就是周五加班").with("sender.card", "山风").push();
    let operator = Client::operator(&live);
    let learned = format!("{CHAT}/learned");
    operator.until(&learned, "/total", 2).await;

    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.open(&format!("http://{}/#{CHAT}", live.web_addr())).await;
    let source = browser.text(".learned .row:has-text('老周') small").await;
    assert!(source.starts_with("来源：老周") && source.ends_with("我对花生过敏 <b>真的</b>"), "{source}");
    let typed = "document.querySelectorAll('.learned textarea')[1].value";

    browser.fill(FACT, "写错了").await;
    browser.run(json!(["key", FACT, "Escape"])).await;
    assert_eq!(browser.evaluate(typed).await, "对花生过敏");

    // A draft outlasts the filter, which hides its row for a while.
    browser.fill(FACT, "对花生和腰果过敏").await;
    browser.fill(".learned input", "渡劫").await;
    browser.run(json!(["gone", FACT])).await;
    browser.fill(".learned input", "").await;
    browser.text(".learned button:has-text('保存')").await;
    if let Ok(folder) = std::env::var("LIAO_SCREENSHOTS") {
        browser.click(FACT).await;
        browser.run(json!(["screenshot", format!("{folder}/learned.png")])).await;
    }
    browser.run(json!(["key", FACT, "Enter"])).await;
    assert!(browser.text(".toast.good").await.contains("已保存"));
    operator.until(&learned, "/entries/1/text", "对花生和腰果过敏").await;

    browser.click(".learned .row:has-text('山风') button:has-text('删除')").await;
    browser.run(json!(["gone", ".learned .row:has-text('山风')"])).await;
    operator.until(&learned, "/total", 1).await;
    browser.close().await;
}
