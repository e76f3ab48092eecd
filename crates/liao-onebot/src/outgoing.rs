//! Messages as arrays of segments. In a string, the gateway would run whatever CQ codes a model wrote.

use liao_core::{ChatKey, MediaRef, MessageId, OutPart, PlatformError};
use serde_json::{Value, json};

use crate::{
    platform::Gateway,
    staging::{SMALL_BYTES, Staged},
};

/// The pictures of one message. They must live until the gateway has replied.
#[derive(Default)]
pub(crate) struct Pictures {
    staged: Vec<Staged>,
    pub(crate) bytes: usize,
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
        pictures: &mut Pictures,
    ) -> Result<Value, PlatformError> {
        let mut segments = Vec::with_capacity(parts.len() + 1);
        for part in parts {
            segments.extend(match part {
                OutPart::Text(words) => text(words),
                // Lagrange reads 0 as everyone.
                OutPart::At(user) => {
                    (chat.is_group() && user.0 > 0).then(|| segment("at", json!({"qq": user.to_string()})))
                }
                OutPart::Image(media) => Some(self.picture(media, json!({}), pictures).await?),
                OutPart::Sticker(media) => Some(
                    self.picture(media, json!({"sub_type": 1, "subType": 1, "summary": "[动画表情]"}), pictures)
                        .await?,
                ),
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

    async fn picture(
        &self,
        media: &MediaRef,
        mut data: Value,
        pictures: &mut Pictures,
    ) -> Result<Value, PlatformError> {
        let blob =
            self.hub.media.original(&media.hash).await.map_err(|error| PlatformError::Refused(error.to_string()))?;
        pictures.bytes += blob.bytes.len();
        let staged =
            if pictures.bytes <= SMALL_BYTES { Staged::Inline(blob.bytes) } else { self.stage(blob.bytes).await? };
        data["file"] = staged.as_picture();
        pictures.staged.push(staged);
        Ok(segment("image", data))
    }
}
