//! What requests carry. Each type checks the limits that its schema states.

use std::{borrow::Cow, fmt::Display};

use bytes::Bytes;
use http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, de::DeserializeOwned};

use super::error::ApiError;
use crate::ids::ChatId;

/// The names and the decoded values of a path's parameters.
pub type PathParams = Vec<(String, String)>;

/// A request as the server hands it over.
#[derive(Debug, Clone, Default)]
pub struct ApiRequest {
    /// Its method.
    pub method: Method,
    /// The parameters of its path.
    pub params: PathParams,
    /// Its query, still encoded.
    pub query: String,
    /// Its body.
    pub body: Bytes,
}

impl ApiRequest {
    /// Reads the parameters of the path, and the body or the query.
    pub fn read<Path, Input>(&self) -> Result<(Path, Input), ApiError>
    where
        Path: DeserializeOwned,
        Input: DeserializeOwned + JsonSchema,
    {
        // Written as a query, so that one reader turns texts into numbers for both.
        let params = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.params).finish();
        let path = read_pairs(&params).map_err(|error| malformed("path", error))?;
        if takes_body(&self.method) {
            read_query::<Nothing>(&self.query)?;
            return Ok((path, read_body(&self.body)?));
        }
        Ok((path, read_query(&self.query)?))
    }
}

/// Whether a request's input is its JSON body rather than its query.
pub fn takes_body(method: &Method) -> bool {
    [Method::POST, Method::PUT, Method::PATCH].contains(method)
}

/// Reads a JSON body. None at all counts as an empty object.
pub fn read_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    let mut json = serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body });
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| malformed("body", error))?;
    json.end().map_err(|error| malformed("body", error))?;
    Ok(value)
}

/// A parameter that `T` lacks is refused, since its sender expects it to have an effect.
fn read_query<T: DeserializeOwned + JsonSchema>(query: &str) -> Result<T, ApiError> {
    if !query.is_empty() {
        let schema = T::json_schema(&mut SchemaGenerator::default());
        let properties = schema.get("properties").and_then(|properties| properties.as_object());
        let known: Vec<_> = properties.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        if let Some((name, _)) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !known.contains(&&**name)) {
            let takes = if known.is_empty() { "none".into() } else { format!("`{}`", known.join("`, `")) };
            return Err(ApiError::bad(format!("there is no query parameter `{name}`; this route takes {takes}")));
        }
    }
    read_pairs(query).map_err(|error| malformed("query", error))
}

fn read_pairs<T: DeserializeOwned>(pairs: &str) -> Result<T, serde_path_to_error::Error<serde_urlencoded::de::Error>> {
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(form_urlencoded::parse(pairs.as_bytes())))
}

fn malformed(part: &str, error: impl Display) -> ApiError {
    ApiError::bad(format!("cannot read the {part}: {error}"))
}

/// The path of something that belongs to a chat.
#[derive(Deserialize, JsonSchema)]
pub struct InChat<Id> {
    /// The chat.
    #[serde(flatten)]
    pub chat: ChatId,
    /// The path's `{id}`.
    pub id: Id,
}

/// A body that replaces a text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewording {
    /// The new text.
    pub text: Words,
}

/// No parameters.
#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

/// A number from 1 to `MAX`, which is `DEFAULT` in a field with `#[serde(default)]`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "usize")]
pub struct Count<const DEFAULT: usize, const MAX: usize>(pub usize);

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
pub struct Text<const MAX: usize>(pub String);

/// The text of a message or a wake-up.
pub type Words = Text<20_000>;
/// A name or a key.
pub type Name = Text<200>;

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
