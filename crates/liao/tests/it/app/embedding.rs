//! What a program that embeds liao can add: plugins with settings, and a platform.

use std::path::Path;

use anyhow::ensure;
use liao::{
    App, Home, async_trait,
    message::Message,
    permissions::Level,
    plugin::{Command, CommandSpec, Configurable, Plugin, PluginContext},
};
use liao_testkit::model::Answer;
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::live::{AttachedForum, Live, USER, eventually};

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Echo {
    /// How often the words are repeated.
    times: usize,
}

impl Configurable for Echo {
    const NAME: &str = "echo";
    const ON_BY_DEFAULT: bool = false;
    const ON_WHEN_CONFIGURED: bool = true;
    type Settings = Self;

    fn new(settings: Self, _: &Path) -> anyhow::Result<Self> {
        ensure!(settings.times <= 5, "`times` is too loud");
        Ok(settings)
    }
}

#[async_trait]
impl Plugin for Echo {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(context.registrar.command(self.clone())?)
    }
}

#[async_trait]
impl Command for Echo {
    fn spec(&self) -> CommandSpec {
        CommandSpec {
            name: "echo".into(),
            help_zh: String::new(),
            help_en: String::new(),
            default_level: Level::Anyone,
        }
    }

    async fn run(&self, _: &Message, words: &str) -> anyhow::Result<Option<String>> {
        Ok(Some(words.repeat(self.times)))
    }
}

async fn echo(live: &Live) -> String {
    live.gateway.whisper(USER, "/echo a");
    live.gateway.next_sent().await.text()
}

fn is_loaded(live: &Live) -> bool {
    live.app().plugins().statuses().iter().any(|status| status.name == Echo::NAME && status.loaded)
}

#[tokio::test]
async fn its_plugin_follows_its_table_and_keeps_the_last_good_one() {
    let live = Live::prepare("").await.configurable::<Echo>().start().await;
    assert!(!is_loaded(&live), "it needs no table while it is off");
    live.edit("plugins.echo.times = 2");
    eventually("the file is noticed", async || is_loaded(&live).then_some(())).await;
    assert_eq!(echo(&live).await, "aa");
    assert_eq!(live.app().config().warnings, []);

    let good = live.read("liao.toml");
    for (bad, cause) in
        [("times = 6", "too loud"), ("times = 'x'", "whole number"), ("tims = 1", "did you mean `times`")]
    {
        live.write("liao.toml", good.replace("times = 2", bad));
        let said = live.app().reload().await.unwrap_err().to_string();
        assert!(said.contains("`plugins.echo") && said.contains(cause), "{said}");
        assert_eq!(echo(&live).await, "aa");
    }
    live.write("liao.toml", good.replace("times = 2", "times = 2\nenable = false"));
    live.app().reload().await.unwrap();
    assert!(!is_loaded(&live));
}

#[tokio::test]
async fn the_dashboard_shows_and_edits_its_plugins_table() {
    let live = Live::prepare("plugins.echo.times = 2").await.configurable::<Echo>().start().await;
    let path = json!(["plugins", "echo", "times"]);
    let form: Value = live.request(Method::GET, "/api/v1/settings").send().await.unwrap().json().await.unwrap();
    let field = form["fields"].as_array().unwrap().iter().find(|field| field["path"] == path);
    assert_eq!(field.expect("it is in the form")["value"], 2);
    for (times, is_taken) in [(3, true), (6, false)] {
        let edits = json!({ "edits": [{ "path": path, "value": times }] });
        let answer = live.request(Method::PATCH, "/api/v1/settings").json(&edits).send().await.unwrap();
        assert_eq!(answer.status().is_success(), is_taken);
        assert_eq!(echo(&live).await, "aaa");
    }
}

#[tokio::test]
async fn a_bad_table_or_a_name_that_is_taken_stops_the_start() {
    let live = Live::prepare("plugins.echo.times = 6").await;
    let builder = || App::builder(Home::at(live.home()).unwrap());
    let cases = [
        (builder().configurable::<Echo>(), "too loud"),
        (builder().configurable::<Echo>().configurable::<Echo>(), "`echo` is taken"),
        (builder().configurable::<liao::mcp::Mcp>(), "`mcp` is taken"),
    ];
    for (builder, cause) in cases {
        let said = builder.start().await.err().expect("it does not start").to_string();
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn its_platform_is_served_beside_qq_each_in_its_own_format() {
    let live = Live::prepare("").await.start().await;
    let forum = AttachedForum::to(live.app()).await;
    live.model.push(Answer::text("**bold**")).push(Answer::text("**bold**"));
    assert_eq!(forum.ask("group-forum:cooks~7", "forum:ann", "hello").await, "**bold**");
    live.gateway.whisper(USER, "hello");
    assert_eq!(live.gateway.next_sent().await.text(), "bold");
}
