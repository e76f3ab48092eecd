//! Media whose link has expired, or that never had one.

use anyhow::Context;
use liao_core::{
    bot::Accounts,
    host::{Media, MediaRef},
    ids::ChatId,
    message::Attachment,
    platform::Download,
};

/// Our own copy if it is still there, else from the message's link, else from a fresh one.
pub(crate) async fn obtain(
    accounts: &dyn Accounts,
    media: &dyn Media,
    chat: &ChatId,
    attachment: &Attachment,
) -> anyhow::Result<MediaRef> {
    if let Some(stored) = &attachment.stored
        && media.is_stored(&stored.hash).await == Ok(true)
    {
        return Ok(stored.clone());
    }
    if let Some(url) = &attachment.url
        && let Ok(stored) = media.download(url, attachment.kind).await
    {
        return Ok(stored);
    }
    fetch(accounts, media, chat, attachment).await
}

/// Asks the chat's gateway for an attachment, and stores it.
pub(crate) async fn fetch(
    accounts: &dyn Accounts,
    media: &dyn Media,
    chat: &ChatId,
    attachment: &Attachment,
) -> anyhow::Result<MediaRef> {
    let platform = accounts.platform(&chat.account).context("the gateway is not connected")?;
    Ok(match platform.locate_media(attachment).await? {
        Download::Url(url) => media.download(&url, attachment.kind).await?,
        Download::Bytes(bytes) => media.store(bytes, attachment.kind).await?,
    })
}
