//! Headless Chromium, through Playwright. It needs `node`, `chromium` and `scripts/install-test-tools`.
//!
//! Any error in the page, a breach of the content security policy included, fails the test.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::live::{Live, WEB_TOKEN};

pub struct Browser {
    driver: Child,
    commands: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
    /// How many things the user has done: links opened, clicks, fields filled in.
    pub steps: u32,
}

impl Browser {
    pub fn start(locale: &str) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/web/browser.mjs");
        let mut node = Command::new("node");
        let mut driver = node.args([script, locale]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let commands = driver.stdin.take().unwrap();
        let answers = driver.stdout.take().unwrap();
        Self { driver, commands, answers: BufReader::new(answers).lines(), steps: 0 }
    }

    /// On the dashboard's first page, with no steps counted yet.
    pub async fn logged_in(live: &Live, locale: &str) -> Self {
        let mut browser = Self::start(locale);
        browser.visit(live, &format!("login={WEB_TOKEN}")).await;
        browser.text(".menu").await;
        Self { steps: 0, ..browser }
    }

    pub async fn run(&mut self, command: Value) -> Value {
        self.commands.write_all(format!("{command}\n").as_bytes()).await.unwrap();
        let line = self.answers.next_line().await.unwrap().expect("the browser starts and stays");
        let answer: Value = serde_json::from_str(&line).unwrap();
        let faults: Vec<_> = answer["faults"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        assert!(faults.is_empty(), "{command}:\n{}", faults.join("\n"));
        answer["value"].clone()
    }

    async fn step(&mut self, command: Value) {
        self.steps += 1;
        self.run(command).await;
    }

    pub async fn open(&mut self, url: &str) {
        self.step(json!(["open", url])).await;
    }

    /// Opens a page of the dashboard, such as `/settings/models`.
    pub async fn visit(&mut self, live: &Live, page: &str) {
        self.open(&format!("http://{}/#{page}", live.web_addr())).await;
    }

    /// Presses the button that saves the form around an element.
    pub async fn save(&mut self, selector: &str) {
        self.click(&format!("form:has({selector}) button.primary")).await;
    }

    /// Waits until the form around an element has nothing unsaved.
    pub async fn settled(&mut self, selector: &str) {
        self.gone(&format!("form.unsaved:has({selector})")).await;
    }

    pub async fn key(&mut self, selector: &str, key: &str) {
        self.step(json!(["key", selector, key])).await;
    }

    /// Waits until a control has this value.
    pub async fn holds(&mut self, selector: &str, value: &str) {
        self.run(json!(["holds", selector, value])).await;
    }

    pub async fn gone(&mut self, selector: &str) {
        self.run(json!(["gone", selector])).await;
    }

    /// Waits until an element is visible that has these words.
    pub async fn shows(&mut self, selector: &str, words: &str) -> String {
        self.text(&format!("{selector}:has-text({words:?})")).await
    }

    /// Saves what the page looks like, if `LIAO_SCREENSHOTS` names a folder.
    pub async fn screenshot(&mut self, name: &str) {
        if let Ok(folder) = std::env::var("LIAO_SCREENSHOTS") {
            self.run(json!(["screenshot", format!("{folder}/{name}.png")])).await;
        }
    }

    pub async fn click(&mut self, selector: &str) {
        self.step(json!(["click", selector])).await;
    }

    pub async fn press(&mut self, button: &str) {
        self.click(&format!("role=button[name={button:?}]")).await;
    }

    pub async fn fill(&mut self, selector: &str, text: &str) {
        self.step(json!(["fill", selector, text])).await;
    }

    pub async fn choose(&mut self, selector: &str, value: &str) {
        self.step(json!(["choose", selector, value])).await;
    }

    /// Waits until an element is visible, and returns its text.
    pub async fn text(&mut self, selector: &str) -> String {
        self.run(json!(["text", selector])).await.as_str().unwrap().to_owned()
    }

    pub async fn evaluate(&mut self, script: &str) -> Value {
        self.run(json!(["evaluate", script])).await
    }

    /// The driver also ends when this is dropped, but is then not waited for.
    pub async fn close(mut self) {
        drop(self.commands);
        assert!(self.driver.wait().await.unwrap().success());
    }
}
