//! A plugin's routes as the registry holds them, and as the server finds and calls them.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc};

use futures::{FutureExt, future::BoxFuture};
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;

use super::{
    error::ApiError,
    input::{ApiRequest, PathParams},
    operation::Operation,
};

/// Where a resource stands. Plugins get no other places, so that a new route of the server's displaces none of theirs.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Chat,
    Plugin,
}

impl Place {
    fn servers_names(self) -> &'static [&'static str] {
        match self {
            Self::Chat => {
                &["completions", "messages", "orders", "outbox", "persona", "reminders", "runs", "settings", "wake"]
            }
            Self::Plugin => &["kv"],
        }
    }
}

/// Why a route cannot be served.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the route `{path}`: {problem}")]
pub struct BadRoute {
    path: String,
    problem: String,
}

impl BadRoute {
    fn new(path: &str, problem: impl ToString) -> Self {
        Self { path: path.into(), problem: problem.to_string() }
    }
}

type Answering = BoxFuture<'static, Result<Option<String>, ApiError>>;
type Serve = Arc<dyn Fn(&ApiRequest) -> Result<Answering, ApiError> + Send + Sync>;

/// One method at one path.
#[derive(Clone)]
pub struct Route {
    /// What it says of itself.
    pub operation: Operation,
    pub(super) serve: Serve,
}

impl Route {
    /// Serves a request whose caller has been checked. The answer is JSON, or nothing.
    pub async fn call(&self, request: &ApiRequest) -> Result<Option<String>, ApiError> {
        let answer = AssertUnwindSafe(async { (self.serve)(request)?.await }).catch_unwind().await;
        answer.map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the plugin's handler panicked"))?
    }
}

/// The routes that one plugin has below one path.
pub struct Resource {
    root: String,
    routes: Vec<Route>,
    /// The places in `routes` of each path's methods.
    paths: matchit::Router<Vec<usize>>,
}

impl Resource {
    pub(super) fn new(place: Place, plugin: &str, name: &str, mut routes: Vec<Route>) -> Result<Self, BadRoute> {
        let (root, tag) = match place {
            Place::Chat => (format!("/chats/{{account}}/{{key}}/{name}"), name.to_owned()),
            Place::Plugin => (format!("/plugins/{plugin}/{name}"), format!("{plugin}_{name}")),
        };
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c)) {
            return Err(BadRoute::new(&root, "a name is made of lower-case letters, digits, `-` and `_`"));
        }
        if place.servers_names().contains(&name) {
            return Err(BadRoute::new(&root, "that name is the server's own"));
        }
        for Route { operation, .. } in &mut routes {
            if !operation.path.is_empty() && !operation.path.starts_with('/') {
                return Err(BadRoute::new(&operation.path, "a path is empty or starts with `/`"));
            }
            operation.path.insert_str(0, &root);
            operation.tag.clone_from(&tag);
        }
        Ok(Self { root, paths: index(&routes)?, routes })
    }

    /// The path that all its routes start with.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// Its routes.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// The route for a request with the parameters of its path, or nothing if the path is not this resource's.
    pub fn find(&self, method: &Method, path: &str) -> Option<Result<(&Route, PathParams), ApiError>> {
        let found = self.paths.at(path).ok()?;
        let route = found.value.iter().map(|&at| &self.routes[at]).find(|route| route.operation.method == method);
        let Some(route) = route else {
            return Some(Err(ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes no {method}"))));
        };
        let decode = |(name, value): (&str, &str)| {
            let value = percent_decode_str(value).decode_utf8();
            Ok((name.to_owned(), value.map_err(|_| ApiError::bad(format!("`{name}` is not UTF-8")))?.into_owned()))
        };
        Some(found.params.iter().map(decode).collect::<Result<_, _>>().map(|params| (route, params)))
    }
}

fn index(routes: &[Route]) -> Result<matchit::Router<Vec<usize>>, BadRoute> {
    let mut by_path: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, Route { operation, .. }) in routes.iter().enumerate() {
        let others = by_path.entry(&operation.path).or_default();
        if others.iter().any(|&other| routes[other].operation.method == operation.method) {
            return Err(BadRoute::new(&operation.path, format!("there are two `{}` routes", operation.method)));
        }
        others.push(at);
    }
    let mut paths = matchit::Router::new();
    for (path, places) in by_path {
        paths.insert(path, places).map_err(|problem| BadRoute::new(path, problem))?;
    }
    Ok(paths)
}
