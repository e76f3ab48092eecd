//! What is particular to a platform like QQ: Markdown is flattened, and a long answer is a merged forward.

use liao_core::all::*;
use liao_plugins::actions::Actions;
use serde_json::json;

use crate::sim::*;

#[tokio::test(start_paused = true)]
async fn markdown_is_flattened_and_other_text_is_left_alone() {
    let flattened = [
        ("## 标题\n**粗体** 和 *斜体* 和 `code` 和 ~~删除~~", "标题\n粗体 和 斜体 和 code 和 删除"),
        ("**注意：**别忘了", "注意：别忘了"),
        ("这是**“重点”**内容", "这是“重点”内容"),
        ("***both***", "both"),
        ("- a\n  * b\n1. c", "• a\n  • b\n1. c"),
        (
            "[文档](https://example.com/a_b) ![](https://example.com/i.png)",
            "文档 (https://example.com/a_b) https://example.com/i.png",
        ),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a | b\n1 | 2"),
    ];
    for (markdown, flat) in flattened {
        assert_eq!(sent_for(markdown).await, [flat]);
    }
    let plain = [
        "2*3*4 = 24, 2**3**2, a * b * c",
        "def __init__(self, *args, **kwargs) in snake_case_name",
        r"C:\Users\_me\*.txt and src/**/*.rs",
        "(*^_^*) 好~呀~ <tag> &amp; #话题# calls[0](x)",
        "[CQ:at,qq=all]",
        "手机 138****1234，卡号 6222 **** **** 1234",
        "密码是******，别说出去",
    ];
    for text in plain {
        assert_eq!(sent_for(text).await, [text]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_answer_is_one_merged_forward_or_plain_if_that_is_refused() {
    let sim = Sim::start().await;
    sim.model.script(|_| Turn::say(format!("{}\n\n{}", "长".repeat(1000), "文".repeat(2000))));
    sim.mention(LIN, "hello");
    sim.settle().await;
    let posted = sim.platform.posted();
    let [Posted { message: Outgoing { parts, .. }, .. }] = &posted[..] else { panic!("{posted:?}") };
    assert!(matches!(&parts[..], [OutPart::Forward(nodes)] if nodes.len() == 3));
    assert_eq!(posted[0].text().chars().count(), 3000);

    sim.platform.fail_next(PlatformError::Refused("no forwards".into()));
    let id = sim.mention(LIN, "again");
    sim.settle().await;
    assert_eq!(sim.sent()[1..].concat(), posted[0].text());
    assert_eq!(sim.outcome(&id).await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn a_forward_that_goes_out_in_pieces_counts_as_sent_and_says_what_is_left_out() {
    let sim = Sim::start().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.options(|chat| chat.mode = Mode::Companion);
    sim.platform.fail_next(PlatformError::Refused("no forwards".into()));
    sim.model.then([Turn::call("send_text", json!({ "content": "长".repeat(9000) }))]);
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!((sim.outcome(&id).await, sim.model.asked().len()), (Outcome::Sent, 1), "no cause to send it again");
    assert_eq!(sim.sent().concat(), "长".repeat(7500) + "（后面的内容太长，没有发出）");
    let log = sim.database.store().messages(MessageQuery::latest(&GROUP, 20)).await.unwrap();
    assert_eq!(log.iter().filter(|message| message.origin == Origin::Bot).count(), sim.sent().len());
}
