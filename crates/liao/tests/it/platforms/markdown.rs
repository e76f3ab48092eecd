//! A platform that shows Markdown, and has a length limit but no merged forwards.

use liao_core::all::*;

use crate::forum::sim::*;

#[tokio::test(start_paused = true)]
async fn markdown_arrives_as_it_was_written() {
    let texts = [
        "## 标题\n**粗体** 和 *斜体* 和 `code` 和 ~~删除~~",
        "- a\n  * b\n1. c",
        "[文档](https://example.com/a_b) ![](https://example.com/i.png)",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "```py\nif a:\n    b()\n\nc()\n```",
        "    indented code",
    ];
    for text in texts {
        assert_eq!(sent_for(text).await, [text]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_answer_is_cut_to_the_limit_at_line_breaks_and_loses_nothing() {
    let lines = ["一", "二", "三"].map(|letter| letter.repeat(Forum::LONGEST_MESSAGE * 2 / 3));
    assert_eq!(sent_for(&lines.join("\n")).await, lines);
    let unbroken = "长".repeat(Forum::LONGEST_MESSAGE * 3 + 1);
    assert_eq!(sent_for(&unbroken).await.concat(), unbroken);
}

#[tokio::test(start_paused = true)]
async fn a_plugins_message_is_cut_to_the_limit_too() {
    let sim = Sim::start().await;
    let part = OutPart::Text("长".repeat(Forum::LONGEST_MESSAGE * 3 / 4));
    let message = Outgoing { reply_to: None, parts: vec![part.clone(), OutPart::At(LIN), part] };
    let text: String = message.texts().collect();
    assert_eq!(sim.bot().outbox.send(&GROUP, message).await.unwrap().await, Outcome::Sent);
    sim.settle().await;
    assert_eq!(sim.sent().len(), 2);
    assert_eq!(sim.sent().concat(), text);
}
