//! What requests carry. Each type checks the limits that its schema states.

use std::borrow::Cow;

use axum::{
    body::{Body, to_bytes},
    extract::{Query, rejection::QueryRejection},
    http::{StatusCode, Uri},
};
use liao_core::{BadId, ChatId};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, de::DeserializeOwned};

use crate::error::{ApiError, Result};

const MAX_BODY: usize = 1 << 20;

/// Reads a JSON body. None at all counts as an empty object.
pub(crate) async fn json_body<T: DeserializeOwned>(body: Body) -> Result<T> {
    let too_large = |_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is cut off or larger than 1 MiB");
    let bytes = to_bytes(body, MAX_BODY).await.map_err(too_large)?;
    let json = axum::Json::from_bytes(if bytes.is_empty() { b"{}" } else { &bytes });
    Ok(json.map_err(|rejection| ApiError::bad(rejection.body_text()))?.0)
}

/// Reads a query. A parameter that `T` lacks is refused, since its sender expects it to have an effect.
pub(crate) fn query<T: DeserializeOwned + JsonSchema>(uri: &Uri) -> Result<T> {
    let malformed = |rejection: QueryRejection| ApiError::bad(rejection.body_text());
    let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(uri).map_err(malformed)?;
    if !given.is_empty() {
        let schema = T::json_schema(&mut SchemaGenerator::default());
        let properties = schema.get("properties").and_then(|properties| properties.as_object());
        let known: Vec<_> = properties.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        if let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let takes = if known.is_empty() { "none".into() } else { format!("`{}`", known.join("`, `")) };
            return Err(ApiError::bad(format!("there is no query parameter `{name}`; this route takes {takes}")));
        }
    }
    Ok(Query::try_from_uri(uri).map_err(malformed)?.0)
}

/// No parameters.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

/// A number from 1 to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub(crate) struct Count<const DEFAULT: usize, const MAX: usize>(pub usize);

impl<const DEFAULT: usize, const MAX: usize> Default for Count<DEFAULT, MAX> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<const DEFAULT: usize, const MAX: usize> TryFrom<usize> for Count<DEFAULT, MAX> {
    type Error = String;

    fn try_from(count: usize) -> Result<Self, String> {
        if (1..=MAX).contains(&count) { Ok(Self(count)) } else { Err(format!("must be between 1 and {MAX}")) }
    }
}

impl<const DEFAULT: usize, const MAX: usize> JsonSchema for Count<DEFAULT, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Count{DEFAULT}Of{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "minimum": 1, "maximum": MAX, "default": DEFAULT })
    }
}

/// Text of at most `MAX` characters that is not blank.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Text<const MAX: usize>(pub String);

/// The text of a message or a note.
pub(crate) type Words = Text<20_000>;
/// A name or a key.
pub(crate) type Name = Text<200>;

impl<const MAX: usize> TryFrom<String> for Text<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() || text.chars().nth(MAX).is_some() || text.contains('\0') {
            return Err(format!("must have 1 to {MAX} characters, not all blank and none of them NUL"));
        }
        Ok(Self(text))
    }
}

impl<const MAX: usize> JsonSchema for Text<MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Text{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1, "maxLength": MAX })
    }
}

/// A chat in a query, written `10001/group-30001`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String", extend("pattern" = "^[^/]+/(group|private)-[^/]+$"))]
pub(crate) struct ChatParam(pub ChatId);

impl TryFrom<String> for ChatParam {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        text.parse().map(Self)
    }
}
