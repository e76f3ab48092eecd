//! Turns one declaration into a route, its check of the caller, and its description.

use std::{any::Any, net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{ConnectInfo, FromRequestParts, Path, Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use futures::{FutureExt, future::BoxFuture};
use liao_core::{Bot, Language};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    auth::{self, Caller, Need},
    error::{ApiError, Result},
    input::{Nothing, json_body, query},
    server::Shared,
};

/// What every handler is given.
pub(crate) struct Context {
    pub shared: Arc<Shared>,
    pub caller: Caller,
    /// The language that the request asks for, else the bot's.
    pub language: Language,
}

impl Context {
    pub fn bot(&self) -> &Bot {
        &self.shared.parts.bot
    }

    /// A service, which is missing while its plugin is off.
    pub fn service<T: Any + Clone>(&self, signature: &str) -> Result<T> {
        let plugin = signature.split(':').next().unwrap_or_default();
        let off = || ApiError::new(StatusCode::NOT_FOUND, format!("the plugin `{plugin}` is off"));
        self.bot().registry.snapshot().service(signature).ok_or_else(off)
    }
}

/// What a handler answers with.
pub(crate) trait Reply: IntoResponse {
    /// The media type and the schema of its body, if it has one.
    fn content(generator: &mut SchemaGenerator) -> Option<(&'static str, Schema)>;
}

impl<T: Serialize + JsonSchema> Reply for Json<T> {
    fn content(generator: &mut SchemaGenerator) -> Option<(&'static str, Schema)> {
        Some(("application/json", generator.subschema_for::<T>()))
    }
}

impl Reply for axum::response::NoContent {
    fn content(_: &mut SchemaGenerator) -> Option<(&'static str, Schema)> {
        None
    }
}

/// A route as the OpenAPI document tells of it. The schemas are only made when that is asked for.
pub(crate) struct Operation {
    pub method: Method,
    pub path: String,
    pub need: Need,
    pub summary: &'static str,
    /// The handler's path in Rust, whose module and name become the tag and the id.
    pub handler: &'static str,
    pub path_schema: fn(&mut SchemaGenerator) -> Schema,
    pub input_schema: fn(&mut SchemaGenerator) -> Schema,
    pub content: fn(&mut SchemaGenerator) -> Option<(&'static str, Schema)>,
}

/// Whether a request's input is its JSON body rather than its query.
pub(crate) fn takes_body(method: &Method) -> bool {
    [Method::POST, Method::PUT, Method::PATCH].contains(method)
}

type Serve = Arc<dyn Fn(Context, Request) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

/// The routes that take a token.
#[derive(Default)]
pub(crate) struct Routes {
    pub router: Router<Arc<Shared>>,
    pub operations: Vec<Operation>,
}

impl Routes {
    /// Declares a route. Its handler takes the parameters of the path, then the query or the body.
    pub fn add<H, P, I, O, F>(&mut self, method: Method, path: &str, need: Need, handler: H, summary: &'static str)
    where
        H: Fn(Context, P, I) -> F + Copy + Send + Sync + 'static,
        P: DeserializeOwned + JsonSchema + Send + 'static,
        I: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
        O: Reply,
    {
        let serve = move |context, request: Request| {
            async move {
                let (mut head, body) = request.into_parts();
                let path = Path::from_request_parts(&mut head, &()).await;
                let Path(path) = path.map_err(|rejection| ApiError::bad(rejection.body_text()))?;
                let input = match takes_body(&head.method) {
                    true => {
                        query::<Nothing>(&head.uri)?;
                        json_body(body).await?
                    }
                    false => query(&head.uri)?,
                };
                Ok(handler(context, path, input).await?.into_response())
            }
            .boxed()
        };
        let operation = Operation {
            method,
            path: path.to_owned(),
            need,
            summary,
            handler: std::any::type_name::<H>(),
            path_schema: P::json_schema,
            input_schema: I::json_schema,
            content: O::content,
        };
        self.mount(operation, Arc::new(serve));
    }

    fn mount(&mut self, operation: Operation, serve: Serve) {
        let need = operation.need;
        let guarded = move |State(shared), ConnectInfo(peer), request: Request| async move {
            serve(admit(shared, peer, &request, need)?, request).await
        };
        let method = MethodFilter::try_from(operation.method.clone()).expect("a standard method");
        let path = format!("{}{}", crate::api::ROOT, operation.path);
        self.router = std::mem::take(&mut self.router).route(&path, on(method, guarded));
        self.operations.push(operation);
    }
}

/// Checks the caller, before anything else of the request is read.
pub(crate) fn admit(shared: Arc<Shared>, peer: SocketAddr, request: &Request, need: Need) -> Result<Context> {
    let caller = shared.keys.identify(request.method(), request.headers(), peer.ip())?;
    caller.check(need)?;
    let language = match auth::text(request.headers(), "accept-language").and_then(|wanted| wanted.get(..2)) {
        Some("zh") => Language::Zh,
        Some("en") => Language::En,
        _ => shared.parts.bot.settings().bot.language,
    };
    Ok(Context { shared, caller, language })
}
