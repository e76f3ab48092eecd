//! Pictures and speech, from the request in the chat to the bytes that the gateway gets.

mod pictures;
mod studio;
mod voice;

use liao::{
    ids::{AccountId, ChatId, GroupId},
    message::describe,
    store::MessageQuery,
};
use liao_testkit::{gateway::Sent, model::Answer};
use serde_json::{Value, json};

use self::studio::{KEY, Studio};
use crate::live::{ADMIN, BOT, GROUP, LOOPBACK_ALLOWED, Live, USER, eventually};

/// A bot whose `task` is served by these models of a service. Each is a name, or the keys of a table.
async fn prepare(studio: &Studio, service: &str, task: &str, models: &[&str], toml: &str) -> Live {
    let base = match service {
        "qwen" => "compatible-mode/v1",
        "gemini" => "v1beta/openai",
        _ => "v1",
    };
    let preset = if service == "local" { String::new() } else { format!("preset = '{service}',") };
    let table = |model: &&str| {
        let (name, keys) = model.split_once(' ').unwrap_or((model, "price = {}"));
        (format!("{{ name = '{name}', {keys} }}"), format!("'s/{name}'"))
    };
    let (tables, names): (Vec<_>, Vec<_>) = models.iter().map(table).unzip();
    let settings = format!(
        "providers = [
            {{ name = 'fake', base_url = '{{MODEL_URL}}', models = [{{ name = 'actor' }}, {{ name = 'ears' }}] }},
            {{ name = 's', {preset} base_url = '{}/{service}/{base}', api_key = '{KEY}', retries = 0, models = [{}] }},
        ]\ntasks.{task} = [{}]\nbot.language = 'en'\n{toml}",
        studio.url,
        tables.join(", "),
        names.join(", "),
    );
    Live::prepare(&settings).await
}

async fn start(service: &str, task: &str, models: &[&str], toml: &str) -> (Live, Studio) {
    let studio = Studio::start().await;
    (prepare(&studio, service, task, models, toml).await.start().await, studio)
}

fn group() -> ChatId {
    ChatId::group(AccountId::onebot(BOT), GroupId::onebot(GROUP))
}

/// What the log of the group says, as a search for `words` finds it.
async fn found(live: &Live, words: &str) -> String {
    let chat = group();
    let speaker = Some(chat.account.as_user());
    let query = MessageQuery { text: Some(words.into()), speaker, ..MessageQuery::latest(&chat, 1) };
    let bot = live.app().bot();
    describe(&eventually("it is found", async || bot.log.messages(query.clone()).await.unwrap().pop()).await.segments)
}

/// What a task has cost so far, once that is anything, in millionths.
async fn booked(live: &Live, task: &str) -> i64 {
    let query = liao::store::UsageQuery {
        since: liao::Timestamp::UNIX_EPOCH,
        chat: None,
        person: Some(liao::ids::UserId::onebot(USER)),
        by: liao::store::UsageBy::Task,
        limit: 10,
    };
    let bot = live.app().bot();
    let rows = async || bot.reports.usage(query.clone()).await.unwrap();
    eventually("it is booked", async || rows().await.iter().find(|row| row.key == task).map(|row| row.micros)).await
}

#[tokio::test]
async fn the_tools_are_offered_only_with_their_tasks() {
    let tools = async |live: &Live| {
        live.gateway.whisper(USER, "hello");
        live.gateway.next_sent().await;
        live.model.last().tools().into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    let without =
        tools(&Live::prepare("plugins.drawing.enable = false\nplugins.speech.enable = false").await.start().await)
            .await;
    assert_eq!(tools(&Live::prepare("").await.start().await).await, without);
    for (task, tool) in [("image", "draw"), ("speech", "send_voice")] {
        let mut with = tools(&start("openai", task, &["m"], "").await.0).await;
        with.retain(|name| !without.contains(name));
        assert_eq!(with, [tool]);
    }
}

#[tokio::test]
async fn doctor_tries_each_model_at_its_task() {
    for (task, model) in [("image", "Qwen/Qwen-Image"), ("image", "Qwen/Qwen-Image-Edit"), ("speech", "cosy")] {
        let studio = Studio::start().await;
        let report = prepare(&studio, "siliconflow", task, &[model], "").await.cli(&["doctor"]).await.stdout;
        let line = report.lines().find(|line| line.contains(&format!("model s/{model}"))).unwrap();
        assert!(line.starts_with("ok"), "{report}");
        assert_eq!(studio.orders().len(), 1);
    }
}
