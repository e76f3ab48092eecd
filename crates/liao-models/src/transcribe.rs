//! The job of transcribing a voice message.

use std::time::Duration;

use liao_core::{
    host::Blob,
    model::{ModelError, Usage},
};
use reqwest::multipart::Part;

use crate::{
    attempts::Job,
    draft::Draft,
    fault::{Fault, Kind},
    http::{Incoming, SentFlag},
    media::audio_format,
    protocol::Protocol,
    provider::{Key, Model},
    quirks::{Quirk, Quirks},
    wire::{self, Body, openai_usage},
};

const INSTRUCTION: &str = "Write down what is said, word for word and in its own language, and nothing else.";

type Transcript = (String, Option<Usage>);

pub(crate) struct Transcribe {
    audio: Blob,
    /// Providers go by its extension.
    file_name: String,
    /// What errors have suggested. It is remembered only once it has worked.
    trying: Quirks,
}

impl Transcribe {
    pub(crate) fn new(audio: Blob) -> Result<Self, ModelError> {
        let unusable = || ModelError::Failed(format!("no provider transcribes {}; it must be converted", audio.mime));
        let file_name = format!("voice.{}", audio_format(audio.mime).ok_or_else(unusable)?);
        Ok(Self { audio, file_name, trying: Quirks::default() })
    }

    fn quirks(&self, model: &Model) -> Quirks {
        model.quirks.lock().union(self.trying)
    }

    async fn upload(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Transcript, Fault> {
        let file = Part::stream(self.audio.bytes.clone()).file_name(self.file_name.clone());
        let form = model.form().part("file", file.mime_str(self.audio.mime).map_err(Fault::network)?);
        let request = model.post("/audio/transcriptions", key).await?.multipart(form);
        let answer = Incoming::send(request, None, sent_flag).await?.json().await?;
        let text = answer["text"].as_str().ok_or_else(|| Fault::new(Kind::Passing, "the answer has no `text`"))?;
        Ok((text.trim().to_owned(), openai_usage(&answer["usage"])))
    }

    async fn ask_in_chat(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Transcript, Fault> {
        let protocol = Protocol::OpenaiCompletions;
        let name = model.settings.name.to_lowercase();
        // A speech recogniser refuses text beside the audio, and Qwen's omni models answer only as a stream.
        let instruction = (!name.contains("asr")).then_some(INSTRUCTION);
        let stream = name.contains("omni");
        let mut body = Body::new(model, self.audio.bytes.len() / 3 * 4 + 512);
        wire::write_voice(&mut body, &self.audio, instruction, stream, self.quirks(model));
        let request = body.attach(model.post(protocol.path(), key).await?);
        let idle_timeout = stream.then(|| Duration::from_secs_f64(model.provider.settings.idle_timeout_seconds));
        let incoming = Incoming::send(request, idle_timeout, sent_flag).await?;
        let mut draft = Draft::default();
        wire::read_reply(incoming, &mut *wire::decoder(protocol), &mut draft).await?;
        let reply = draft.finish(&model.info, model.info.max_tokens, &[], |_| serde_json::Value::Null)?;
        Ok((reply.said.text, draft.usage))
    }
}

impl Job for Transcribe {
    type Output = String;

    fn change_model(&mut self) {
        self.trying = Quirks::default();
    }

    async fn attempt(&mut self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Transcript, Fault> {
        let transcript = match self.quirks(model).has(Quirk::VoiceInChat) {
            true => model.bounded(self.ask_in_chat(model, key, sent_flag)).await?,
            false => model.bounded(self.upload(model, key, sent_flag)).await?,
        };
        model.quirks.lock().learn(self.trying);
        Ok(transcript)
    }

    fn adapt(&mut self, fault: &Fault, model: &Model) -> bool {
        let has_no_endpoint = matches!(fault.status, Some(404 | 405)) && !self.quirks(model).has(Quirk::VoiceInChat);
        if has_no_endpoint {
            self.trying = self.trying.with(Quirk::VoiceInChat);
        }
        has_no_endpoint
    }
}
