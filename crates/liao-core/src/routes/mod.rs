//! Routes that a plugin adds to the HTTP API. The server checks the caller's token, serves them while the plugin is
//! loaded, and lists them in `openapi.json`.
//!
//! ```
//! use liao_core::{ids::ChatId, plugin::{Kv, PluginContext}, services::ApiScope};
//! use liao_core::routes::{ApiError, Audience, Nothing, Routes};
//!
//! async fn score(kv: Kv, chat: ChatId, _: Nothing) -> Result<u64, ApiError> {
//!     Ok(kv.get(&chat.to_string()).await?.unwrap_or(0))
//! }
//!
//! fn load(context: PluginContext) -> anyhow::Result<()> {
//!     // GET /api/v1/chats/{account}/{key}/score
//!     let routes = Routes::in_chat("score", context.kv).get("", Audience::Scope(ApiScope::Read), "Its score", score);
//!     Ok(context.registrar.routes(routes)?)
//! }
//! ```

mod error;
mod input;
mod operation;
mod resource;

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use futures::{FutureExt, future::BoxFuture};
pub use http::{Method, StatusCode};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use self::resource::Place;
pub use self::{error::*, input::*, operation::*, resource::*};

/// An `async fn(state, path, input) -> Result<answer, ApiError>`.
///
/// `path` has the parameters of the path, and `input` the JSON body of a `POST`, `PUT` or `PATCH`, or else the query.
/// The answer goes out as JSON, and `()` as status 204.
pub trait Handler<State, Path, Input>: Send + Sync + 'static {
    /// What it answers with.
    type Answer: Serialize + JsonSchema + Any;

    /// Serves a request.
    fn call(&self, state: State, path: Path, input: Input) -> BoxFuture<'static, Result<Self::Answer, ApiError>>;
}

impl<Function, State, Path, Input, Pending, Answer> Handler<State, Path, Input> for Function
where
    Function: Fn(State, Path, Input) -> Pending + Send + Sync + 'static,
    Pending: Future<Output = Result<Answer, ApiError>> + Send + 'static,
    Answer: Serialize + JsonSchema + Any,
{
    type Answer = Answer;

    fn call(&self, state: State, path: Path, input: Input) -> BoxFuture<'static, Result<Answer, ApiError>> {
        self(state, path, input).boxed()
    }
}

/// The routes under one name, for [`Registrar::routes`](crate::plugin::Registrar::routes). Each handler gets a clone of the
/// state.
#[must_use]
pub struct Routes<State> {
    place: Place,
    name: String,
    state: State,
    routes: Vec<Route>,
}

macro_rules! methods {
    ($($function:ident $method:ident)*) => {$(
        #[doc = concat!("Adds a `", stringify!($method), "` route. `path` follows the name, as `\"\"` or `\"/{id}\"`.")]
        pub fn $function<Path, Input>(
            self,
            path: &str,
            audience: Audience,
            summary: &'static str,
            handler: impl Handler<State, Path, Input>,
        ) -> Self
        where
            Path: DeserializeOwned + JsonSchema,
            Input: DeserializeOwned + JsonSchema,
        {
            self.add(Method::$method, path, audience, summary, handler)
        }
    )*};
}

impl<State: Clone + Send + Sync + 'static> Routes<State> {
    /// Routes under `/chats/{account}/{key}/NAME`. A handler takes the path as a [`ChatId`](crate::ids::ChatId), or with an
    /// `{id}` as an [`InChat`].
    pub fn in_chat(name: &str, state: State) -> Self {
        Self { place: Place::Chat, name: name.into(), state, routes: Vec::new() }
    }

    /// Routes under `/plugins/PLUGIN/NAME`.
    pub fn of_plugin(name: &str, state: State) -> Self {
        Self { place: Place::Plugin, ..Self::in_chat(name, state) }
    }

    methods!(get GET post POST put PUT patch PATCH delete DELETE);

    fn add<H, Path, Input>(
        mut self,
        method: Method,
        path: &str,
        audience: Audience,
        summary: &'static str,
        handler: H,
    ) -> Self
    where
        H: Handler<State, Path, Input>,
        Path: DeserializeOwned + JsonSchema,
        Input: DeserializeOwned + JsonSchema,
    {
        let operation = Operation::new::<H, Path, Input>(method, path, audience, summary, content::<H::Answer>);
        let state = self.state.clone();
        let serve = move |request: &ApiRequest| {
            let (path, input) = request.read()?;
            Ok(handler.call(state.clone(), path, input).map(|answer| to_body(answer?)).boxed())
        };
        self.routes.push(Route { operation, serve: Arc::new(serve) });
        self
    }

    pub(crate) fn into_resource(self, plugin: &str) -> Result<Resource, BadRoute> {
        Resource::new(self.place, plugin, &self.name, self.routes)
    }
}

fn has_body<Answer: Any>() -> bool {
    TypeId::of::<Answer>() != TypeId::of::<()>()
}

fn content<Answer: JsonSchema + Any>(generator: &mut SchemaGenerator) -> Content {
    has_body::<Answer>().then(|| ("application/json", generator.subschema_for::<Answer>()))
}

fn to_body<Answer: Serialize + Any>(answer: Answer) -> Result<Option<String>, ApiError> {
    let json = has_body::<Answer>().then(|| serde_json::to_string(&answer)).transpose();
    json.map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ids::ChatId, plugin::Registry};

    async fn name(_: (), chat: ChatId, _: Nothing) -> Result<String, ApiError> {
        Ok(chat.to_string())
    }

    fn in_chat(resource: &str, path: &str) -> Routes<()> {
        Routes::in_chat(resource, ()).get(path, Audience::Operator, "", name)
    }

    #[test]
    fn a_route_that_could_not_be_reached_is_refused_with_the_cause() {
        let registry = Registry::default();
        registry.registrar("first").routes(in_chat("score", "")).unwrap();
        let cases = [
            (in_chat("score", "/best"), "taken by first:route:"),
            (in_chat("messages", "/pinned"), "the server's own"),
            (Routes::of_plugin("kv", ()), "the server's own"),
            (in_chat("{any}", ""), "lower-case letters"),
            (in_chat("rank", "best"), "starts with `/`"),
            (in_chat("rank", "/{id"), "/rank/{id"),
            (in_chat("rank", "").get("", Audience::AnyToken, "", name), "two `GET` routes"),
        ];
        for (routes, cause) in cases {
            let refusal = registry.registrar("second").routes(routes).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }

    #[test]
    fn each_plugin_has_its_own_names_below_its_own_path() {
        let registry = Registry::default();
        for plugin in ["first", "second"] {
            registry.registrar(plugin).routes(Routes::of_plugin("score", ())).unwrap();
        }
        assert_eq!(registry.snapshot().routes[1].signature.to_string(), "second:route:/plugins/second/score");
    }
}
