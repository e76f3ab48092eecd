//! The webhook. QQ signs what it posts with a key that both sides derive from the app's secret.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};
use liao_core::{
    platform::{Presence, Reconnects, Trouble},
    store::StoreError,
};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Notify, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    codes::{ApiError, Reason},
    events::{self, Frame},
};

const ACKNOWLEDGE: u8 = 12;
const VALIDATE: u8 = 13;
const MOST_BYTES: usize = 1 << 20;
const STORE_PATIENCE: Duration = Duration::from_secs(4);
const LONGEST_CHALLENGE: usize = 64;

struct Webhook {
    app: Arc<App>,
    key: Ed25519KeyPair,
    /// Another node has taken the account, and QQ posts here all the same.
    lost_account: Notify,
}

pub async fn run(app: Arc<App>, mut presence: Presence, address: SocketAddr, secret: &SecretString) -> Infallible {
    let seed: Vec<u8> = secret.expose_secret().bytes().cycle().take(32).collect();
    let Ok(key) = Ed25519KeyPair::from_seed_unchecked(&seed) else {
        presence.fail(Trouble::BadCredentials);
        return std::future::pending().await;
    };
    let webhook = Arc::new(Webhook { app: app.clone(), key, lost_account: Notify::new() });
    let mut reconnects = Reconnects::default();
    let listener = loop {
        match TcpListener::bind(address).await {
            Ok(listener) => break listener,
            Err(error) => presence.fail(Trouble::CannotListen { cause: format!("{address}: {error}") }),
        }
        reconnects.pause().await;
    };
    presence.troubles().report(None);
    connect(&app, &mut presence).await;
    let stop = CancellationToken::new();
    let routes = Router::new().fallback_service(post(receive).with_state(webhook.clone()));
    let server = axum::serve(listener, routes.layer(DefaultBodyLimit::max(MOST_BYTES)));
    tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
    let _stop_on_drop = stop.drop_guard();
    // A wrong secret or a missing entry in the allowlist shows now, rather than at the first reply.
    while let Err(error) = app.learn_name(&presence).await {
        // QQ denies look-ups to some apps, which work all the same.
        if matches!(error, ApiError::Refused(Reason::Other, _)) {
            break;
        }
        presence.troubles().report(Some(error.into()));
        reconnects.pause().await;
    }
    presence.troubles().report(None);
    loop {
        webhook.lost_account.notified().await;
        presence.down();
        reconnects.pause().await;
        connect(&app, &mut presence).await;
    }
}

async fn connect(app: &Arc<App>, presence: &mut Presence) {
    let mut reconnects = Reconnects::default();
    while let Err(error) = presence.up(app.clone()).await {
        tracing::warn!(account = %app.account, "cannot serve the account yet: {error}");
        reconnects.pause().await;
    }
}

async fn receive(
    State(webhook): State<Arc<Webhook>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, StatusCode> {
    let frame: Frame = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    if frame.op == VALIDATE {
        return webhook.answer_challenge(&frame.data).map(Json).ok_or(StatusCode::BAD_REQUEST);
    }
    webhook.verify(&headers, &body).ok_or(StatusCode::UNAUTHORIZED)?;
    if let Some(stored) = events::hand_over(&webhook.app, &frame) {
        let stored = timeout(STORE_PATIENCE, stored).await;
        if stored == Ok(Err(StoreError::Fenced)) {
            webhook.lost_account.notify_one();
        }
        stored.ok().and_then(Result::ok).ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    }
    Ok(Json(json!({ "op": ACKNOWLEDGE, "d": 0 })))
}

impl Webhook {
    /// Anyone may ask for this signature, and events are signed with the same key. So nothing is signed that holds JSON.
    fn answer_challenge(&self, challenge: &Value) -> Option<Value> {
        let field = |name: &str, is_allowed: fn(&u8) -> bool| {
            let text = challenge[name].as_str()?;
            ((1..=LONGEST_CHALLENGE).contains(&text.len()) && text.as_bytes().iter().all(is_allowed)).then_some(text)
        };
        let time = field("event_ts", u8::is_ascii_digit)?;
        let token = field("plain_token", u8::is_ascii_alphanumeric)?;
        let signature = self.key.sign(format!("{time}{token}").as_bytes());
        Some(json!({ "plain_token": token, "signature": hex::encode(signature) }))
    }

    fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Option<()> {
        let signature = hex::decode(headers.get("x-signature-ed25519")?).ok()?;
        let signed = [headers.get("x-signature-timestamp")?.as_bytes(), body].concat();
        UnparsedPublicKey::new(&ED25519, self.key.public_key()).verify(&signed, &signature).ok()
    }
}
