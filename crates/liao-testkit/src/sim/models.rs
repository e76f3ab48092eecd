//! A strict, scripted model behind the `Models` port.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use liao_core::model::{
    AssistantEntry, Attempt, CallObserver, Delta, Embeddings, Entry, ModelError, ModelInfo, ModelRequest, Models, Part,
    Price, Reply, Task, ToolCall, ToolResult, Usage, estimate_tokens,
};
use parking_lot::Mutex;
use serde_json::Value;

/// What the model does with one request.
#[derive(Debug, Clone)]
pub struct Turn {
    result: Result<AssistantEntry, ModelError>,
    delay: Duration,
    /// Streamed in order, each after the delay. None restarts the stream, as a retry does.
    deltas: Vec<Option<String>>,
}

impl Turn {
    /// Answers in plain text.
    pub fn say(text: impl Into<String>) -> Self {
        Self {
            result: Ok(AssistantEntry { text: text.into(), ..AssistantEntry::default() }),
            delay: Duration::ZERO,
            deltas: Vec::new(),
        }
    }

    /// Calls one tool.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::say("").and(name, arguments)
    }

    /// Also calls this tool. A JSON string stands for the arguments as they are, broken or not.
    pub fn and(mut self, name: &str, arguments: Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        if let Ok(said) = &mut self.result {
            said.calls.push(ToolCall { id: format!("call_{}", said.calls.len()), name: name.into(), arguments });
        }
        self
    }

    /// Fails.
    pub fn fail(error: ModelError) -> Self {
        Self { result: Err(error), ..Self::say("") }
    }

    /// Takes this long first, and before each streamed piece.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Streams these pieces first, if the request asks for a stream. None voids the text so far.
    pub fn streaming<'a>(self, pieces: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        Self { deltas: pieces.into_iter().map(|piece| piece.map(str::to_owned)).collect(), ..self }
    }
}

/// A request that the model got.
#[derive(Debug, Clone)]
pub struct Asked(pub ModelRequest);

impl std::ops::Deref for Asked {
    type Target = ModelRequest;

    fn deref(&self) -> &ModelRequest {
        &self.0
    }
}

fn text_of(entry: &Entry) -> String {
    match entry {
        Entry::User(parts) => parts.iter().filter_map(Part::text).collect::<Vec<_>>().join("\n"),
        Entry::Assistant(said) => {
            said.calls.iter().fold(said.text.clone(), |text, call| format!("{text}\n{}({})", call.name, call.arguments))
        }
        Entry::ToolResult(result) => result.content.clone(),
    }
}

impl Asked {
    /// All that the model reads but the tools.
    pub fn text(&self) -> String {
        let history = self.history.iter().map(|entry| text_of(entry));
        [self.system.clone()].into_iter().chain(history).chain([self.tail.clone()]).collect::<Vec<_>>().join("\n")
    }

    /// What follows the model's last reply in the history.
    pub fn news(&self) -> String {
        self.latest().iter().map(|entry| text_of(entry)).collect::<Vec<_>>().join("\n")
    }

    /// The results of the model's last calls.
    pub fn results(&self) -> Vec<&ToolResult> {
        let results = self.latest().iter().filter_map(|entry| match &**entry {
            Entry::ToolResult(result) => Some(result),
            _ => None,
        });
        results.collect()
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name.as_str()).collect()
    }

    fn latest(&self) -> &[Arc<Entry>] {
        self.history.rsplit(|entry| matches!(**entry, Entry::Assistant(_))).next().unwrap_or_default()
    }

    /// Why a provider would answer 400, if it would.
    fn fault(&self) -> Option<&'static str> {
        let mut waiting = VecDeque::new();
        for entry in &self.history {
            match &**entry {
                Entry::ToolResult(result) if waiting.pop_front() == Some(&result.call_id) => {}
                Entry::ToolResult(_) => return Some("a result answers no call"),
                _ if !waiting.is_empty() => return Some("a call has no result"),
                Entry::Assistant(said) if said.is_empty() => return Some("an assistant entry is empty"),
                Entry::Assistant(said) => waiting.extend(said.calls.iter().map(|call| &call.id)),
                Entry::User(parts) if parts.is_empty() => return Some("a user entry is empty"),
                Entry::User(_) => {}
            }
        }
        match (self.history.first().map(|entry| &**entry), self.history.last().map(|entry| &**entry)) {
            _ if !waiting.is_empty() => Some("a call has no result"),
            (_, Some(Entry::Assistant(_))) => Some("the history ends with the assistant"),
            (Some(Entry::User(_)), _) => None,
            _ => Some("the history does not start with the user"),
        }
    }
}

type Script = Arc<dyn Fn(&Asked) -> Turn + Send + Sync>;
type Embedder = Arc<dyn Fn(&str) -> Vec<f32> + Send + Sync>;

/// Answers from a queue for each task, then from a script, which at first says `ok`. Clones share all of it.
#[derive(Clone)]
pub struct ScriptedModels(Arc<Mutex<State>>);

