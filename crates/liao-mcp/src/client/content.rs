//! What a call returned.

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    host::{Media, MediaKind, MediaRef},
    tool::ToolOutput,
};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

const MAX_ATTACHMENTS: usize = 8;

/// A result, sorted by kind.
#[derive(Default)]
pub struct Content {
    /// Its texts, one to a line.
    pub text: String,
    pub structured: Option<Value>,
    /// Pictures and sound, in Base64.
    pub media: Vec<(MediaKind, String)>,
}

impl From<CallToolResult> for Content {
    fn from(result: CallToolResult) -> Self {
        let mut texts = Vec::new();
        let mut media = Vec::new();
        for block in result.content {
            match block {
                ContentBlock::Text(block) => texts.push(block.text),
                ContentBlock::Image(block) => media.push((MediaKind::Image, block.data)),
                ContentBlock::Audio(block) => media.push((MediaKind::Audio, block.data)),
                ContentBlock::ResourceLink(link) => texts.push(format!("[{}]({})", link.name, link.uri)),
                ContentBlock::Resource(block) => match block.resource {
                    ResourceContents::TextResourceContents { text, .. } => texts.push(text),
                    ResourceContents::BlobResourceContents { mime_type: Some(mime), blob, .. }
                        if mime.starts_with("image/") =>
                    {
                        media.push((MediaKind::Image, blob));
                    }
                    _ => texts.push("[binary content left out]".into()),
                },
                _ => texts.push("[content of an unknown kind left out]".into()),
            }
        }
        if media.len() > MAX_ATTACHMENTS {
            texts.push(format!("[{} more attachments left out]", media.len() - MAX_ATTACHMENTS));
            media.truncate(MAX_ATTACHMENTS);
        }
        Self { text: texts.join("\n"), structured: result.structured_content, media }
    }
}

impl Content {
    /// What a result that is marked as an error says.
    pub fn complaint(self) -> String {
        match (self.text, self.structured) {
            (text, _) if !text.is_empty() => text,
            (_, Some(structured)) => structured.to_string(),
            _ => "the tool failed without saying why".into(),
        }
    }

    /// The result for a model. Servers repeat structured content as text, and the model pays for one copy only.
    pub async fn for_model(mut self, store: &dyn Media) -> ToolOutput {
        let mut attachments = Vec::new();
        let mut spare = MAX_ATTACHMENTS - self.media.len();
        for (kind, data) in &self.media {
            match store_for_model(store, *kind, data, spare + 1).await {
                Ok(shown) => {
                    spare -= shown.len() - 1;
                    attachments.extend(shown);
                }
                Err(error) => self.text += &format!("\n[{} left out: {error}]", kind.noun()),
            }
        }
        let repeats = |structured: &Value| serde_json::from_str::<Value>(&self.text).is_ok_and(|it| it == *structured);
        let result = match self.structured {
            Some(structured) if self.text.is_empty() || repeats(&structured) => structured,
            _ if self.text.is_empty() => Value::Null,
            _ => self.text.into(),
        };
        ToolOutput { result, attachments, updates: Vec::new() }
    }
}

/// A long picture's slices, if there is `room` for them, and else the media itself.
async fn store_for_model(
    store: &dyn Media,
    kind: MediaKind,
    base64: &str,
    room: usize,
) -> anyhow::Result<Vec<MediaRef>> {
    let stored = store_media(store, kind, base64).await?;
    let slices = store.slices(&stored).await?;
    Ok(if slices.len() <= room { slices } else { vec![stored] })
}

/// Checks and stores media that came in Base64.
pub async fn store_media(store: &dyn Media, kind: MediaKind, base64: &str) -> anyhow::Result<MediaRef> {
    Ok(store.store(BASE64_STANDARD.decode(base64)?.into(), kind).await?)
}
