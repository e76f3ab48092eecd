//! A router, its fake server and a record of what it reports.

use std::sync::Arc;

use liao_core::all::*;
use liao_models::{Protocol, ProviderSettings, Router, TaskSettings};
use liao_testkit::model::{Answer, FakeModel};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const CHAT: Protocol = Protocol::OpenaiCompletions;
pub const RESPONSES: Protocol = Protocol::OpenaiResponses;
pub const MESSAGES: Protocol = Protocol::AnthropicMessages;
pub const PROTOCOLS: [Protocol; 3] = [CHAT, RESPONSES, MESSAGES];
pub const KEY: &str = "sk-test-secret";

/// Each protocol, whole and streamed.
pub fn wires() -> impl Iterator<Item = (Protocol, bool)> {
    let all = PROTOCOLS.into_iter().flat_map(|protocol| [(protocol, false), (protocol, true)]);
    all.inspect(|wire| println!("on {wire:?}"))
}

/// A provider with the model `m`, and with `changes` laid over its table.
pub fn provider(name: &str, url: &str, protocol: Protocol, changes: Value) -> ProviderSettings {
    let mut table = json!({
        "name": name, "protocol": protocol, "base_url": url, "api_key": KEY, "retry_delay_ms": 1,
        "models": [{ "name": "m" }],
    });
    table.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(table).unwrap()
}

pub fn tasks(table: Value) -> TaskSettings {
    serde_json::from_value(table).unwrap()
}

pub fn router(providers: &[ProviderSettings], table: Value) -> Router {
    Router::new(providers, &tasks(table), Arc::new(Shelf)).unwrap()
}

pub struct Rig {
    pub fake: FakeModel,
    pub router: Router,
    pub seen: Seen,
    pub stream: bool,
    settings: ProviderSettings,
}

impl Rig {
    pub async fn new(protocol: Protocol, stream: bool) -> Self {
        Self::with(protocol, stream, json!({})).await
    }

    /// A rig whose model is known to start with its answer, so that even its first reply is streamed.
    pub async fn trusting(protocol: Protocol, stream: bool) -> Self {
        Self::with(protocol, stream, json!({ "models": [{ "name": "m", "unopened_think": false }] })).await
    }

    pub async fn with(protocol: Protocol, stream: bool, changes: Value) -> Self {
        let fake = FakeModel::start().await;
        let settings = provider("p", fake.url(), protocol, changes);
        let router = router(std::slice::from_ref(&settings), json!({}));
        Self { fake, router, seen: Seen::default(), stream, settings }
    }

    /// Forgets all that the router has learned.
    pub fn restart(&mut self) {
        self.router = router(std::slice::from_ref(&self.settings), json!({}));
    }

    pub fn request(&self, entries: &[Entry]) -> ModelRequest {
        ModelRequest { stream: self.stream, ..request(entries) }
    }

    pub async fn send(&self, request: &ModelRequest) -> Result<Reply, ModelError> {
        self.router.complete(request, &self.seen).await
    }

    pub async fn ask(&self, entries: &[Entry]) -> Result<Reply, ModelError> {
        self.send(&self.request(entries)).await
    }

    pub async fn greet(&self) -> Result<Reply, ModelError> {
        self.ask(&[Entry::user("hi")]).await
    }

    /// What comes of one answer, after which the server says `ok`.
    pub async fn read(&self, answer: Answer) -> Result<Reply, ModelError> {
        self.fake.push(answer);
        self.greet().await
    }

    /// Gets `answer` as the next turn of `entries`, and adds it as the store would give it back, with its results.
    pub async fn turn(&self, entries: &mut Vec<Entry>, answer: Answer) {
        self.fake.push(answer);
        add_turn(entries, &self.ask(entries).await.unwrap().said);
    }

    pub fn count(&self) -> usize {
        self.fake.requests().len()
    }
}

pub fn add_turn(entries: &mut Vec<Entry>, said: &AssistantEntry) {
    let stored = serde_json::to_string(&Entry::Assistant(said.clone())).unwrap();
    entries.push(serde_json::from_str(&stored).unwrap());
    entries.extend(said.calls.iter().map(|call| result(&call.id)));
}

/// An actor's request with a system prompt and the tool `weather`.
pub fn request(entries: &[Entry]) -> ModelRequest {
    let schema = json!({ "properties": { "city": { "type": "string" } } });
    ModelRequest {
        task: Task::Actor,
        chat: Some(ChatId::group(AccountId::onebot(10001), GroupId::onebot(30001))),
        system: "Be brief.".into(),
        tools: vec![Arc::new(ToolSpec::with_schema("weather", "Gets the weather.", &schema))],
        history: valid_history(&entries.iter().cloned().map(Arc::new).collect::<Vec<_>>()),
        tail: String::new(),
        stream: false,
        must_call: false,
    }
}

