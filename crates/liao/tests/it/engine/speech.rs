//! How an answer becomes messages: splitting, Markdown, typing, pacing and streaming.

use std::time::Duration;

use liao_core::all::*;
use tokio::time::Instant;

use super::sim::*;

/// What arrives where Markdown is flattened, or where it is not.
fn flat_or_markdown<'a>(flat: &'a str, markdown: &'a str) -> &'a str {
    if ON_QQ { flat } else { markdown }
}

#[tokio::test(start_paused = true)]
async fn answers_split_at_the_delimiter_but_not_in_code() {
    assert_eq!(sent_for("one\n\n\n\n \n\ntwo\n\n").await, ["one", "two"]);
    let code = "```py\na = 1\n\n**b** = 2\n```";
    let shown = flat_or_markdown("a = 1\n\n**b** = 2", code);
    assert_eq!(sent_for(&format!("see\n\n{code}\n\ndone")).await, ["see", shown, "done"]);
    let nested = "````\n```\n\nx\n````";
    assert_eq!(sent_for(&format!("{nested}\n\ny")).await, [flat_or_markdown("```\n\nx", nested), "y"]);
    let open = "```\nnever closed\n\nstill code";
    assert_eq!(sent_for(open).await, [flat_or_markdown("never closed\n\nstill code", open)]);
    assert_eq!(sent_for(&"x\n\n".repeat(40)).await.len(), 3, "an answer cannot flood a group");
}

#[tokio::test(start_paused = true)]
async fn an_imitated_header_is_left_out() {
    assert_eq!(sent_for("[12:00|小聊|10001|member|#102] my words").await, ["my words"]);
}

#[tokio::test(start_paused = true)]
async fn any_text_can_be_sent() {
    let sim = Sim::unlimited().await;
    let mut rng = fastrand::Rng::with_seed(1);
    let pieces = [
        "*", "**", "`", "```", "~~", "\n", "\n\n", "|", "-", "# ", "[", "](a:b)", "!", "字", "a", " ", ">", "\t",
        "|-|\n",
    ];
    for n in 30_000..30_400 {
        let text: String = (0..rng.usize(1..24)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        sim.model.then([Turn::say(format!("{text}\n\n完"))]);
        let chat = private(person(n));
        let id = sim.whisper(person(n), "hello");
        sim.settle().await;
        let last = sim.platform.posted().pop().unwrap();
        assert!(last.text().ends_with('完') && last.in_reply_to == Some(id) && last.chat == chat.key, "{text:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_first_chunk_quotes_and_splitting_can_be_off() {
    let sim = Sim::start().await;
    sim.model.script(|_| Turn::say("one\n\ntwo"));
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(
        sim.platform.posted().iter().map(|posted| posted.message.reply_to.clone()).collect::<Vec<_>>(),
        [Some(id), None]
    );
    sim.options(|chat| chat.split.enable = false);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent()[2..], ["one\n\ntwo"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_with_a_refused_chunk_does_not_count_as_sent() {
    let sim = Sim::start().await;
    sim.platform.confirm_after(secs(2));
    sim.model.then([Turn::say("one\n\ntwo\n\nthree")]);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.platform.fail_next(PlatformError::Refused("risk control".into()));
    sim.pass(secs(10)).await;
    assert_eq!(sim.sent(), ["one", "three"]);
    assert!(matches!(sim.outcome(&id).await, Outcome::SendFailed { .. }));
}

#[tokio::test(start_paused = true)]
async fn each_chunk_takes_its_typing_time_up_to_the_cap() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.typing.enable = true);
    sim.model.then([Turn::say(format!("{}\n\n{}", "字".repeat(20), "字".repeat(1000)))]);
    let began = Instant::now();
    sim.mention(LIN, "hello");
    sim.pass(secs(60)).await;
    let posted = sim.platform.posted();
    assert!((600..=1400).contains(&(posted[0].at - began).as_millis()));
    assert_eq!(posted[1].at - posted[0].at, secs(5));
}

#[tokio::test(start_paused = true)]
async fn sends_beyond_the_accounts_rate_wait_their_turn() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits = Limits { sends_per_minute: 2, ..Limits::default() });
    (0..5).for_each(|n| _ = sim.whisper(person(21_000 + n), "hello"));
    for expected in [2, 4, 5] {
        sim.pass(secs(1)).await;
        assert_eq!(sim.sent().len(), expected);
        sim.pass(secs(59)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_blocked_word_never_goes_out() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits.blocked_words = vec!["Forbidden".into()]);
    sim.model.then([Turn::say("a **for**bidden word")]);
    let id = sim.mention(LIN, "hello");
    let receipt = sim.bot().outbox.send(&GROUP, Outgoing::text("FORBIDDEN")).await.unwrap();
    assert_eq!(receipt.await, Outcome::Blocked);
    sim.settle().await;
    assert_eq!((sim.outcome(&id).await, sim.sent().len()), (Outcome::Blocked, 0));

    sim.model.then([Turn::say("fine\n\nforbidden\n\nfine again")]);
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!((sim.outcome(&id).await, sim.sent().len()), (Outcome::Blocked, 2));
}

fn streamed(pieces: &[Option<&str>], whole: &str) -> Turn {
    Turn::say(whole).streaming(pieces.iter().copied()).after(secs(1))
}

#[tokio::test(start_paused = true)]
async fn with_streaming_each_chunk_is_sent_while_the_model_still_writes() {
    for (enable, early) in [(true, 1), (false, 0)] {
        let sim = Sim::start().await;
        sim.options(|chat| chat.enable_llm_stream = enable);
        let pieces = ["one\n", "\n```\na\n\n", "b\n```\n\nth", "ree"].map(Some);
        sim.model.then([streamed(&pieces, "one\n\n```\na\n\nb\n```\n\nthree").after(secs(if enable { 1 } else { 5 }))]);
        let id = sim.mention(LIN, "hello");
        sim.pass(Duration::from_millis(2500)).await;
        assert_eq!(sim.sent().len(), early);
        sim.pass(secs(5)).await;
        assert_eq!(sim.sent(), ["one", flat_or_markdown("a\n\nb", "```\na\n\nb\n```"), "three"]);
        assert_eq!(sim.platform.posted()[0].message.reply_to, Some(id.clone()));
        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
    }
}

#[tokio::test(start_paused = true)]
async fn a_streamed_chunk_is_not_sent_again_after_a_retry_or_a_crash() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.enable_llm_stream = true);
    let pieces = [Some("one\n\ntw"), None, Some("one\n\ntwo\n\n"), Some("three")];
    sim.model.script(move |_| streamed(&pieces, "one\n\ntwo\n\nthree"));
    sim.mention(LIN, "hello");
    sim.pass(Duration::from_millis(3500)).await;
    assert_eq!(sim.sent(), ["one", "two"]);
    sim.restart().await;
    sim.pass(secs(10)).await;
    assert_eq!(sim.sent(), ["one", "two", "three"]);
    assert_eq!(sim.model.last().text().matches("hello").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_breaks_off_is_not_taken_for_an_answer() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.enable_llm_stream = true);
    sim.model.then([Turn::fail(ModelError::Failed("cut off".into()))
        .streaming([Some("one\n\nhalf a sent")])
        .after(secs(1))]);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(5)).await;
    assert_eq!(sim.sent(), ["one", "抱歉，我这边出了点问题，恢复后会回复你。"]);
    assert!(matches!(sim.outcome(&id).await, Outcome::ProviderFailed { .. }));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_streamed_past_a_guard_on_the_answer() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.enable_llm_stream = true);
    let guard = HookOptions { guard: true, ..Priority::NORMAL.into() };
    let veto = |_: &Run| Effects::from(Flow::Abort("no".into()));
    sim.plugin("p", move |plugin| plugin.registrar.hook("veto", Event::AgentEnd, guard, veto).unwrap()).await;
    sim.model.then([streamed(&[Some("one\n\n"), Some("two")], "one\n\ntwo")]);
    sim.mention(LIN, "hello");
    sim.pass(secs(5)).await;
    assert!(sim.sent().is_empty());
}

