//! Opening, refusing, losing and regaining connections.

use std::time::Duration;

use liao_core::{bot::AccountStatus, ids::AccountId, message::Outgoing, outcome::Outcome, platform::PlatformError};
use liao_onebot::OneBotSettings;
use liao_testkit::{
    gateway::{Flavor, Gateway, Handling},
    model::{Answer, Hold},
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{IN_GROUP, IN_PRIVATE, disconnect, platform, reconnect, send, settled, start};
use crate::live::{BOT, GATEWAY_TOKEN, GROUP, Live, USER, eventually};

async fn status_is(live: &Live, wanted: impl Fn(&AccountStatus) -> bool) {
    eventually("the status changes", async || live.app().bot().accounts.statuses().into_iter().find(&wanted)).await;
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_the_fix() {
    let live = Live::prepare("").await.spawn().await;
    let stranger = Gateway::new(10002);
    let bearer = format!("Bearer {GATEWAY_TOKEN}");
    let token = ("Authorization", &*bearer);
    let account = ("X-Self-ID", "10002");
    let cases = [
        (vec![account], 401, "it sent no token; copy `onebot.token`"),
        (vec![account, ("Authorization", "Bearer")], 401, "it sent no token"),
        (vec![account, ("Authorization", "Bearer mistyped-secret")], 403, "its token is wrong; copy `onebot.token`"),
        (vec![account, ("Authorization", &bearer[..bearer.len() - 1])], 403, "its token is wrong"),
        (vec![account, token, ("X-Client-Role", "Event")], 400, "set its role to Universal"),
        (vec![token], 400, "X-Self-ID"),
        (vec![token, ("X-Self-ID", "0")], 400, "X-Self-ID"),
        (vec![token, ("X-Self-ID", "1")], 400, "X-Self-ID"),
    ];
    for (headers, status, cause) in cases {
        let refusal = stranger.dial(&live.gateway_url(), &headers).await.unwrap_err();
        assert_eq!(refusal.status, Some(status), "{headers:?}");
        assert!(refusal.reason.contains(cause), "{refusal:?}");
        let logged = live.process().logged(cause).await;
        assert!(!logged.contains("mistyped-secret") && !logged.contains(&GATEWAY_TOKEN[..20]), "{logged}");
    }
    stranger.dial(&format!("{}?access_token={GATEWAY_TOKEN}", live.gateway_url()), &[account]).await.unwrap();
    stranger.whisper(USER, "在吗");
    assert_eq!(stranger.next_sent().await.chat, IN_PRIVATE);
}

#[test]
fn settings_default_to_loopback_and_need_a_token() {
    assert!(OneBotSettings::default().listen.ip().is_loopback());
    let cases = [
        ("", "token"),
        ("token = 'a b'", "token"),
        ("token = 't'\nforward = [{ url = 'http://127.0.0.1/' }]", "forward.url"),
        ("token = 't'\nforward = [{ url = 'ws://127.0.0.1/', token = '' }]", "forward.token"),
        ("token = 't'\nsilence_seconds = 0", "silence_seconds"),
        ("token = 't'\nshared_folder = 'here'", "shared_folder"),
    ];
    for (toml, key) in cases {
        assert_eq!(toml_edit::de::from_str::<OneBotSettings>(toml).unwrap().validate().unwrap_err().key, key);
    }
}

#[tokio::test]
async fn a_forward_socket_is_dialled_and_dialled_again() {
    for flavor in Flavor::ALL {
        let far = Gateway::playing(flavor, 10002);
        let _live = start(&format!("onebot.forward = [{{ url = '{}', token = 'far' }}]", far.serve("far").await)).await;
        for connection in 1..=2 {
            far.connected(connection).await;
            let question = far.mention(GROUP, USER, "在吗");
            assert_eq!(far.next_sent().await.quote(), Some(question));
            far.disconnect();
        }
    }
}

#[tokio::test]
async fn a_forward_socket_that_is_refused_says_why() {
    let cases =
        [(Flavor::NapCat, 10002, "other"), (Flavor::Lagrange, 10002, "other"), (Flavor::NapCat, 1, GATEWAY_TOKEN)];
    for (flavor, account, token) in cases {
        let far = Gateway::playing(flavor, account);
        let toml = format!("onebot.forward = [{{ url = '{}?access_token=in-the-url' }}]", far.serve(token).await);
        let live = Live::prepare(&toml).await.spawn().await;
        let logged =
            live.process().logged(if account == 1 { "1 is not a QQ number" } else { "it refused the token" }).await;
        assert!(
            !logged.contains("in-the-url") && !logged.contains(&format!("account {account} is connected")),
            "{logged}"
        );
    }
}

#[tokio::test]
async fn an_answer_waits_for_the_gateway_to_come_back() {
    let live = start("").await;
    let hold = Hold::new();
    live.model.push(Answer::text("迟到的回答").held(&hold));
    let question = live.gateway.mention(GROUP, USER, "在吗");
    live.model.request(0).await;
    disconnect(&live).await;
    hold.release();
    reconnect(&live).await;
    assert_eq!(settled(&live, IN_GROUP, question).await, Outcome::Sent);
    assert_eq!(live.gateway.sent().len(), 1);
}

#[tokio::test]
async fn a_send_without_confirmation_is_not_repeated() {
    for (reply, timeout) in [(Handling::TimeOut, 3600), (Handling::Withhold, 1), (Handling::HangUp, 3600)] {
        let live = start(&format!("onebot.timeout_seconds = {timeout}")).await;
        live.gateway.script("send_msg", move |_| reply.clone());
        assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::SendUnconfirmed);
        live.gateway.script("send_msg", |_| Handling::Usual);
        live.gateway.release();
        disconnect(&live).await;
        reconnect(&live).await;
        live.model.push(Answer::text("第二条"));
        live.gateway.mention(GROUP, USER, "再来");
        live.gateway.sent_containing("第二条").await;
        assert_eq!(live.gateway.sent().len(), 2);
    }
}

#[tokio::test]
async fn an_older_connection_steps_in_when_the_newer_ends() {
    let live = start("").await;
    let twin = Gateway::new(BOT);
    twin.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    settled(&live, IN_PRIVATE, twin.whisper(USER, "新连接")).await;
    let newer = platform(&live).await;
    twin.disconnect();
    eventually("it has ended", async || {
        (newer.call("get_status", json!({})).await == Err(PlatformError::NotConnected)).then_some(())
    })
    .await;
    assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "旧连接")).await, Outcome::Sent);
    assert_eq!((twin.sent().len(), live.gateway.sent().len()), (1, 1));
}