pub fn called(calls: &[(&str, &str, &str)]) -> Entry {
    let call = |&(id, name, arguments): &(&str, &str, &str)| ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
    };
    Entry::Assistant(AssistantEntry { calls: calls.iter().map(call).collect(), ..AssistantEntry::default() })
}

pub fn result(call_id: &str) -> Entry {
    Entry::ToolResult(ToolResult::new(call_id, ToolStatus::Ok, &"sunny".into()))
}

pub fn weather() -> Answer {
    Answer::call("weather", json!({ "city": "北京" }))
}

/// A stream of these events and nothing else.
pub fn events(events: impl IntoIterator<Item = Value>) -> Answer {
    Answer::raw(200, events.into_iter().map(|event| format!("data: {event}\n\n")))
}

/// A Chat Completions stream of these deltas, ended by `stop`.
pub fn chat_stream(deltas: impl IntoIterator<Item = Value>) -> Answer {
    let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }));
    events(chunks.chain([json!({ "choices": [{ "finish_reason": "stop" }] })]))
}

pub fn chat_message(message: Value, finish_reason: &str) -> Answer {
    Answer::json(200, json!({ "choices": [{ "message": message, "finish_reason": finish_reason }] }))
}

pub fn failure(outcome: Result<Reply, ModelError>) -> String {
    match outcome {
        Err(ModelError::Failed(why)) => why,
        other => panic!("expected a failure, got {other:?}"),
    }
}

/// A failure for which the input may be to blame.
pub fn rejection(outcome: Result<Reply, ModelError>) -> String {
    match outcome {
        Err(ModelError::Rejected(why)) => why,
        other => panic!("expected a rejection, got {other:?}"),
    }
}

/// What an observer was told.
#[derive(Default)]
pub struct Seen {
    pub attempts: Mutex<Vec<Attempt>>,
    pub alerts: Mutex<Vec<String>>,
    pub output_limit: Option<u64>,
    /// The streamed text, with `⟲` for each restart.
    pub text: tokio::sync::watch::Sender<String>,
}

impl Seen {
    pub fn take_text(&self) -> String {
        self.text.send_replace(String::new())
    }
}

impl CallObserver for Seen {
    fn output_limit(&self) -> Option<u64> {
        self.output_limit
    }

    fn after_attempt(&self, attempt: Attempt) {
        self.attempts.lock().push(attempt);
    }

    fn delta(&self, delta: Delta<'_>) {
        self.text.send_modify(|text| text.push_str(if let Delta::Text(more) = delta { more } else { "⟲" }));
    }

    fn alert(&self, problem: &str) {
        self.alerts.lock().push(problem.to_owned());
    }
}

/// Media whose hash is a file name: its extension gives the type, and its bytes are the name, 5 MB if it is `big…`.
pub struct Shelf;

#[async_trait]
impl Media for Shelf {
    async fn for_model(&self, media: &MediaRef) -> Result<Blob, MediaError> {
        self.original(&media.hash).await
    }

    async fn original(&self, name: &str) -> Result<Blob, MediaError> {
        let types = ["image/png", "image/jpeg", "image/gif", "audio/wav", "audio/silk", "video/mp4"];
        let mime = types.into_iter().find(|mime| mime.rsplit('/').next() == name.rsplit('.').next());
        let bytes = if name.starts_with("big") { vec![0; 5_000_000] } else { name.into() };
        Ok(Blob { mime: mime.ok_or(MediaError::Missing)?, bytes: bytes.into() })
    }

    async fn download(&self, _: &str, _: MediaKind) -> Result<MediaRef, MediaError> {
        unreachable!("the router only reads")
    }

    async fn store(&self, _: bytes::Bytes, _: MediaKind) -> Result<MediaRef, MediaError> {
        unreachable!("the router only reads")
    }

    async fn store_file(&self, _: bytes::Bytes) -> Result<String, MediaError> {
        unreachable!("the router only reads")
    }

    async fn pin(&self, _: &str, _: bool) -> Result<(), MediaError> {
        unreachable!("the router only reads")
    }

    async fn erase(&self, _: &str) -> Result<(), MediaError> {
        unreachable!("the router only reads")
    }
}
