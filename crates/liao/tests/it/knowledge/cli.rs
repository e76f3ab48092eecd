//! `liao knowledge`.

use std::{fs, sync::Arc};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::Html,
};
use liao_testkit::serve;
use parking_lot::Mutex;

use super::*;
use crate::{files::samples::docx, live::LOOPBACK_ALLOWED};

#[tokio::test]
async fn files_are_added_searched_and_removed_beside_a_running_bot() {
    let live = Live::prepare(ATTACHED).await.env("LIAO_LANGUAGE", "zh").spawn().await;
    let outside = tempfile::tempdir().unwrap();
    let path = |name: &str| outside.path().join(name).display().to_string();
    fs::create_dir_all(path("手册/门店")).unwrap();
    fs::write(path("faq.md"), FAQ).unwrap();
    fs::write(path("手册/门店/地址.txt"), "门店在桂花路 8 号。").unwrap();

    let added = live.cli(&["knowledge", "add", "faq", &path("faq.md"), &path("手册")]).await;
    assert!(added.success && added.stdout.contains("faq: 2 个文件"), "{added:?}");
    assert_eq!(file_names(&live, "faq").await, ["faq.md", "手册/门店/地址.txt"]);
    assert!(shown_for(&live, "怎么退款").await.contains(REFUND));
    let found = live.cli(&["knowledge", "search", "faq", "门店", "地址"]).await.stdout;
    assert!(found.starts_with("* ") && found.contains("手册/门店/地址.txt\n       门店在桂花路"), "{found}");

    fs::write(path("faq.md"), "另一个文件").unwrap();
    let clash = live.cli(&["knowledge", "add", "faq", &path("faq.md")]).await;
    assert!(!clash.success && clash.stderr.contains("--force"), "{clash:?}");
    assert_eq!(live.read("knowledge/faq/faq.md"), FAQ);

    assert!(live.cli(&["knowledge", "remove", "faq", "手册"]).await.success);
    assert!(!live.home().join("knowledge/faq/手册").exists() && fs::exists(path("手册/门店/地址.txt")).unwrap());
    assert!(!live.cli(&["knowledge", "remove", "faq"]).await.success);
    assert!(live.cli(&["knowledge", "remove", "faq", "--force"]).await.success);
    assert_eq!(json(&live, &["list"]).await, serde_json::json!([]));
    assert_eq!(shown_for(&live, "怎么退款").await, "");
}

#[tokio::test]
async fn a_word_file_is_read_without_a_running_bot() {
    let live = Live::prepare("").await.env("LIAO_LANGUAGE", "zh");
    let outside = tempfile::tempdir().unwrap();
    let path = outside.path().join("售后.docx");
    fs::write(&path, docx(&format!("<w:p><w:r><w:t>{REFUND}</w:t></w:r></w:p>"))).unwrap();
    let added = live.cli(&["knowledge", "add", "faq", path.to_str().unwrap()]).await;
    assert!(added.success, "{added:?}");
    assert_eq!(json(&live, &["search", "faq", "退款"]).await[0]["text"], REFUND);
}

#[tokio::test]
async fn a_mistake_is_named_and_changes_nothing() {
    let live = Live::prepare("bot.language = 'en'").await.file("knowledge/faq/a.md", FAQ);
    let home = live.home().display().to_string();
    let cases: [(&[&str], &str); 6] = [
        (&["add", "../x", "a.md"], "cannot name a base"),
        (&["add", "faq", "nowhere.md"], "nowhere.md does not exist"),
        (&["add", "faq", &home], "liao's own folder"),
        (&["search", "fag", "退款"], "no knowledge base `fag`"),
        (&["remove", "faq", "../../liao.toml"], "has no `../../liao.toml`"),
        (&["remove", "faq", ""], "has no ``"),
    ];
    for (args, cause) in cases {
        let output = live.cli(&[&["knowledge"], args].concat()).await;
        assert!(!output.success && output.stderr.contains(cause), "{output:?}");
    }
    assert_eq!(file_names(&live, "faq").await, ["a.md"]);
}

#[tokio::test]
async fn a_site_is_crawled_within_its_bounds() {
    let visits = Arc::new(Mutex::new(Vec::new()));
    let seen = visits.clone();
    let site = serve(Router::new().fallback(async move |uri: Uri| {
        let is_first_visit = !seen.lock().contains(&uri.to_string());
        seen.lock().push(uri.to_string());
        let page = |title: &str, body: &str| Ok(Html(format!("<html><title>{title}</title><body><main>{body}</main>")));
        let links = ["refund", "refund#top", "old", "private/a", "logo.png", "/shop", "next?n=1"];
        match uri.path() {
            "/robots.txt" => Ok(Html("User-agent: *\nDisallow: /docs/private".into())),
            "/docs/" => page("帮助", &links.map(|link| format!("<p><a href='{link}'>帮助中心的一页</a>")).concat()),
            "/docs/refund" => page("退款说明", &format!("<p>签收后{REFUND}。")),
            "/docs/old" if is_first_visit => page("旧活动", "<p>满一百减十元。"),
            "/app" => Ok(Html("<nav><a href='/shop'>商店</a></nav><script src='a.js'></script>".into())),
            "/docs/index.html" => Ok(Html("<nav><a href='refund'>退款</a></nav>".into())),
            "/docs/next" => page("日历", &format!("<p>{uri} <a href='{uri}1'>下一天</a>")),
            _ => Err(StatusCode::NOT_FOUND),
        }
    }))
    .await;
    let start = format!("{site}/docs/");
    let live = Live::prepare("bot.language = 'en'").await;
    let add = async || live.cli(&["knowledge", "add", "help", &start, "--pages", "6"]).await;
    let refused = add().await;
    assert!(!refused.success && refused.stderr.contains("allow_hosts") && visits.lock().is_empty(), "{refused:?}");

    live.edit(LOOPBACK_ALLOWED);
    let added = add().await;
    assert!(added.success && added.stderr.contains("--pages 6"), "{added:?}");
    let pages =
        ["/docs/", "/robots.txt", "/docs/refund", "/docs/old", "/docs/next?n=1", "/docs/next?n=11", "/docs/next?n=111"];
    assert_eq!(visits.lock().iter().collect::<std::collections::BTreeSet<_>>().len(), pages.len());
    assert!(pages.iter().all(|page| visits.lock().iter().any(|visit| visit == page)), "{visits:?}");
    let found = json(&live, &["search", "help", "无理由退款"]).await;
    assert!(found[0]["source"].as_str().unwrap().starts_with(&format!("{start}refund")), "{found}");

    assert!(add().await.success);
    assert_eq!(json(&live, &["search", "help", "满一百减十元"]).await, serde_json::json!([]));
    assert!(live.cli(&["knowledge", "remove", "help", &start]).await.success);
    assert_eq!(file_names(&live, "help").await, [""; 0]);

    let empty = live.cli(&["knowledge", "add", "help", &format!("{site}/app")]).await;
    assert!(!empty.success && empty.stderr.contains("may need JavaScript"), "{empty:?}");
    assert!(live.cli(&["knowledge", "add", "help", &format!("{start}index.html")]).await.success);
    assert_eq!(file_names(&live, "help").await.len(), 1);
}
