//! Control tokens and unopened reasoning never reach a chat.

use std::sync::Arc;

use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use crate::rig::*;

const LEAKED: &[(&str, &str)] = &[
    ("七点见<|user|>", "七点见"),
    ("七点见<|user|>\n好的<|assistant|></think>不见不散", "七点见"),
    ("七点见<|observation|>", "七点见"),
    ("七点见<|im_end|>\n<|im_start|>user\n好的", "七点见"),
    ("七点见<|endoftext|>Human: 好的", "七点见"),
    ("<|im_start|>assistant\n七点见<|im_end|>", "七点见"),
    ("<|start_header_id|>assistant<|end_header_id|>\n\n七点见<|eot_id|>", "七点见"),
    ("<｜Assistant｜>七点见<｜end▁of▁sentence｜>", "七点见"),
    ("七点见<｜hy_place▁holder▁no▁2｜>", "七点见"),
    ("<start_of_turn>model\n七点见<end_of_turn><eos>", "七点见"),
    ("<|channel>thought\n秘密<channel|>七点见<turn|>", "七点见"),
    ("<s> 七点见</s>", "七点见"),
    ("七点见[INST] 好的 [/INST]", "七点见"),
    ("[THINK]秘密[/THINK]七点见[TOOL_CALLS]weather{}", "七点见"),
    ("七点见[e~[", "七点见"),
    ("七点见[|endofturn|]", "七点见"),
    ("<seed:think>秘密</seed:think>七点见<seed:eos>", "七点见"),
    ("◁think▷秘密◁/think▷七点见", "七点见"),
    ("<|begin_of_box|>七点<|end_of_box|>见<unused12>", "七点见"),
    ("七<|a_token_of_tomorrow|>点见", "七点见"),
    (
        "<|channel|>analysis<|message|>秘密<|end|><|start|>assistant<|channel|>final<|message|>七点见<|return|>",
        "七点见",
    ),
    ("秘密 <|user|> 秘密</think>七点见", "七点见"),
    ("他说\"好\"<|user|>", "他说\"好\""),
    ("运行 `ls`<|im_end|>", "运行 `ls`"),
    ("(`・ω・´)<|user|>", "(`・ω・´)"),
    ("```\nls<|im_end|>", "```\nls"),
    ("It ends at <|im_end|> each time.", "It ends at  each time."),
];

const ORDINARY: &[&str] = &[
    "a <|> b, f <| x |> g, |x|<|y|>0, <|ψ|>",
    "原价<s>100</s>，现价 80",
    "ChatML 用 `<|im_start|>user` 开始，用“<|im_end|>”结束。",
    "```\n<|im_start|>user\n你好<|im_end|>\n```\n就是这样",
    "[1] a[i] [图片] [INFO] <3 >_< <user> <unused> ◁ [|",
];

async fn assert_read_as(rig: &Rig, written: &str, clean: &str) {
    for answer in [Answer::text(written), Answer::deltas(written.chars())] {
        assert_eq!(rig.read(answer).await.unwrap().said.text, clean, "{written}");
        let streamed = rig.seen.take_text();
        assert_eq!(streamed.rsplit('⟲').next().unwrap(), if rig.stream { clean } else { "" }, "{written}");
    }
}

#[tokio::test]
async fn no_familys_control_token_is_kept_and_ordinary_text_is() {
    for (protocol, stream) in wires() {
        let rig = Rig::trusting(protocol, stream).await;
        for (written, clean) in LEAKED {
            assert_read_as(&rig, written, clean).await;
        }
        for text in ORDINARY {
            assert_read_as(&rig, text, text).await;
        }
    }
}

async fn call_as_read(rig: &Rig, name: &str, arguments: Value) -> (String, Value) {
    let spec = |name| ToolSpec::with_schema(name, "x", &json!({}));
    let tools = [spec("send_text").kind(ToolKind::Action), spec("schedule"), spec("write_file")].map(Arc::new);
    rig.fake.push(Answer::call(name, arguments));
    let reply = rig.send(&ModelRequest { tools: tools.into(), ..rig.request(&[]) }).await.unwrap();
    (reply.said.calls[0].name.clone(), reply.said.calls[0].parsed_arguments().unwrap())
}

#[tokio::test]
async fn words_that_a_tool_posts_lose_their_control_tokens_and_a_file_keeps_them() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        let read = async |name, arguments| call_as_read(&rig, name, arguments).await.1;
        let leaked = json!({ "text": "七点见<|user|>", "lines": [" 好", "嗯<|im_end|>"] });
        assert_eq!(read("send_text", leaked).await, json!({ "text": "七点见", "lines": [" 好", "嗯"] }));
        assert_eq!(read("schedule", json!({ "text": "开会<|user|>" })).await, json!({ "text": "开会" }));
        let template = json!({ "content": "<|im_start|>user\n你好<|im_end|>" });
        assert_eq!(read("write_file", template.clone()).await, template);
    }
}

#[tokio::test]
async fn a_control_token_after_a_calls_name_or_arguments_does_not_break_it() {
    let rig = Rig::new(CHAT, true).await;
    let read = call_as_read(&rig, "send_text<|channel|>commentary", json!(r#"{"text":"好"}<|call|>"#)).await;
    assert_eq!(read, ("send_text".into(), json!({ "text": "好" })));
}

#[tokio::test]
async fn unopened_reasoning_is_never_streamed_not_even_in_the_first_reply() {
    for protocol in PROTOCOLS {
        for closer in ["</think>", "</thinking>", "</seed:think>"] {
            let rig = Rig::new(protocol, true).await;
            for thought in ["秘密。\n\n还是秘密。\n\n", "", "秘密"] {
                rig.read(Answer::deltas([thought, closer, "答案"])).await.unwrap();
                assert_eq!(rig.seen.take_text(), "答案");
            }
        }
    }
}

#[tokio::test]
async fn a_reply_that_cannot_show_the_tag_does_not_end_the_caution() {
    for first in [weather(), Answer::text("</think>答案"), Answer::text("半").cut_short()] {
        let rig = Rig::new(CHAT, true).await;
        rig.read(first).await.unwrap();
        rig.seen.take_text();
        rig.read(Answer::deltas(["秘密", "</think>", "答案"])).await.unwrap();
        assert_eq!(rig.seen.take_text(), "答案");
    }
}

#[tokio::test]
async fn unopened_reasoning_that_the_output_limit_cut_is_no_answer() {
    let rig = Rig::with(CHAT, true, json!({ "models": [{ "name": "m", "unopened_think": true }] })).await;
    assert!(failure(rig.read(Answer::text("秘密").cut_short()).await).contains("raise `max_tokens`"));
    assert_eq!(rig.seen.take_text(), "");
}
