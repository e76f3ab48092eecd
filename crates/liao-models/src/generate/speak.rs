//! The job of reading a text aloud.

use bytes::Bytes;
use serde_json::json;

use super::{
    dialect::Dialect,
    exchange::{Answer, Made, lacks, send},
    gemini, qwen,
};
use crate::{
    attempts::Job,
    fault::{Fault, Kind},
    http::SentFlag,
    provider::{Key, Model},
    wav,
};

/// Samples to the second in raw sound that does not say.
const USUAL_RATE: u32 = 24_000;

pub(crate) struct Speak<'a> {
    text: &'a str,
    persona_voice: Option<&'a str>,
    /// Whether the model has refused the persona's voice, which may be another provider's.
    lacks_voice: bool,
}

impl<'a> Speak<'a> {
    pub(crate) fn new(text: &'a str, persona_voice: Option<&'a str>) -> Self {
        Self { text, persona_voice, lacks_voice: false }
    }

    fn voice(&self, model: &Model) -> String {
        let dialect = Dialect::of(model);
        let usual = match dialect {
            Dialect::Qwen => "Cherry",
            Dialect::Gemini => "Kore",
            Dialect::SiliconFlow => "anna",
            Dialect::Openai if model.provider.service_name() == "glm" => "tongtong",
            Dialect::Openai if is_geminis(model) => "Kore",
            Dialect::Openai => "alloy",
        };
        let chosen = self.persona_voice.filter(|_| !self.lacks_voice).or(model.settings.voice.as_deref());
        match chosen.unwrap_or(usual) {
            voice if dialect == Dialect::SiliconFlow && !voice.contains(':') => {
                format!("{}:{voice}", model.settings.name)
            }
            voice => voice.to_owned(),
        }
    }

    async fn ask(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Answer, Fault> {
        let voice = self.voice(model);
        match Dialect::of(model) {
            Dialect::Qwen => {
                let (made, usage) = qwen::speak(self.text, &voice, model, key, sent_flag).await?;
                Ok((made.fetch_if_at(model).await?, usage))
            }
            Dialect::Gemini => {
                let request = gemini::speech_request(self.text, &voice, model);
                let sound = gemini::generate(request, model, key, sent_flag).await?;
                Ok((playable(sound.bytes, &sound.mime)?, sound.usage))
            }
            Dialect::Openai | Dialect::SiliconFlow => {
                let name = &model.settings.name;
                let body =
                    json!({ "model": name, "input": self.text, "voice": voice, "response_format": format(model) });
                let incoming = send(model.post("/audio/speech", key).await?, body, model, sent_flag).await?;
                let mime = incoming.content_type().to_owned();
                Ok((playable(incoming.bytes().await?, &mime)?, None))
            }
        }
    }
}

/// Whether it is one of Gemini's models behind a relay.
fn is_geminis(model: &Model) -> bool {
    model.settings.name.contains("gemini")
}

/// MP3 is a tenth of the size, but GLM has none, and a local server may lack the encoder.
fn format(model: &Model) -> &'static str {
    match model.provider.service_name() {
        "openrouter" if is_geminis(model) => "pcm",
        "openai" | "openrouter" | "siliconflow" => "mp3",
        _ => "wav",
    }
}

/// Sound as WAV or MP3, which gateways can convert.
fn playable(bytes: Bytes, mime: &str) -> Result<Made, Fault> {
    let mime = mime.to_lowercase();
    let is_raw = mime.starts_with("audio/pcm") || mime.starts_with("audio/l16");
    match bytes[..] {
        [b'R', b'I', b'F', b'F', ..] | [b'I', b'D', b'3', ..] => Ok(Made::Bytes(bytes)),
        [_, _, ..] if is_raw => {
            let rate = mime.split(';').find_map(|field| field.trim().strip_prefix("rate=")?.parse().ok());
            let rate = rate.filter(|rate| (8000..=192_000).contains(rate)).unwrap_or(USUAL_RATE);
            Ok(Made::Bytes(wav::from_pcm(&bytes, rate)))
        }
        [0xff, 0xe0..=0xff, ..] => Ok(Made::Bytes(bytes)),
        _ => {
            let error = serde_json::from_slice(&bytes).ok().as_ref().and_then(Fault::within);
            Err(error.unwrap_or_else(|| lacks("WAV or MP3")))
        }
    }
}

impl Job for Speak<'_> {
    type Output = Made;

    fn change_model(&mut self) {
        self.lacks_voice = false;
    }

    async fn attempt(&mut self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Answer, Fault> {
        model.bounded(self.ask(model, key, sent_flag)).await
    }

    fn adapt(&mut self, fault: &Fault, model: &Model) -> bool {
        if !matches!(fault.kind, Kind::Rejected | Kind::NoSuchModel) {
            return false;
        }
        let refused = self.voice(model);
        self.lacks_voice = true;
        self.voice(model) != refused
    }
}
