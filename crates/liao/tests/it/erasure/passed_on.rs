//! Words that reach a model in the bot's own lines, or that it says in other words.

use liao_plugins::schedules::Scheduling;

use super::*;

struct Echo;

#[async_trait]
impl Command for Echo {
    fn spec(&self) -> CommandSpec {
        let help = String::new();
        CommandSpec { name: "echo".into(), help_zh: help.clone(), help_en: help, default_level: Level::Anyone }
    }

    async fn run(&self, _: &Message, args: &str) -> anyhow::Result<Option<String>> {
        Ok(Some(args.into()))
    }
}

struct SignIn(Arc<dyn Outbox>);

#[async_trait]
impl MessageHook for SignIn {
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        if !message.typed_text().starts_with("sign in") {
            return Ok(Verdict::Pass);
        }
        self.0.reply(message, vec![Outgoing::text(message.typed_text())]).await?;
        Ok(Verdict::Consume)
    }
}

async fn with_plugins() -> Sim {
    let sim = start().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.plugin("parrot", |plugin| {
        plugin.registrar.command(Echo).unwrap();
        plugin.registrar.message_hook("sign_in", Priority::NORMAL, SignIn(plugin.bot.outbox.clone())).unwrap();
    })
    .await;
    sim
}

#[tokio::test(start_paused = true)]
async fn an_answer_goes_that_read_the_words_in_a_plugins_reply_or_a_schedule() {
    for way in ["command", "keyword", "reminder", "task"] {
        for cause in CAUSES {
            let sim = with_plugins().await;
            let id = match way {
                "command" => sim.chat(ZHOU, &format!("/echo {SECRET}")),
                "keyword" => sim.chat(ZHOU, &format!("sign in at {SECRET}")),
                _ => {
                    let call = Turn::call("schedule", json!({ "when": "5m", "text": SECRET, "task": way == "task" }));
                    let id = exchange(&sim, ZHOU, &format!("remind me of {SECRET}"), [call]).await;
                    reset(&sim).await;
                    id
                }
            };
            sim.pass(secs(400)).await;
            exchange(&sim, LIN, "what did he say?", [Turn::say(format!("He said {SECRET}"))]).await;
            assert!(sim.model.last().text().contains(SECRET), "{way}");

            erase_zhous(&sim, &id, cause).await;

            assert_gone(&sim).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugins_reply_that_waits_behind_an_answer_goes_with_its_message() {
    for cause in CAUSES {
        for text in [format!("/echo {SECRET}"), format!("sign in at {SECRET}")] {
            let sim = with_plugins().await;
            sim.options(|chat| {
                chat.typing = Typing { enable: true, base_speed: 1.0, speed_offset: 0.0, max_seconds: 20.0 }
            });
            sim.model.then([Turn::say("an answer that takes its time")]);
            sim.mention(LIN, "hello");
            sim.pass(secs(2)).await;
            let id = sim.chat(ZHOU, &text);
            sim.pass(secs(1)).await;

            erase_zhous(&sim, &id, cause).await;
            sim.pass(secs(60)).await;

            assert!(sim.sent().iter().all(|sent| !sent.contains(SECRET)), "{text}");
            assert!(sim.sent().iter().any(|sent| sent.ends_with("takes its time")));
            assert_gone(&sim).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_a_limit_put_off_goes_with_its_message_whether_or_not_it_was_sent() {
    for is_sent in [false, true] {
        let sim = with_plugins().await;
        for _ in 0..sim.bot().settings().limits.user_per_minute {
            sim.chat(ZHOU, "sign in");
        }
        let id = sim.chat(ZHOU, &format!("sign in at {SECRET}"));
        sim.pass(secs(if is_sent { 300 } else { 1 })).await;
        erase_zhous(&sim, &id, ErasedBy::TakeBack).await;
        sim.pass(secs(300)).await;
        assert_eq!(sim.sent().concat().contains(SECRET), is_sent);
        assert_gone(&sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_goes_that_has_the_words_meaning_and_none_of_their_wording() {
    for cause in CAUSES {
        let sim = start().await;
        let id = sim.chat(ZHOU, "我住榆树街");
        exchange(&sim, LIN, "in English?", [Turn::say(SECRET)]).await;
        erase_zhous(&sim, &id, cause).await;
        assert_gone(&sim).await;
    }
}