struct State {
    model: Arc<ModelInfo>,
    queues: HashMap<Task, VecDeque<Turn>>,
    script: Script,
    embedder: Option<Embedder>,
    asked: Vec<Asked>,
    faults: Vec<String>,
}

impl Default for ScriptedModels {
    fn default() -> Self {
        let price = Price::default();
        let model =
            ModelInfo { name: "sim/model".into(), context_window: 128_000, max_tokens: 1024, media: Vec::new(), price };
        Self(Arc::new(Mutex::new(State {
            model: Arc::new(model),
            queues: HashMap::new(),
            script: Arc::new(|_| Turn::say("ok")),
            embedder: None,
            asked: Vec::new(),
            faults: Vec::new(),
        })))
    }
}

impl ScriptedModels {
    /// Queues the actor's next turns.
    pub fn then(&self, turns: impl IntoIterator<Item = Turn>) {
        self.then_for(Task::Actor, turns);
    }

    /// Queues a task's next turns.
    pub fn then_for(&self, task: Task, turns: impl IntoIterator<Item = Turn>) {
        self.0.lock().queues.entry(task).or_default().extend(turns);
    }

    /// Decides every turn that is not queued.
    pub fn script(&self, script: impl Fn(&Asked) -> Turn + Send + Sync + 'static) {
        self.0.lock().script = Arc::new(script);
    }

    /// Changes what is known of the model. A request beyond its window is refused as an overflow.
    pub fn describe(&self, change: impl FnOnce(&mut ModelInfo)) {
        change(Arc::make_mut(&mut self.0.lock().model));
    }

    /// Gives the `embedding` task a model.
    pub fn embed_with(&self, embedder: impl Fn(&str) -> Vec<f32> + Send + Sync + 'static) {
        self.0.lock().embedder = Some(Arc::new(embedder));
    }

    /// Every request so far.
    pub fn asked(&self) -> Vec<Asked> {
        self.0.lock().asked.clone()
    }

    /// A task's requests so far.
    pub fn asked_for(&self, task: &Task) -> Vec<Asked> {
        self.0.lock().asked.iter().filter(|asked| asked.task == *task).cloned().collect()
    }

    /// The latest request.
    pub fn last(&self) -> Asked {
        self.0.lock().asked.last().expect("the model has been asked").clone()
    }

    /// Why each invalid request was.
    pub fn faults(&self) -> Vec<String> {
        self.0.lock().faults.clone()
    }

    fn next_turn(&self, asked: &Asked, input: u64) -> Turn {
        let mut state = self.0.lock();
        assert!(state.asked.len() < 10_000, "the model is asked without end");
        state.asked.push(asked.clone());
        if let Some(fault) = asked.fault() {
            state.faults.push(format!("{fault}: {:?}", asked.history));
            return Turn::fail(ModelError::Failed(fault.into()));
        }
        if input > state.model.context_window {
            return Turn::fail(ModelError::Overflow(format!("{input} tokens")));
        }
        let queued = state.queues.get_mut(&asked.task).and_then(VecDeque::pop_front);
        let script = state.script.clone();
        drop(state);
        queued.unwrap_or_else(|| script(asked))
    }
}

#[async_trait]
impl Models for ScriptedModels {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        let state = self.0.lock();
        let has_one = match task {
            Task::Vision | Task::Voice => state.queues.contains_key(task),
            Task::Embedding => state.embedder.is_some(),
            Task::Rerank | Task::Image | Task::Speech => false,
            _ => true,
        };
        has_one.then(|| state.model.clone())
    }

    async fn complete(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        let model = self.model(&request.task).ok_or_else(|| ModelError::NoModel(request.task.clone()))?;
        observer.before_attempt(&model).await?;
        let input = request.estimated_tokens();
        let Turn { result, delay, deltas } = self.next_turn(&Asked(request.clone()), input);
        let pause = || async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
        };
        for delta in deltas.iter().filter(|_| request.stream) {
            pause().await;
            observer.delta(delta.as_deref().map_or(Delta::Restart, Delta::Text));
        }
        pause().await;
        let most = observer.output_limit().unwrap_or(model.max_tokens);
        let usage = result.as_ref().ok().map(|said| Usage {
            input,
            cached: 0,
            output: most.min(estimate_tokens(&said.text) + 1),
        });
        observer.after_attempt(Attempt {
            billable: result.is_ok(),
            model,
            usage,
            elapsed: delay,
            error: result.as_ref().err().map(ToString::to_string),
        });
        Ok(Reply { said: result?, cut_short: false, usage: usage.unwrap_or_default() })
    }

    async fn embed(&self, texts: &[String], observer: &dyn CallObserver) -> Result<Embeddings, ModelError> {
        let embedder = self.0.lock().embedder.clone();
        let (embedder, model) =
            embedder.zip(self.model(&Task::Embedding)).ok_or(ModelError::NoModel(Task::Embedding))?;
        observer.before_attempt(&model).await?;
        observer.after_attempt(Attempt {
            model: model.clone(),
            usage: None,
            billable: true,
            elapsed: Duration::ZERO,
            error: None,
        });
        Ok(Embeddings { model: model.name.clone(), vectors: texts.iter().map(|text| embedder(text)).collect() })
    }
}
