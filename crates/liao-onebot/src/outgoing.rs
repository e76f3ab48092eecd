//! Messages as arrays of segments. In a string, the gateway would run whatever CQ codes a model wrote.

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{ChatKey, MediaRef, MessageId, OutPart, PlatformError};
use serde_json::{Value, json};

use crate::platform::Gateway;

/// Bytes as a `file` that needs no disk in common with the gateway.
pub(crate) fn inline_file(bytes: &[u8]) -> Value {
    let mut file = String::from("base64://");
    BASE64_STANDARD.encode_string(bytes, &mut file);
    file.into()
}

/// Unlike `json!`, it does not copy `data`.
fn segment(kind: &str, data: Value) -> Value {
    Value::from_iter([("type", kind.into()), ("data", data)])
}

fn text(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| segment("text", json!({"text": text})))
}

impl Gateway {
    pub(crate) async fn segments(
        &self,
        chat: ChatKey,
        reply_to: Option<MessageId>,
        parts: &[OutPart],
    ) -> Result<Value, PlatformError> {
        let mut segments = Vec::with_capacity(parts.len() + 1);
        for part in parts {
            segments.extend(match part {
                OutPart::Text(words) => text(words),
                // Lagrange reads 0 as everyone.
                OutPart::At(user) => {
                    (chat.is_group() && user.0 > 0).then(|| segment("at", json!({"qq": user.to_string()})))
                }
                OutPart::Image(media) => Some(self.picture(media, json!({})).await?),
                OutPart::Sticker(media) => {
                    Some(self.picture(media, json!({"sub_type": 1, "subType": 1, "summary": "[动画表情]"})).await?)
                }
                OutPart::Forward(_) => {
                    return Err(PlatformError::Refused("a merged forward must be sent alone".into()));
                }
            });
        }
        if segments.is_empty() {
            return Err(PlatformError::Refused("the message is empty".into()));
        }
        let quote = reply_to.map(|id| segment("reply", json!({"id": id.to_string()})));
        Ok(quote.into_iter().chain(segments).collect())
    }

    pub(crate) fn nodes(&self, texts: &[String]) -> Value {
        let (uin, name) = (self.account.to_string(), &self.hub.bot.settings().bot.name);
        let node = |text| segment("node", json!({"uin": uin, "name": name, "content": [text]}));
        texts.iter().filter_map(|words| text(words)).map(node).collect()
    }

    async fn picture(&self, media: &MediaRef, mut data: Value) -> Result<Value, PlatformError> {
        let blob =
            self.hub.media.original(&media.hash).await.map_err(|error| PlatformError::Refused(error.to_string()))?;
        data["file"] = inline_file(&blob.bytes);
        Ok(segment("image", data))
    }
}
