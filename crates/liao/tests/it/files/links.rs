//! `read_page`, with nothing set up.

use liao_testkit::model::Answer;
use serde_json::{Value, json};

use super::{Site, handbook, samples::*};
use crate::live::{GROUP, LOOPBACK_ALLOWED, Live, USER};

async fn start(toml: &str) -> (Live, Site) {
    (Live::prepare(&format!("{LOOPBACK_ALLOWED}\n{toml}")).await.start().await, Site::start().await)
}

/// Says something in the group, and has the model call `read_page`.
async fn read_after(live: &Live, said: &str, arguments: Value) -> Value {
    live.model.push(Answer::call("read_page", arguments)).push(Answer::text("done"));
    live.gateway.mention(GROUP, USER, said);
    assert_eq!(live.gateway.next_sent().await.text(), "done");
    live.model.last().last_result()
}

async fn read_posted(live: &Live, url: &str) -> Value {
    read_after(live, &format!("看看{url}写了什么"), json!({ "url": url })).await
}

#[tokio::test]
async fn it_is_offered_from_the_first_link_on() {
    let (live, _) = start("").await;
    for (said, is_offered) in [("3.5 是多少", false), ("看看 b23.tv/abc", true), ("谢谢", true)] {
        live.model.push(Answer::text("ok"));
        live.gateway.whisper(USER, said);
        live.gateway.next_sent().await;
        assert_eq!(live.model.last().tools().contains(&"read_page"), is_offered, "{said}");
    }
}

#[tokio::test]
async fn a_page_gives_its_main_text_and_its_links_can_be_followed() {
    let (live, site) = start("").await;
    let menu: String = (0..30).map(|n| format!("<li><a href='/m{n}'>栏目{n}</a>")).collect();
    let prose = "<p>各位同学，期末考试安排在一月十五日上午，请提前十分钟到场，并且带好学生证。</p>".repeat(15);
    let page = format!(
        "<title>考试通知</title><div class=menu><ul>{menu}</ul></div>\
         <p>2027-01-05</p><div class=content>{prose}<p>座位见<a href='seats.pdf'>座位表</a>，请仔细核对。</p></div><div class=footer>版权所有</div>"
    );
    let url = site.add("/news/1", "text/html; charset=\"GB2312\"", gbk(&page));
    let seats = site.add("/news/seats.pdf", "application/octet-stream", pdf(&[writing("Unicode", "张三坐第五排")], ""));

    let result = read_posted(&live, &url).await;
    let text = result["result"].as_str().unwrap();
    assert!(
        text.starts_with("# 考试通知\n\n2027-01-05\n\n各位同学") && text.contains(&format!("[座位表]({seats})")),
        "{text}"
    );
    assert!(!text.contains("栏目") && !text.contains("版权"), "{text}");
    let followed = read_after(&live, "张三坐哪", json!({ "url": seats })).await;
    assert!(followed["result"].as_str().unwrap().contains("张三坐第五排"), "{followed}");
}

#[tokio::test]
async fn a_list_of_links_is_not_taken_for_clutter() {
    let (live, site) = start("").await;
    let notices: String = (1..=20).map(|n| format!("<li><a href='/{n}'>第{n}号通知</a> 2027-01-{n:02}")).collect();
    let url = site.add("/list", "text/html", format!("<ul>{notices}</ul><p>地址：学院路一号，电话 12345678。</p>"));
    let result = read_posted(&live, &url).await;
    assert!(result["result"].as_str().unwrap().contains(&format!("- [第20号通知]({}/20)", site.url)), "{result}");
}

#[tokio::test]
async fn a_long_page_is_paged_and_searched_from_one_fetch() {
    let (live, site) = start("").await;
    let url = site.add("/handbook", "text/markdown", handbook());
    assert!(read_posted(&live, &url).await["result"].as_str().unwrap().starts_with("[Part 1 of "));
    let second = read_after(&live, "继续", json!({ "url": url, "part": 2 })).await;
    assert!(second["result"].as_str().unwrap().starts_with("[Part 2 of "));
    let found = read_after(&live, "退款呢", json!({ "url": url, "query": "退款" })).await;
    assert!(found["result"].as_str().unwrap().contains("十四天"));
    assert_eq!(site.asked(), ["/handbook"]);
}

