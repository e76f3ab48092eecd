//! Formulas and wide tables, which QQ gets as pictures.

use liao_testkit::{
    gateway::{Handling, Sent},
    model::Hold,
};
use serde_json::json;

use super::*;

const ROOTS: &str = r"$$x=\frac{-b\pm\sqrt{b^2-4ac}}{2a}$$";
const ROOTS_IN_WORDS: &str = "x = (-b ± √(b² - 4ac))/(2a)";
const TABLE: &str = "| 城市 | 人口 | 面积 | 特产 |\n|---|---|---|---|\n| 成都 | 2140 万 | 14335 | 火锅 |";

/// Its text, with `[image]` for each picture.
fn shown(sent: &Sent) -> String {
    let nested = sent.parts("node").filter_map(|node| node["content"].as_array()).flatten();
    let show = |segment: &Value| match segment["type"].as_str() {
        Some("image") => Some("[image]".to_owned()),
        _ => segment["data"]["text"].as_str().map(str::to_owned),
    };
    sent.segments.iter().chain(nested).filter_map(show).collect()
}

async fn answered_with(live: &Live, answer: &str) -> Sent {
    live.model.push(Answer::text(answer));
    live.gateway.whisper(USER, &format!("question {}", live.model.requests().len()));
    live.gateway.next_sent().await
}

async fn own_line(live: &Live) -> Message {
    eventually("the answer is logged", async || {
        let log = live.app().bot().log.messages(MessageQuery::latest(&chat(IN_PRIVATE), 5)).await.unwrap();
        log.into_iter().find(|line| line.origin == liao_core::message::Origin::Bot)
    })
    .await
}

#[tokio::test]
async fn a_formula_and_a_wide_table_are_pictures_in_their_place_and_words_in_the_log() {
    let live = with_defaults(Flavor::NapCat).await.start().await;
    let sent = answered_with(&live, &format!("当 $a \\ne 0$ 时：\n\n{ROOTS}\n再看：\n\n{TABLE}")).await;
    assert_eq!(shown(&sent), "当 a ≠ 0 时：\n[image]\n再看：\n[image]");
    let words = format!(
        "当 a ≠ 0 时：\n\n{ROOTS_IN_WORDS}\n再看：\n\n城市 | 人口 | 面积 | 特产\n成都 | 2140 万 | 14335 | 火锅"
    );
    assert_eq!(own_line(&live).await.typed_text(), words);
}

#[tokio::test]
async fn every_sample_answer_is_drawn_whole_for_a_phone_and_posts_no_latex() {
    let live = start("chat.split.enable = false").await;
    for answer in include_str!("../../../../../bench/formulas.txt").split("\n=====\n") {
        let sent = answered_with(&live, answer).await;
        let marks = ["\\[\n", "\\[ ", "\\begin{align}", "|\n|-", "|\n|:"].map(|mark| answer.matches(mark).count());
        assert_eq!(sent.images().len(), answer.matches("$$").count() / 2 + marks.iter().sum::<usize>(), "{answer}");
        assert!(!sent.text().contains(['\\', '{']), "{}", sent.text());
        for png in sent.images() {
            let picture = image::load_from_memory(&png).unwrap().into_luma8();
            assert!((600..1600).contains(&picture.width()), "{} pixels for {answer}", picture.width());
            let inked: Vec<_> = picture.enumerate_pixels().filter(|(.., pixel)| pixel[0] < 100).collect();
            let is_inside = |at: u32, size: u32| (8..size - 8).contains(&at);
            assert!(inked.len() > 500, "{answer}");
            assert!(inked.iter().all(|&(x, y, _)| is_inside(x, picture.width()) && is_inside(y, picture.height())));
        }
    }
}

#[tokio::test]
async fn a_streamed_formula_goes_out_whole_while_the_model_still_writes() {
    let live = start("").await;
    let hold = Hold::new();
    let deltas = ["$$\na = 1\n\n", "- b\n$", "$\n\n", "所以", "如此。"];
    live.model.push(Answer::deltas(deltas).paused_after(4, &hold));
    live.gateway.whisper(USER, "算一下");
    assert_eq!(shown(&live.gateway.next_sent().await), "[image]");
    hold.release();
    assert_eq!(shown(&live.gateway.next_sent().await), "所以如此。");
}

