//! A test of one model, for set-up and `liao doctor`.

use std::{slice, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    host::{Blob, MediaError, MediaKind, MediaRef},
    model::{Entry, ModelError, ModelRequest, Part, Reply, Task},
    tool::ToolSpec,
};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    attempts,
    bad_provider::BadProvider,
    complete::Complete,
    embed::Embed,
    generate::{Draw, Speak, only_edits},
    media::Source,
    provider::Model,
    rerank::Rerank,
    router::Routes,
    settings::{ProviderSettings, TaskSettings},
    transcribe::Transcribe,
    wav,
};

const RED_SQUARE: &[u8] = include_bytes!("red.png");

/// How much to test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// One tiny request. For the `image` task, that is a picture.
    Key,
    /// Also tools, images and the cache: up to five requests and about 6,000 input tokens.
    Full,
}

/// What a test found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Check {
    /// It works.
    Passed,
    /// It does not, for this reason, which holds no key.
    Failed(String),
    /// It was not asked for, does not apply, or could not be reached.
    Skipped,
}

/// What a model can do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Probe {
    /// Whether it answers at all: address, key, credit and name.
    pub key: Check,
    /// Whether it calls a tool.
    pub tools: Check,
    /// Whether it sees a picture, if its `inputs` says so.
    pub images: Check,
    /// Whether it reports cache hits for a repeated prompt.
    pub cache: Check,
}

/// Tests the model `provider/model` alone, without retries, as the kind of model that its tasks make it.
pub async fn probe(
    providers: &[ProviderSettings],
    tasks: &TaskSettings,
    name: &str,
    depth: Depth,
) -> Result<Probe, BadProvider> {
    let providers: Vec<_> = providers.iter().map(|p| ProviderSettings { retries: 0, ..p.clone() }).collect();
    let routes = Routes::default().changed(&providers, tasks)?;
    let model = routes.named(name).ok_or_else(|| BadProvider::new("providers", format!("has no model `{name}`")))?;
    let subject = Subject { models: slice::from_ref(model), advice: Advice::default() };
    let mut probe = Probe { key: Check::Skipped, tools: Check::Skipped, images: Check::Skipped, cache: Check::Skipped };
    if tasks.lists(&Task::Embedding, name) {
        let embedded = attempts::run(subject.models, Embed::new(&["hello".into()]), &subject.advice).await;
        probe.key = subject.check(embedded.map(|_| true), "");
    } else if tasks.lists(&Task::Rerank, name) {
        let job = Rerank { query: "hello", texts: &["hello".into()] };
        probe.key = subject.check(attempts::run(subject.models, job, &subject.advice).await.map(|_| true), "");
    } else if tasks.lists(&Task::Voice, name) {
        probe.key = subject.check(subject.hears().await, "");
    } else if tasks.lists(&Task::Image, name) {
        probe.key = subject.check(subject.draws().await, "");
    } else if tasks.lists(&Task::Speech, name) {
        let spoken = attempts::run(subject.models, Speak::new("Hello.", None), &subject.advice).await;
        probe.key = subject.check(spoken.map(|_| true), "");
    } else {
        let greeting = ModelRequest::single(Task::Utility, "", Entry::user("Say OK."));
        probe.key = subject.check(subject.ask(&greeting).await.map(|_| true), "");
        if depth == Depth::Full && probe.key == Check::Passed {
            probe.tools = subject.check(subject.calls_tools().await, "it did not call the tool that it was asked to");
            if model.info.media.contains(&MediaKind::Image) {
                probe.images = subject.check(subject.sees().await, "it did not see the picture; check its `inputs`");
            }
            probe.cache = subject.check(subject.caches().await, "it reported no cache hit for a repeated prompt");
        }
    }
    Ok(probe)
}

struct Subject<'a> {
    models: &'a [Arc<Model>],
    advice: Advice,
}

impl Subject<'_> {
    fn check(&self, outcome: Result<bool, ModelError>, otherwise: &str) -> Check {
        let advice = self.advice.0.lock().take();
        match outcome {
            Ok(true) => Check::Passed,
            Ok(false) => Check::Failed(otherwise.to_owned()),
            Err(error) => Check::Failed(advice.unwrap_or_else(|| error.to_string())),
        }
    }

    async fn ask(&self, request: &ModelRequest) -> Result<Reply, ModelError> {
        attempts::run(self.models, Complete::new(request, &RedSquare, &self.advice), &self.advice).await
    }

    async fn calls_tools(&self) -> Result<bool, ModelError> {
        let schema = json!({ "properties": { "city": { "type": "string" } }, "required": ["city"] });
        let mut request =
            ModelRequest::single(Task::Utility, "", Entry::user("Use the tool: how is the weather in Paris?"));
        request.tools.push(Arc::new(ToolSpec::with_schema("get_weather", "Gets a city's weather.", &schema)));
        Ok(self.ask(&request).await?.said.calls.iter().any(|call| call.name == "get_weather"))
    }

    async fn sees(&self) -> Result<bool, ModelError> {
        let picture = Part::Media(MediaRef { hash: "probe".into(), kind: MediaKind::Image });
        let question = Part::Text("Name this picture's colour in one English word.".into());
        let reply = self.ask(&ModelRequest::single(Task::Vision, "", Entry::User(vec![question, picture]))).await?;
        Ok(reply.said.text.to_lowercase().contains("red"))
    }

    /// Providers cache nothing under a minimum of 1,024 tokens or more.
    async fn caches(&self) -> Result<bool, ModelError> {
        let lines = (self.models[0].info.context_window / 40).min(250);
        let filler: String =
            (0..lines).map(|line| format!("Line {line} of this text only fills the cache.\n")).collect();
        let request = ModelRequest::single(Task::Utility, filler, Entry::user("Say OK."));
        self.ask(&request).await?;
        Ok(self.ask(&request).await?.usage.cached > 0)
    }

    async fn draws(&self) -> Result<bool, ModelError> {
        let original = Blob { mime: "image/png", bytes: Bytes::from_static(RED_SQUARE) };
        let originals = Vec::from_iter(only_edits(&self.models[0]).then_some(original));
        let job = Draw { prompt: "A blue circle on a red ground.", originals: &originals };
        attempts::run(self.models, job, &self.advice).await.map(|_| true)
    }

    async fn hears(&self) -> Result<bool, ModelError> {
        let second_of_silence = wav::from_pcm(&[0; 32_000], 16_000);
        let job = Transcribe::new(Blob { mime: "audio/wav", bytes: second_of_silence })?;
        attempts::run(self.models, job, &self.advice).await.map(|_| true)
    }
}

/// Keeps what the admin would have been told, which names the fix.
#[derive(Default)]
struct Advice(Mutex<Option<String>>);

impl liao_core::model::CallObserver for Advice {
    fn alert(&self, problem: &str) {
        *self.0.lock() = Some(problem.to_owned());
    }
}

struct RedSquare;

#[async_trait]
impl Source for RedSquare {
    async fn read(&self, _: &MediaRef) -> Result<Blob, MediaError> {
        Ok(Blob { mime: "image/png", bytes: Bytes::from_static(RED_SQUARE) })
    }
}
