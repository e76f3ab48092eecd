//! What the services' requests and answers share.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{
    host::{Blob, FetchError, Media, MediaError, MediaKind, MediaRef},
    model::{ModelError, Usage},
    settings::lay_over,
};
use reqwest::RequestBuilder;
use serde_json::Value;
use url::Url;

use crate::{
    fault::{Fault, Kind},
    http::{Incoming, SentFlag},
    provider::Model,
};

/// What a provider made.
pub(crate) enum Made {
    Bytes(Bytes),
    /// Where it can be fetched for a while.
    Link(String),
}

pub(super) type Answer = (Made, Option<Usage>);

impl Made {
    /// From a link, a `data:` address or bare Base64.
    pub(super) fn read(text: &str) -> Result<Self, Fault> {
        if text.starts_with("http://") || text.starts_with("https://") {
            return Ok(Self::Link(text.to_owned()));
        }
        decode(text.split_once(";base64,").map_or(text, |(_, data)| data)).map(Self::Bytes)
    }

    /// A local server links to itself, where the guarded fetcher would not go.
    pub(super) async fn fetch_if_at(self, model: &Model) -> Result<Self, Fault> {
        let Self::Link(link) = &self else { return Ok(self) };
        let is_own = |url: &Url| url.origin() == model.provider.endpoint("").origin();
        let Some(url) = Url::parse(link).ok().filter(is_own) else { return Ok(self) };
        let fetch = async { Incoming::send(model.get(url).await?, None, &SentFlag::default()).await?.bytes().await };
        // It is paid for, so this is no reason to have it made again.
        let lost = |fault: Fault| Fault::new(Kind::Unusable, format!("cannot fetch the result: {}", fault.message));
        fetch.await.map(Self::Bytes).map_err(lost)
    }

    pub(crate) async fn store(self, media: &dyn Media, kind: MediaKind) -> Result<MediaRef, ModelError> {
        let stored = match self {
            Self::Bytes(bytes) => media.store(bytes, kind).await,
            Self::Link(link) => match media.download(&link, kind).await {
                Err(MediaError::Fetch(FetchError::Failed(_))) => media.download(&link, kind).await,
                downloaded => downloaded,
            },
        };
        stored.map_err(|error| ModelError::Failed(format!("the {} cannot be kept: {error}", kind.noun())))
    }
}

pub(super) fn decode(base64: &str) -> Result<Bytes, Fault> {
    let damaged = |error| Fault::new(Kind::Unusable, format!("the answer is neither a link nor Base64: {error}"));
    BASE64_STANDARD.decode(base64.trim()).map(Bytes::from).map_err(damaged)
}

pub(super) fn data_url(blob: &Blob) -> String {
    format!("data:{};base64,{}", blob.mime, BASE64_STANDARD.encode(&blob.bytes))
}

/// Sends `body` with the operator's fields laid over it, at any depth, since these services nest their options.
pub(super) async fn send(
    post: RequestBuilder,
    mut body: Value,
    model: &Model,
    sent_flag: &SentFlag,
) -> Result<Incoming, Fault> {
    lay_over(&mut body, model.settings.extra_body.clone().into());
    Incoming::send(post.json(&body), None, sent_flag).await
}

/// The first of these places in `answer` that holds a text.
pub(super) fn text_at<'a>(answer: &'a Value, places: &[&str]) -> Option<&'a str> {
    places.iter().filter_map(|place| answer.pointer(place)?.as_str()).find(|text| !text.is_empty())
}

pub(super) fn lacks(what: &str) -> Fault {
    Fault::new(Kind::Unusable, format!("the answer holds no {what}"))
}