#[tokio::test]
async fn a_companion_and_a_merged_forward_have_pictures_too() {
    let live = start("chat.mode = 'companion'").await;
    live.model.push(Answer::call("send_text", json!({ "content": format!("这样：{ROOTS}，懂了吗") })));
    live.gateway.mention(GROUP, USER, "公式");
    assert_eq!(shown(&live.gateway.next_sent().await).trim_start(), "这样：\n[image]\n懂了吗");

    let live = start("").await;
    let long = "长".repeat(1600);
    let sent = answered_with(&live, &format!("{long}\n\n{ROOTS}\n\n完。")).await;
    assert_eq!((sent.parts("node").count(), shown(&sent)), (2, format!("{long}\n[image]\n完。")));
}

#[tokio::test]
async fn what_is_not_to_be_drawn_stays_readable_text() {
    let live = start("chat.split.enable = false").await;
    for (answer, text) in [
        ("```tex\n$$\\frac{a}{b}$$\n```", "$$\\frac{a}{b}$$"),
        ("$$x=1$$\n```\nx = 1\n```", "x = 1\nx = 1"),
        ("| a | b |\n|---|---|\n| 1 | $x^2$ |", "a | b\n1 | x²"),
        (
            "| a | b | c | d |\n|-|-|-|-|\n| 1 | 2 | 3 | https://a.example |",
            "a | b | c | d\n1 | 2 | 3 | https://a.example",
        ),
        (r"$$\frac{1}{2} + \nosuch{x}$$", "1/2 + nosuch x"),
        (r"$$\input{/etc/passwd}$$", "input/etc/passwd"),
        (r"$$\includegraphics{a.png}$$", "includegraphics a.png"),
        (r#"$$\char"8D4C$$"#, "char \"8D4C"),
        (r"$$x\rule{9000em}{9000em}$$", "x rule 9000em9000em"),
    ] {
        assert_eq!(shown(&answered_with(&live, answer).await), text);
    }
}

#[tokio::test]
async fn a_message_whose_pictures_qq_refuses_goes_as_words() {
    let live = start("").await;
    live.gateway.script("send_private_msg", |action| match action.params["message"][0]["type"] == "image" {
        true => Handling::Fail("rich media transfer failed".into()),
        false => Handling::Usual,
    });
    assert_eq!(shown(&answered_with(&live, ROOTS).await), ROOTS_IN_WORDS);
    assert_eq!(own_line(&live).await.outcome, Outcome::Sent);
}

#[tokio::test]
async fn a_blocked_word_does_not_get_through_as_a_picture() {
    for answer in [r"$$\text{火}\mathbf{锅} = 1$$", TABLE] {
        let live = start("limits.blocked_words = ['火锅']").await;
        live.model.push(Answer::text(answer));
        live.gateway.whisper(USER, "写出来");
        assert_eq!(own_line(&live).await.outcome, Outcome::Blocked);
        assert!(live.gateway.sent().is_empty());
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn without_a_chinese_font_chinese_stays_text_and_the_doctor_names_the_package() {
    let live = Live::prepare("chat.split.enable = false").await;
    assert!(live.cli(&["doctor", "--skip-models"]).await.stdout.contains("ok    fonts"));

    live.write("fonts.conf", format!("<fontconfig><dir>{}/none</dir></fontconfig>", live.home().display()));
    let config = live.home().join("fonts.conf");
    let live = live.env("FONTCONFIG_FILE", config.to_str().unwrap());
    assert!(live.cli(&["doctor", "--skip-models"]).await.stdout.contains("apt install fonts-noto-cjk"));
    let live = live.spawn().await;
    let answer = format!("{ROOTS}\n$$v=\\frac{{\\text{{路程}}}}{{t}}$$\n\n{TABLE}");
    let expected = "[image]\nv = 路程/t\n\n城市 | 人口 | 面积 | 特产\n成都 | 2140 万 | 14335 | 火锅";
    assert_eq!(shown(&answered_with(&live, &answer).await), expected);
}
