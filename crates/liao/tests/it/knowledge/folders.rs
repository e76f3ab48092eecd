//! A base follows its folder.

use std::{fs, time::SystemTime};

use super::*;

#[tokio::test]
async fn files_that_come_change_and_go_are_followed_and_no_other_is_read() {
    let live = with_faq(ATTACHED).await;
    let bot = live.app().bot();
    let first_passage = async || bot.knowledge.passages_of("faq", "常见问题.md", 0, 1).await.unwrap();
    until_shown(&live, "怎么退款", REFUND, true).await;
    let before = first_passage().await;

    live.write("knowledge/faq/门店/地址.txt", "门店在桂花路 8 号。");
    until_shown(&live, "门店在哪条路", "桂花路", true).await;
    // New times on the same bytes, as a checkout or a restore leaves them.
    let faq = fs::File::options().write(true).open(live.home().join("knowledge/faq/常见问题.md")).unwrap();
    faq.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    live.write("knowledge/faq/门店/地址.txt", "门店搬到了银杏路 2 号。");
    until_shown(&live, "门店在哪条路", "银杏路", true).await;
    assert!(!shown_for(&live, "桂花路的门店").await.contains("桂花路 8"));
    assert_eq!(first_passage().await, before);

    fs::remove_dir_all(live.home().join("knowledge")).unwrap();
    until_shown(&live, "怎么退款", REFUND, false).await;
    eventually("nothing is left", async || bot.knowledge.bases().await.unwrap().is_empty().then_some(())).await;
}

#[tokio::test]
async fn what_changed_while_it_was_down_is_known_at_the_first_question() {
    let mut live = with_faq(ATTACHED).await;
    until_shown(&live, "怎么退款", REFUND, true).await;
    live.stop().await;
    fs::remove_file(live.home().join("knowledge/faq/常见问题.md")).unwrap();
    let live = live.file("knowledge/faq/新.md", "退款要在三十天内申请。").start().await;
    let shown = shown_for(&live, "怎么申请退款").await;
    assert!(shown.contains("三十天") && !shown.contains(REFUND), "{shown}");
}

#[tokio::test]
async fn a_missing_base_is_reported_until_it_is_there() {
    let live = Live::prepare(&format!("{ATTACHED}\nbot.language = 'en'")).await.start().await;
    let problem = || live.app().plugins().statuses().into_iter().find(|it| it.name == "knowledge").unwrap().problem;
    assert_eq!(eventually("it is reported", async || problem()).await, "there is no knowledge base `faq`");
    assert!(live.cli(&["check"]).await.stderr.contains("knowledge/faq"));
    live.write("knowledge/faq/a.md", FAQ);
    eventually("it is mended", async || problem().is_none().then_some(())).await;
}

#[tokio::test]
async fn a_home_without_bases_is_left_alone() {
    let live = Live::prepare("").await.start().await;
    assert!(!ask_in(&live, 30001, "怎么退款").await.tools().contains(&"search_knowledge"));
    let names = fs::read_dir(live.home()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("knowledge")).count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn each_file_is_read_as_it_was_saved_or_has_a_reason() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    // "问题,答案\r\n运费,包邮\r\n" and the name "表" in GBK.
    let gbk = b"\xce\xca\xcc\xe2,\xb4\xf0\xb0\xb8\r\n\xd4\xcb\xb7\xd1,\xb0\xfc\xd3\xca\r\n";
    let live = Live::prepare("bot.language = 'en'").await.file("knowledge/faq/empty.txt", " \n");
    let live =
        live.file("knowledge/faq/photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\0").file("knowledge/faq/.git/config", "x");
    let live =
        live.file("knowledge/faq/~$a.docx", "lock").file("knowledge/faq/b.md", "\u{feff}# 发票\r\n\r\n可以开。\r\n");
    let folder = live.home().join("knowledge/faq");
    fs::write(folder.join(OsStr::from_bytes(b"\xb1\xed.csv")), gbk).unwrap();
    std::os::unix::fs::symlink("../../liao.toml", folder.join("keys.txt")).unwrap();

    let listed = live.cli(&["knowledge", "list", "faq"]).await.stdout;
    let expected = ["  %B1%ED.csv: 1 passage", "  b.md: 1 passage", "! empty.txt: the file holds no text"];
    let lines: Vec<_> = listed.lines().collect();
    assert_eq!(lines[..3], expected);
    assert!(
        lines[3].starts_with("! keys.txt: it is a link") && lines[4].starts_with("! photo.png: it is not"),
        "{listed}"
    );
    assert_eq!(lines.len(), 5);
    assert_eq!(
        json(&live, &["search", "faq", "运费"]).await[0]["text"].as_str().unwrap().lines().last(),
        Some("| 运费 | 包邮 |")
    );
    assert_eq!(json(&live, &["search", "faq", "发票"]).await[0]["source"], "b.md › 发票");
    assert_eq!(json(&live, &["search", "faq", "api_key"]).await, serde_json::json!([]));
}
