//! Turns one declaration into a route, its check of the caller, and its description.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{ConnectInfo, RawPathParams, Request, State, rejection::RawPathParamsRejection},
    http::{Method, StatusCode, header},
    response::{IntoResponse, NoContent, Response},
    routing::{MethodFilter, on},
};
use futures::{FutureExt, future::BoxFuture};
use liao_core::{
    bot::Bot,
    catalogue::Language,
    routes::{ApiError, ApiRequest, Audience, Content, Operation},
    services::{CHAT_EDITOR, ChatEditorService},
};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    auth::Caller,
    error::{ErrorResponse, Result, asked_language},
    input::{MAX_BODY, receive},
    state::Shared,
};

pub(crate) const ROOT: &str = "/api/v1";

/// What every handler is given.
pub(crate) struct Context {
    pub shared: Arc<Shared>,
    pub caller: Caller,
    /// The language that the request asks for, else the bot's.
    pub language: Language,
    asked_language: Option<Language>,
}

impl Context {
    pub fn bot(&self) -> &Bot {
        &self.shared.parts.bot
    }

    /// An English problem, in the language that the request asks for.
    pub fn translate(&self, problem: &str) -> String {
        self.asked_language.unwrap_or(Language::En).translate(problem)
    }

    pub fn editor(&self) -> Result<ChatEditorService> {
        let missing = || ApiError::new(StatusCode::NOT_FOUND, "the plugin `settings` is off");
        self.bot().registry.snapshot().service(CHAT_EDITOR).ok_or_else(missing)
    }
}

/// What a handler answers with.
pub(crate) trait Reply: IntoResponse {
    /// The media type and the schema of its body, if it has one.
    fn content(generator: &mut SchemaGenerator) -> Content;
}

impl<T: Serialize + JsonSchema> Reply for Json<T> {
    fn content(generator: &mut SchemaGenerator) -> Content {
        Some(("application/json", generator.subschema_for::<T>()))
    }
}

impl Reply for NoContent {
    fn content(_: &mut SchemaGenerator) -> Content {
        None
    }
}

type RawParams = Result<RawPathParams, RawPathParamsRejection>;
type Serve = Arc<dyn Fn(Context, ApiRequest) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

/// The routes that take a token.
#[derive(Default)]
pub(crate) struct Routes {
    pub router: Router<Arc<Shared>>,
    pub operations: Vec<Operation>,
}

impl Routes {
    /// Declares a route. Its handler takes the parameters of the path, then the query or the body.
    pub fn add<H, P, I, O, F>(
        &mut self,
        method: Method,
        path: &str,
        audience: Audience,
        handler: H,
        summary: &'static str,
        max_body: usize,
    ) where
        H: Fn(Context, P, I) -> F + Copy + Send + Sync + 'static,
        P: DeserializeOwned + JsonSchema + Send + 'static,
        I: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
        O: Reply,
    {
        let serve = move |context, request: ApiRequest| {
            async move {
                let (path, input) = request.read()?;
                Ok(handler(context, path, input).await?.into_response())
            }
            .boxed()
        };
        self.mount(Operation::new::<H, P, I>(method, path, audience, summary, O::content), max_body, Arc::new(serve));
    }

    fn mount(&mut self, operation: Operation, max_body: usize, serve: Serve) {
        let audience = operation.audience;
        let guarded = move |State(shared), ConnectInfo(peer), params: RawParams, request: Request| async move {
            let context = admit(shared, peer, &request, audience)?;
            let params = params.map_err(|rejection| ApiError::bad(rejection.body_text()))?;
            let params = params.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            Ok::<_, ErrorResponse>(serve(context, receive(request, params, max_body).await?).await?)
        };
        let method = MethodFilter::try_from(operation.method.clone()).expect("a standard method");
        let path = format!("{ROOT}{}", operation.path);
        self.router = std::mem::take(&mut self.router).route(&path, on(method, guarded));
        self.operations.push(operation);
    }
}

/// Serves the paths below [`ROOT`] that are not the server's own. It asks the registry each time, so a plugin's routes
/// come and go with it.
pub(crate) async fn serve_plugins(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, ErrorResponse> {
    let context = admit(shared, peer, &request, Audience::AnyToken)?;
    let components = context.bot().registry.snapshot();
    let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
    let (route, params) = components.route(method, request.uri().path().strip_prefix(ROOT).unwrap_or_default())?;
    context.caller.check(route.operation.audience)?;
    Ok(match route.call(&receive(request, params, MAX_BODY).await?).await? {
        Some(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        None => NoContent.into_response(),
    })
}

/// Checks the caller, before anything else of the request is read.
pub(crate) fn admit(shared: Arc<Shared>, peer: SocketAddr, request: &Request, audience: Audience) -> Result<Context> {
    let caller = shared.keys.identify(request.method(), request.headers(), peer.ip())?;
    caller.check(audience)?;
    let asked_language = asked_language(request.headers());
    let language = asked_language.unwrap_or_else(|| shared.parts.bot.settings().bot.language);
    Ok(Context { shared, caller, language, asked_language })
}