const HOW_TO: &str = "## 部署\n\n很简单。\n\n步骤：\n\n1. 安装\n\n   先下载。\n\n2. 配置\n\n3. 启动\n\n```sh\nliao run\n```\n\n\
                      ---\n\n## 注意\n\n**端口**别占用。\n\n有问题再问我。";

/// Checks that streaming makes no difference.
async fn sent_with(delimiter: &str, answer: &str) -> Vec<String> {
    let mut results = Vec::new();
    for streams in [false, true] {
        let sim = Sim::start().await;
        sim.options(|chat| {
            *chat = ChatSettings::default();
            chat.enable_llm_stream = streams;
            chat.split.delimiter = delimiter.into();
        });
        let letters: Vec<_> = answer.chars().map(String::from).collect();
        let pieces = letters.iter().map(|letter| Some(letter.as_str()));
        sim.model.then([Turn::say(answer).streaming(pieces).after(Duration::from_millis(10))]);
        sim.mention(LIN, "hello");
        sim.pass(secs(120)).await;
        results.push(sim.sent());
    }
    assert_eq!(results[0], results[1]);
    results.remove(0)
}

#[tokio::test(start_paused = true)]
async fn sums_masks_and_faces_arrive_as_they_were_written() {
    for text in ["体积=长*宽*高", "张**和李**都来了", "好的~~马上来~~", "(´・ω・`) 好吧 (´・ω・`)", "- -"]
    {
        assert_eq!(sent_with("\n\n", text).await, [text]);
    }
    assert_eq!(sent_with("\n\n", "这**很重要**啊").await, [flat_or_markdown("这很重要啊", "这**很重要**啊")]);
}

#[tokio::test(start_paused = true)]
async fn a_how_to_is_sent_in_whole_sections() {
    let (first, second) = HOW_TO.split_once("---\n\n").unwrap();
    assert_eq!(
        sent_with("\n\n", HOW_TO).await,
        [
            flat_or_markdown(
                "部署\n\n很简单。\n\n步骤：\n\n1. 安装\n\n   先下载。\n\n2. 配置\n\n3. 启动\n\nliao run",
                first.trim_end()
            ),
            flat_or_markdown("注意\n\n端口别占用。\n\n有问题再问我。", second),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn an_ordinary_answer_is_at_most_three_messages() {
    assert_eq!(sent_with("\n\n", "一\n\n二\n\n三\n\n四\n\n五").await, ["一", "二", "三\n\n四\n\n五"]);
}

#[tokio::test(start_paused = true)]
async fn an_operators_own_delimiter_splits_wherever_it_stands_outside_code() {
    let answer = "一：|||二|||三\n```\na|||b\n```\n|||四";
    let code = flat_or_markdown("三\na|||b", "三\n```\na|||b\n```");
    assert_eq!(sent_with("|||", answer).await, ["一：", "二", code, "四"]);
    assert_eq!(sent_with("\n", &"x\n".repeat(40)).await.len(), if ON_QQ { 12 } else { Forum::QUOTA.replies });
}
