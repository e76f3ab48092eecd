//! The forward WebSocket: liao dials a gateway.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use futures::{SinkExt, StreamExt};
use liao_core::ids::AccountId;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_tungstenite::{
    client_async_with_config,
    tungstenite::{Error, Message, client::IntoClientRequest, http::header::AUTHORIZATION},
};

use crate::{
    connection::{self, Dialler},
    parse::{number, read_json},
    settings::ForwardSettings,
    shared::Shared,
    socket::{self, Backoff, HANDSHAKE_TIMEOUT, Socket},
};

const WRONG_TOKEN: &str = "it refused the token; make `onebot.forward.token` the token of its WebSocket server";

pub(crate) async fn keep_dialling(shared: Arc<Shared>, target: ForwardSettings) {
    let place = socket::place(&target.url);
    let mut backoff = Backoff::new();
    let mut last_cause = String::new();
    while let Some(opened) = shared.stop.run_until_cancelled(open(&shared, &target)).await {
        let began = Instant::now();
        match opened {
            Ok((socket, account, first)) => {
                last_cause.clear();
                connection::serve(&shared, socket, &account, Dialler::Liao { first }).await;
            }
            Err(error) if format!("{error:#}") == last_cause => {}
            Err(error) => {
                last_cause = format!("{error:#}");
                tracing::warn!("cannot connect to the gateway at {place}, and will keep trying: {last_cause}");
            }
        }
        shared.stop.run_until_cancelled(tokio::time::sleep(backoff.after(began.elapsed()))).await;
    }
}

/// A socket, its account, and the frame that named the account.
async fn open(shared: &Shared, target: &ForwardSettings) -> anyhow::Result<(Socket, AccountId, Value)> {
    let token = target.token.as_ref().unwrap_or(&shared.settings.token).expose_secret();
    let mut request = target.url.as_str().into_client_request()?;
    request.headers_mut().insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
    let dial = async {
        let unreachable = |error| anyhow!("{error}; start its WebSocket server, or correct `onebot.forward.url`");
        let stream = socket::reach(&target.url).await.map_err(unreachable)?;
        let handshake = client_async_with_config(request, stream, Some(socket::socket_config()));
        let (socket, _) = handshake.await.map_err(|error| match error {
            Error::Http(response) if matches!(response.status().as_u16(), 401 | 403) => anyhow!(WRONG_TOKEN),
            error => anyhow!("{error}; `onebot.forward.url` must name its WebSocket server"),
        })?;
        identify(socket).await
    };
    let silent = "it stays silent; check that it is logged in and that the path in `onebot.forward.url` is `/`";
    tokio::time::timeout(HANDSHAKE_TIMEOUT, dial).await.ok().context(silent)?
}

/// An open socket proves nothing: NapCat and LLBot refuse a token only after the upgrade.
async fn identify(mut socket: Socket) -> anyhow::Result<(Socket, AccountId, Value)> {
    socket.send(Message::text(json!({"action": "get_login_info", "params": {}, "echo": "who"}).to_string())).await?;
    while let Some(message) = socket.next().await {
        let Ok(frame) = read_json(&message?.into_data()) else { continue };
        ensure!(frame["retcode"] != 1403, WRONG_TOKEN);
        if let Some(account) = number(&frame["self_id"]).or(number(&frame["data"]["user_id"])).map(AccountId::onebot) {
            ensure!(
                connection::is_qq_account(&account),
                "{account} is not a QQ number; log the gateway in to QQ first"
            );
            return Ok((socket, account, frame));
        }
    }
    bail!("it closed the connection at once; check the token")
}
