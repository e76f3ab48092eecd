//! The dashboard's files, and logging in to it.

use std::{
    hash::{DefaultHasher, Hasher},
    net::SocketAddr,
    sync::Arc,
};

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, State},
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, NoContent, Response},
    routing::post,
};
use liao_core::routes::{ApiError, read_body};
use serde::Deserialize;

use crate::{
    auth,
    error::{ErrorResponse, Result},
    input::{MAX_BODY, body_bytes},
    logins::LOGIN_LIFETIME,
    state::Shared,
};

macro_rules! embed {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../dashboard/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embed! {
    "base.css" "icon.svg" "index.html" "main.js" "pages.css"
    "lib/api.js" "lib/chart.js" "lib/dom.js" "lib/drafts.js" "lib/editor.js" "lib/format.js"
    "lib/icons.js" "lib/language.js"
    "pages/chats.js" "pages/login.js" "pages/overview.js" "pages/playground.js" "pages/plugins.js"
    "pages/settings.js" "pages/setup.js" "pages/stickers.js" "pages/knowledge.js"
    "parts/chat.js" "parts/composer.js" "parts/conversation.js" "parts/form.js" "parts/labels.js" "parts/learned.js"
    "parts/links.js" "parts/message.js" "parts/outcome.js" "parts/persona.js" "parts/provider.js" "parts/replay.js"
    "parts/requests.js" "parts/room.js" "parts/sidebar.js" "parts/sticker.js" "parts/zone.js"
    "parts/entries.js" "parts/line.js" "parts/order.js" "parts/platforms.js" "parts/problems.js" "parts/search.js"
};

pub(crate) fn router() -> Router<Arc<Shared>> {
    Router::new().route("/login", post(log_in)).route("/logout", post(log_out)).fallback(file)
}

async fn file(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response, ErrorResponse> {
    let name = uri.path().strip_prefix('/').filter(|name| !name.is_empty()).unwrap_or("index.html");
    let file = FILES.iter().find(|(known, _)| *known == name && method.is_safe());
    let (_, text) = file.ok_or_else(|| ApiError::no_such("route"))?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_bytes());
    let tag = format!("W/\"{:x}\"", hasher.finish());
    let is_unchanged = auth::text(&headers, "if-none-match") == Some(&tag);
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    if is_unchanged {
        return Ok((StatusCode::NOT_MODIFIED, headers).into_response());
    }
    Ok((headers, *text).into_response())
}

#[derive(Deserialize)]
struct Login {
    /// `web.token`, or the code of a login link.
    token: String,
}

async fn log_in(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<impl IntoResponse, ErrorResponse> {
    auth::check_origin(&Method::POST, &headers)?;
    let login: Login = read_body(&body_bytes(body, MAX_BODY).await?)?;
    let secret = shared.keys.log_in(&login.token, peer.ip()).await?;
    Ok(set_cookie(&shared, &headers, &secret, LOGIN_LIFETIME.as_secs()))
}

async fn log_out(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<impl IntoResponse, ErrorResponse> {
    auth::check_origin(&Method::POST, &headers)?;
    shared.keys.log_out(&headers).await;
    Ok(set_cookie(&shared, &headers, "", 0))
}

fn set_cookie(shared: &Shared, headers: &HeaderMap, value: &str, seconds: u64) -> Response {
    let https = auth::text(headers, "origin").is_some_and(|origin| origin.starts_with("https://"));
    let name = &shared.keys.cookie_name;
    let secure = if https { "; Secure" } else { "" };
    let cookie = format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}");
    ([(header::SET_COOKIE, cookie)], NoContent).into_response()
}
