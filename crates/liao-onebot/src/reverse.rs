//! The reverse WebSocket: gateways dial in.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use liao_core::ids::AccountId;
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_tungstenite::{
    accept_hdr_async_with_config,
    tungstenite::{
        handshake::server::{ErrorResponse, Request, Response},
        http::{StatusCode, header::CONTENT_LENGTH},
    },
};

use crate::{
    connection::{self, Dialler},
    frames::Lenient,
    shared::Shared,
    socket::{HANDSHAKE_TIMEOUT, Socket, socket_config},
};

/// How many peers that have shown no token yet are served at once.
const MAX_HANDSHAKES: usize = 256;

/// A refusal's status, and its cause with the fix.
type Refusal = (StatusCode, &'static str);

pub(crate) async fn listen(shared: Arc<Shared>, listener: TcpListener) {
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let accept_all = async {
        while let Ok(permit) = handshakes.clone().acquire_owned().await {
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!("cannot accept a gateway's connection: {error}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
            };
            let own = shared.clone();
            shared.tasks.spawn(async move {
                let admitted = own.stop.run_until_cancelled(admit(&own, stream, peer)).await;
                drop(permit);
                if let Some((socket, account)) = admitted.flatten() {
                    connection::serve(&own, socket, &account, Dialler::Gateway).await;
                }
            });
        }
    };
    shared.stop.run_until_cancelled(accept_all).await;
}

async fn admit(shared: &Shared, stream: TcpStream, peer: SocketAddr) -> Option<(Socket, AccountId)> {
    let mut verdict = None;
    let judge = |request: &Request, response: Response| match verdict.insert(identify(shared, request)) {
        Ok(_) => Ok(response),
        &mut Err((status, cause)) => {
            let mut refusal = ErrorResponse::new(Some(cause.into()));
            *refusal.status_mut() = status;
            refusal.headers_mut().insert(CONTENT_LENGTH, cause.len().into());
            Err(refusal)
        }
    };
    stream.set_nodelay(true).ok()?;
    let handshake = accept_hdr_async_with_config(Box::new(Lenient::new(stream)) as _, judge, Some(socket_config()));
    let handshake = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await;
    // Without a verdict it was no WebSocket client, and so hardly a gateway.
    if let Some(verdict) = &verdict {
        let refusal =
            verdict.as_ref().err().map(|(_, cause)| format!("refused a connection from {}: {cause}", peer.ip()));
        shared.refusal.send_replace(refusal);
    }
    let cause = match (handshake, verdict) {
        (Ok(Ok(socket)), Some(Ok(account))) => return Some((socket, account)),
        (_, Some(Err((_, cause)))) => cause.into(),
        (Ok(Err(error)), _) => format!("{error}; set the gateway up as a WebSocket client of a ws:// address"),
        _ => "it did not finish the WebSocket handshake".into(),
    };
    tracing::warn!("refused a connection from {peer}: {cause}");
    None
}

/// The account that a request may serve.
fn identify(shared: &Shared, request: &Request) -> Result<AccountId, Refusal> {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let in_header = header("authorization").and_then(|value| value.split_whitespace().nth(1));
    let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let in_query = query.find_map(|(key, value)| (key == "access_token").then_some(value));
    let Some(token) = in_header.or(in_query.as_deref()) else {
        return Err((StatusCode::UNAUTHORIZED, "it sent no token; copy `onebot.token` into the gateway's token field"));
    };
    if !bool::from(token.as_bytes().ct_eq(shared.settings.token.expose_secret().as_bytes())) {
        return Err((StatusCode::FORBIDDEN, "its token is wrong; copy `onebot.token` into the gateway's token field"));
    }
    if header("x-client-role").is_some_and(|role| !role.eq_ignore_ascii_case("universal")) {
        return Err((StatusCode::BAD_REQUEST, "it carries only events or only actions; set its role to Universal"));
    }
    let account = header("x-self-id").and_then(|id| id.parse().ok()).filter(connection::is_qq_account);
    account.ok_or((StatusCode::BAD_REQUEST, "its X-Self-ID header is not a QQ number; log the gateway in to QQ first"))
}