#[tokio::test]
async fn the_status_follows_the_gateway() {
    let live = start("").await;
    status_is(&live, |status| status.connected && status.nickname.as_deref() == Some("小聊")).await;
    for online in [false, true] {
        live.gateway.heartbeat(online);
        status_is(&live, |status| status.online == Some(online)).await;
    }
    live.gateway.disconnect();
    status_is(&live, |status| !status.connected).await;
}

#[tokio::test]
async fn pings_keep_a_gateway_without_heartbeats_and_drop_a_dead_one() {
    let live = start("onebot.silence_seconds = 3").await;
    let dead = Gateway::new(10002);
    dead.set_reading(false);
    dead.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    status_is(&live, |status| status.id == AccountId::onebot(10002) && !status.connected).await;
    assert_eq!(settled(&live, IN_PRIVATE, live.gateway.whisper(USER, "还在吗")).await, Outcome::Sent);
}

#[tokio::test]
async fn a_gateway_that_stops_reading_is_dropped_and_holds_up_nobody() {
    let live = start("onebot.timeout_seconds = 8").await;
    let other = Gateway::new(10002);
    other.connect(&live.gateway_url(), GATEWAY_TOKEN).await;
    let stuck = platform(&live).await;
    live.gateway.set_reading(false);
    let mut sends = tokio::task::JoinSet::new();
    let message = std::sync::Arc::new(Outgoing::text("x".repeat(256 << 10)));
    for _ in 0..400 {
        let stuck = stuck.clone();
        let message = message.clone();
        sends.spawn(async move { send(&stuck, IN_GROUP, &message).await });
    }
    other.whisper(USER, "在吗");
    other.next_sent().await;
    let results = tokio::time::timeout(Duration::from_secs(60), sends.join_all()).await.unwrap();
    // Only what the kernel's buffers took may have gone out. The rest was never queued, and can be sent later.
    let unsent = results.iter().filter(|result| **result == Err(PlatformError::NotConnected)).count();
    assert!(unsent >= 200 && results.iter().all(Result::is_err), "{unsent}");
    status_is(&live, |status| status.id == AccountId::onebot(BOT) && !status.connected).await;
}

#[tokio::test]
async fn a_send_that_times_out_behind_a_slow_upload_may_be_repeated() {
    let live = start("onebot.timeout_seconds = 2").await;
    let mut slow = TcpStream::connect(live.gateway_url().split('/').nth(2).unwrap()).await.unwrap();
    let handshake = format!(
        "GET / HTTP/1.1\r\nHost: liao\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
         Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nX-Self-ID: 10002\r\nAuthorization: Bearer {GATEWAY_TOKEN}\r\n\r\n"
    );
    slow.write_all(handshake.as_bytes()).await.unwrap();
    tokio::spawn(async move {
        let mut buffer = vec![0; 64 << 10];
        while slow.read(&mut buffer).await.is_ok_and(|read| read > 0) {
            tokio::time::sleep(Duration::from_millis(15)).await;
        }
    });
    let platform =
        eventually("it is connected", async || live.app().bot().accounts.platform(&AccountId::onebot(10002))).await;
    let large = Outgoing::text("x".repeat(30 << 20));
    let mut upload = std::pin::pin!(send(&platform, IN_GROUP, &large));
    assert!(futures::poll!(&mut upload).is_pending());
    assert_eq!(send(&platform, IN_GROUP, &Outgoing::text("在")).await, Err(PlatformError::NotConnected));
}
