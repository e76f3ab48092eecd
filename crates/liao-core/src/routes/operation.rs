//! What a route says of itself.

use http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::services::ApiScope;

/// Who may call a route. The operator always may.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Whoever has a token.
    AnyToken,
    /// Plugins whose manifest names this scope.
    Scope(ApiScope),
    /// Nobody else.
    Operator,
}

/// The media type and the schema of an answer's body, if it has one.
pub type Content = Option<(&'static str, Schema)>;

/// A route as the OpenAPI document tells of it. The schemas are only made when that is asked for.
#[derive(Clone)]
pub struct Operation {
    /// Its method.
    pub method: Method,
    /// Its path below `/api/v1`, with parameters in braces.
    pub path: String,
    /// Who may call it.
    pub audience: Audience,
    /// What it does, in a line.
    pub summary: &'static str,
    /// The group of routes that it belongs to.
    pub tag: String,
    /// Its name in that group.
    pub name: String,
    /// An object of the path's parameters.
    pub path_schema: fn(&mut SchemaGenerator) -> Schema,
    /// The body, or an object of the query's parameters.
    pub input_schema: fn(&mut SchemaGenerator) -> Schema,
    /// The answer.
    pub content: fn(&mut SchemaGenerator) -> Content,
}

impl Operation {
    /// Describes the route of the function `Handler`, whose module and name become the tag and the name.
    pub fn new<Handler, Path: JsonSchema, Input: JsonSchema>(
        method: Method,
        path: &str,
        audience: Audience,
        summary: &'static str,
        content: fn(&mut SchemaGenerator) -> Content,
    ) -> Self {
        let mut names = std::any::type_name::<Handler>().rsplit("::");
        // A closure has no name of its own.
        let function = names.next().filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        let by_route = || method.as_str().to_lowercase() + &path.replace(['{', '}'], "").replace('/', "_");
        Self {
            name: function.map_or_else(by_route, str::to_owned),
            tag: names.next().unwrap_or_default().to_owned(),
            method,
            path: path.to_owned(),
            audience,
            summary,
            path_schema: Path::json_schema,
            input_schema: Input::json_schema,
            content,
        }
    }
}
