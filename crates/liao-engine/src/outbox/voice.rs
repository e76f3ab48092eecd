//! Turns a text into a voice message as it goes out. Until then it is a text like any other, so nothing is paid for one
//! that is blocked, withdrawn or only a shadow, and whatever fails leaves the text to be sent.

use liao_core::{
    async_trait,
    host::{MediaKind, MediaRef},
    message::{OutPart, Outgoing},
    model::{ModelError, Payer},
    platform::{Capabilities, PartKind},
};

/// The `speech` task, within the budgets.
#[async_trait]
pub trait Voice: Send + Sync {
    async fn speak(&self, payer: Payer, text: &str) -> Result<MediaRef, ModelError>;
}

/// `message` as a voice message, unless it must stay as it is.
pub async fn read_aloud(
    voice: &dyn Voice,
    payer: Payer,
    message: &Outgoing,
    capabilities: &Capabilities,
) -> Option<Outgoing> {
    let [OutPart::Text(text)] = &message.parts[..] else { return None };
    if !capabilities.media.contains(&PartKind::Voice) {
        return None;
    }
    let chat = payer.chat.clone();
    // A platform that shows Markdown has kept its marks, which some voices would pronounce.
    let spoken = voice.speak(payer, &text.replace(['*', '#'], "")).await;
    let media = spoken.inspect_err(|error| tracing::warn!(%chat, "a message is typed, not spoken: {error}")).ok()?;
    let can_quote = !capabilities.stand_alone.contains(&PartKind::Voice);
    Some(Outgoing::captioned(media, text).replying_to(message.reply_to.clone().filter(|_| can_quote)))
}

/// The text of a voice message, if its words are known.
pub fn as_text(message: &Outgoing) -> Option<Outgoing> {
    let [OutPart::Captioned(spoken)] = &message.parts[..] else { return None };
    (spoken.media.kind == MediaKind::Audio).then(|| Outgoing::text(&spoken.words))
}
