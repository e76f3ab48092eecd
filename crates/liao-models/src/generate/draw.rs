//! The job of drawing a picture, or of changing some.

use std::sync::Arc;

use liao_core::{host::Blob, model::ModelError};
use reqwest::multipart::Part;
use serde_json::{Value, json};

use super::{
    dialect::Dialect,
    exchange::{Answer, Made, data_url, lacks, send, text_at},
    gemini, qwen,
};
use crate::{
    attempts::Job,
    fault::Fault,
    http::{Incoming, SentFlag},
    provider::{Key, Model},
    settings::Input,
    wire::openai_usage,
};

/// Where OpenAI and SiliconFlow put the picture.
const PICTURE: [&str; 3] = ["/data/0/b64_json", "/data/0/url", "/images/0/url"];

pub(crate) struct Draw<'a> {
    pub prompt: &'a str,
    pub originals: &'a [Blob],
}

/// Whether it is a model such as Qwen-Image-Edit, which needs a picture to start from.
pub(crate) fn only_edits(model: &Model) -> bool {
    model.settings.name.to_lowercase().contains("edit")
}

/// Those of the task's `models` that can make a new picture, or else those that can change one, the made-for-it first.
pub(crate) fn drawers(mut models: Vec<Arc<Model>>, is_edit: bool) -> Result<Vec<Arc<Model>>, ModelError> {
    let takes_pictures = |model: &Model| model.settings.inputs.as_ref().is_none_or(|it| it.contains(&Input::Image));
    models.retain(|model| if is_edit { takes_pictures(model) } else { !only_edits(model) });
    models.sort_by_key(|model| !only_edits(model));
    let work = if is_edit { "changes pictures" } else { "draws new pictures" };
    if models.is_empty() {
        Err(ModelError::Rejected(format!("no model of the `image` task {work}")))
    } else {
        Ok(models)
    }
}

impl Draw<'_> {
    async fn ask(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Answer, Fault> {
        let Self { prompt, originals } = *self;
        let incoming = match Dialect::of(model) {
            Dialect::Qwen => return qwen::draw(prompt, originals, model, key, sent_flag).await,
            Dialect::Gemini => {
                let picture =
                    gemini::generate(gemini::picture_request(prompt, originals), model, key, sent_flag).await?;
                return Ok((Made::Bytes(picture.bytes), picture.usage));
            }
            Dialect::SiliconFlow => generate(self.for_siliconflow(model), model, key, sent_flag).await?,
            // GPT's image models refuse `response_format`, so whichever form comes is taken.
            Dialect::Openai if originals.is_empty() => {
                generate(json!({ "model": model.settings.name, "prompt": prompt }), model, key, sent_flag).await?
            }
            Dialect::Openai => self.upload(model, key, sent_flag).await?,
        };
        let answer = incoming.json().await?;
        let picture = text_at(&answer, &PICTURE).ok_or_else(|| lacks("picture"))?;
        Ok((Made::read(picture)?, openai_usage(&answer["usage"])))
    }

    fn for_siliconflow(&self, model: &Model) -> Value {
        let name = &model.settings.name;
        let mut body = json!({ "model": name, "prompt": self.prompt });
        // The editing models refuse a size, and the others need one.
        if !only_edits(model) {
            body["image_size"] = if name.contains("Qwen-Image") { "1328x1328" } else { "1024x1024" }.into();
        }
        for (field, picture) in ["image", "image2", "image3"].into_iter().zip(self.originals) {
            body[field] = data_url(picture).into();
        }
        body
    }

    async fn upload(&self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Incoming, Fault> {
        let field = if self.originals.len() == 1 { "image" } else { "image[]" };
        let mut form = model.form().text("prompt", self.prompt.to_owned());
        for picture in self.originals {
            let file = Part::stream(picture.bytes.clone()).file_name(picture.mime.replace('/', "."));
            form = form.part(field, file.mime_str(picture.mime).map_err(Fault::network)?);
        }
        Incoming::send(model.post("/images/edits", key).await?.multipart(form), None, sent_flag).await
    }
}

async fn generate(body: Value, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Incoming, Fault> {
    send(model.post("/images/generations", key).await?, body, model, sent_flag).await
}

impl Job for Draw<'_> {
    type Output = Made;

    async fn attempt(&mut self, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Answer, Fault> {
        let exchange = async {
            let (made, usage) = self.ask(model, key, sent_flag).await?;
            Ok((made.fetch_if_at(model).await?, usage))
        };
        model.bounded(exchange).await
    }
}