#[tokio::test]
async fn an_address_that_nobody_here_posted_is_not_fetched() {
    let (live, site) = start("").await;
    let url = site.add("/a", "application/json", r#"{"a": "<b>"}"#);
    let elsewhere = site.add("/b", "text/plain", "b");
    live.gateway.chatter(GROUP + 1, USER, &elsewhere);
    live.gateway.chatter(GROUP, USER + 1, &url);
    let own = format!("{url}?own=words");
    live.model.push(Answer::text(own.clone()));
    live.gateway.mention(GROUP, USER, "say something");
    live.gateway.next_sent().await;

    for (n, made_up) in [format!("{url}?words=secret"), format!("{url}/secret"), elsewhere, own].iter().enumerate() {
        assert_eq!(read_after(&live, &format!("try {n}"), json!({ "url": made_up })).await["status"], "denied");
    }
    assert!(site.asked().is_empty());
    let disguised = url.replace("/a", "/%41");
    assert_eq!(read_after(&live, "and that", json!({ "url": disguised })).await["result"], r#"{"a": "<b>"}"#);
    assert_eq!(site.asked(), ["/a"]);
}

#[tokio::test]
async fn a_link_is_still_known_after_much_talk() {
    let (live, site) = start("").await;
    let url = site.add("/syllabus", "text/plain", "words");
    live.gateway.chatter(GROUP, USER, &url);
    (0..120).for_each(|n| _ = live.gateway.chatter(GROUP, USER + 1, &format!("line {n} of example.com")));
    assert_eq!(read_after(&live, "read the old link", json!({ "url": url })).await["result"], "words");
}

#[tokio::test]
async fn what_a_search_found_can_be_read() {
    let site = Site::start().await;
    let url = site.add("/found", "text/plain", "words");
    site.add("/search", "application/json", json!({ "results": [{ "url": url }] }).to_string());
    let (live, _) = start(&format!("[plugins.web_search]\nbackend = 'searxng'\nbase_url = '{}'", site.url)).await;
    assert_eq!(live.obey(USER, "read_page", json!({ "url": url })).await["status"], "denied");
    live.obey(USER, "web_search", json!({ "query": "cats" })).await;
    assert_eq!(live.obey(USER, "read_page", json!({ "url": url })).await["result"], "words");
}

#[tokio::test]
async fn a_page_that_only_leads_on_gives_its_links() {
    let (live, site) = start("").await;
    let manual = site.add("/v2/", "text/plain", "words");
    let front = site.add("/", "text/html", "<meta http-equiv=Refresh content='0; URL=v2/'>");
    let result = read_posted(&live, &front).await;
    assert!(result["result"].as_str().unwrap().ends_with(&format!("]\n{manual}")), "{result}");
    assert_eq!(read_after(&live, "接着看", json!({ "url": manual })).await["result"], "words");
}

#[tokio::test]
async fn a_failure_names_its_cause() {
    let (live, site) = start("").await;
    let cases = [
        (site.add("/paper", "application/pdf", "%PDF-1.4"), "damaged"),
        (site.add("/app", "text/html", "<title>App</title><script>draw()</script>"), "JavaScript"),
        (format!("{}/nothing", site.url), "HTTP 404"),
    ];
    for (url, cause) in cases {
        let result = read_posted(&live, &url).await;
        assert!(result["error"].as_str().unwrap().contains(cause), "{result}");
    }
}

#[tokio::test]
async fn a_posted_link_to_a_private_address_is_refused() {
    let site = Site::start().await;
    let live = Live::prepare("").await.start().await;
    let result = read_posted(&live, &site.add("/a", "text/plain", "words")).await;
    assert!(result["error"].as_str().unwrap().contains("refused") && site.asked().is_empty(), "{result}");
}
