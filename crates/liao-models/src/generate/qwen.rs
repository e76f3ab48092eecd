//! DashScope's own API, which has the pictures and speech that its copy of OpenAI's lacks.

use liao_core::host::Blob;
use serde_json::{Value, json};

use super::exchange::{Answer, Made, data_url, lacks, send, text_at};
use crate::{
    fault::Fault,
    http::SentFlag,
    provider::{Key, Model},
    wire::openai_usage,
};

pub(super) const CHAT_BASE: &str = "/compatible-mode/v1";
const GENERATION: &str = "/api/v1/services/aigc/multimodal-generation/generation";

pub(super) async fn draw(
    prompt: &str,
    originals: &[Blob],
    model: &Model,
    key: &Key,
    sent_flag: &SentFlag,
) -> Result<Answer, Fault> {
    let pictures = originals.iter().map(|picture| json!({ "image": data_url(picture) }));
    let content: Value = pictures.chain([json!({ "text": prompt })]).collect();
    let input = json!({ "messages": [{ "role": "user", "content": content }] });
    let body = json!({ "model": model.settings.name, "input": input, "parameters": { "n": 1 } });
    let answer = generate(body, model, key, sent_flag).await?;
    let mut content = answer["output"]["choices"][0]["message"]["content"].as_array().into_iter().flatten();
    let picture = content.find_map(|item| item["image"].as_str()).ok_or_else(|| lacks("picture"))?;
    Ok((Made::read(picture)?, openai_usage(&answer["usage"])))
}

pub(super) async fn speak(
    text: &str,
    voice: &str,
    model: &Model,
    key: &Key,
    sent_flag: &SentFlag,
) -> Result<Answer, Fault> {
    let body = json!({ "model": model.settings.name, "input": { "text": text, "voice": voice } });
    let answer = generate(body, model, key, sent_flag).await?;
    let link = text_at(&answer, &["/output/audio/url"]).ok_or_else(|| lacks("sound"))?;
    Ok((Made::read(link)?, openai_usage(&answer["usage"])))
}

async fn generate(body: Value, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Value, Fault> {
    let post = model.post_to(model.provider.beside(CHAT_BASE, GENERATION), key, None).await?;
    send(post, body, model, sent_flag).await?.json().await
}
