//! What the fake model answers.

use std::sync::Arc;

use bytes::Bytes;
use liao_core::model::Usage;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Call;

/// An answer, which is put into the protocol of the request that gets it.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub(super) deltas: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) reasoning: Option<String>,
    pub(super) usage: Option<Usage>,
    pub(super) ending: Ending,
    pub(super) vectors: Option<Vec<Vec<f32>>>,
    pub(super) raw: Option<(u16, Vec<Bytes>)>,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) hold: Option<Hold>,
    pub(super) pause: Option<(usize, Hold)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Normal,
    CutShort,
    Filtered,
    CutOff,
}

impl Answer {
    /// Plain text, or the words of a transcription.
    pub fn text(text: impl Into<String>) -> Self {
        Self::deltas([text])
    }

    /// Text that a stream delivers in these pieces.
    pub fn deltas(deltas: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { deltas: deltas.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A tool call. Arguments that are a JSON string go out as they are, so they can be broken.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// Embeddings, one for each input. Without them, a vector counts its text's characters in 16 buckets.
    pub fn vectors(vectors: Vec<Vec<f32>>) -> Self {
        Self { vectors: Some(vectors), ..Self::default() }
    }

    /// An error in the usual shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    /// Any JSON, whatever was asked.
    pub fn json(status: u16, body: Value) -> Self {
        Self::raw(status, [body.to_string()]).header("content-type", "application/json")
    }

    /// Any bytes, flushed chunk by chunk.
    pub fn raw(status: u16, chunks: impl IntoIterator<Item = impl Into<Bytes>>) -> Self {
        Self { raw: Some((status, chunks.into_iter().map(Into::into).collect())), ..Self::default() }
    }

    /// No answer, ever.
    pub fn hang() -> Self {
        Self::default().held(&Hold::new())
    }

    /// The same, with one more call.
    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        self.calls.push(Call { id: String::new(), name: name.to_owned(), arguments });
        self
    }

    /// The same, after reasoning that the server wants back and that no other model may be shown.
    pub fn reasoning(self, reasoning: &str) -> Self {
        Self { reasoning: Some(reasoning.to_owned()), ..self }
    }

    /// The same, reporting these tokens. By default a request has one for each four bytes, and an answer has 10.
    pub fn usage(self, input: u64, cached: u64, output: u64) -> Self {
        Self { usage: Some(Usage { input, cached, output }), ..self }
    }

    /// The same, ended by the output limit.
    pub fn cut_short(self) -> Self {
        Self { ending: Ending::CutShort, ..self }
    }

    /// The same, ended by a content filter.
    pub fn filtered(self) -> Self {
        Self { ending: Ending::Filtered, ..self }
    }

    /// The same, with a body that stops before its end.
    pub fn cut_off(self) -> Self {
        Self { ending: Ending::CutOff, ..self }
    }

    /// The same, with a response header.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// The same, not begun until `hold` is released.
    pub fn held(self, hold: &Hold) -> Self {
        Self { hold: Some(hold.clone()), ..self }
    }

    /// The same, with a stream that stops after `deltas` pieces of text, or raw chunks, until `hold` is released.
    pub fn paused_after(self, deltas: usize, hold: &Hold) -> Self {
        Self { pause: Some((deltas, hold.clone())), ..self }
    }
}

/// Keeps answers back until the test releases them.
#[derive(Debug, Clone, Default)]
pub struct Hold(Arc<watch::Sender<bool>>);

impl Hold {
    /// A hold that is not yet released.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets all its answers go, later ones too.
    pub fn release(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn released(&self) {
        self.0.subscribe().wait_for(|released| *released).await.expect("the hold owns its sender");
    }
}
