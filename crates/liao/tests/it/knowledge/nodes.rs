//! Bases are in backups, and shared by the nodes of one PostgreSQL.
#![cfg(unix)]

use liao_testkit::postgres::Postgres;

use super::*;

#[tokio::test]
async fn nodes_share_a_base_and_each_answers_for_its_own_files() {
    let server = Postgres::start();
    let toml = format!("{ATTACHED}\nstore.url = '{}'", server.url());
    let first = Live::prepare(&toml).await.file("knowledge/faq/a.md", FAQ).file("knowledge/faq/b.md", "门店在桂花路。");
    assert_eq!(file_names(&first, "faq").await, ["a.md", "b.md"]);

    let second = Live::prepare(&toml).await;
    std::fs::create_dir_all(second.home().join("knowledge/faq")).unwrap();
    let second = second.start().await;
    assert!(shown_for(&second, "怎么退款").await.contains(REFUND));
    second.write("knowledge/faq/b.md", "门店搬到了银杏路。");
    until_shown(&second, "门店在哪条路", "银杏路", true).await;
    // The older file of that name neither comes back, nor takes the newer one with it.
    assert_eq!(json(&first, &["search", "faq", "门店"]).await[0]["text"], "门店搬到了银杏路。");
    std::fs::remove_file(first.home().join("knowledge/faq/b.md")).unwrap();
    assert_eq!(file_names(&first, "faq").await, ["a.md", "b.md"]);

    // A backup of the node that lacks the file has its passages, and moves them to SQLite.
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("a.tar").display().to_string();
    assert!(second.cli(&["backup", &archive]).await.success);
    let restored = Live::prepare("").await;
    let output = restored.cli(&["restore", &archive, "--force", "--store", "sqlite://liao.db"]).await;
    assert!(output.success, "{output:?}");
    assert_eq!(restored.read("knowledge/faq/b.md"), "门店搬到了银杏路。");
    assert!(json(&restored, &["search", "faq", "退款"]).await[0]["text"].as_str().unwrap().contains(REFUND));

    assert!(second.cli(&["knowledge", "remove", "faq", "a.md"]).await.success);
    assert_eq!(file_names(&first, "faq").await, ["b.md"]);
    assert!(!first.home().join("knowledge/faq/a.md").exists());
}

#[tokio::test]
async fn a_file_that_a_kill_left_half_read_is_read_again() {
    let text: String =
        (0..30_000).map(|n| format!("## 型号 {n}\n这个型号的编码是 code{n}，请按说明书使用。\n")).collect();
    let mut live = Live::prepare(ATTACHED).await.file("knowledge/faq/a.md", text).spawn().await;
    let files = async || live.request(reqwest::Method::GET, "/api/v1/plugins/knowledge/bases/faq/files").send().await;
    let has_begun = async || files().await.ok()?.json::<Value>().await.ok()?[0]["passages"].as_u64().filter(|n| *n > 0);
    eventually("reading has begun", has_begun).await;
    live.kill().await;
    let files = json(&live, &["list", "faq"]).await;
    assert_eq!((&files[0]["reading"], &files[0]["passages"]), (&"whole".into(), &30_000.into()));
    assert_eq!(json(&live, &["search", "faq", "29999"]).await[0]["source"], "a.md › 型号 29999");
}
