//! QQ's official API, over its webhook.

use liao_testkit::platforms::{FakePlatform, FakeQq, Line};
use ring::signature::Ed25519KeyPair;
use serde_json::{Value, json};

use super::*;
use crate::live::{GROUP, USER, http_client};

const TIME: &str = "1725442341";

struct Webhook {
    qq: FakeQq,
    live: Live,
    url: String,
}

impl Webhook {
    /// Its port is taken at first.
    async fn start() -> Self {
        let qq = FakeQq::start().await;
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = taken.local_addr().unwrap();
        let settings = qq.settings().replace(" }]", &format!(", webhook_listen = '{address}' }}]"));
        let live = prepare(&qq, &settings).await.start().await;
        until_troubled(&live, &qq.account(), "cannot_listen").await;
        drop(taken);
        live.accounts()
            .until(&qq.account(), |status| status["nickname"].is_string() && status["trouble"].is_null())
            .await;
        Self { qq, live, url: format!("http://{address}/any/path") }
    }

    async fn post(&self, body: &str, signature: &str) -> (u16, Value) {
        let request = http_client().post(&self.url).header("X-Signature-Timestamp", TIME);
        let response = request.header("X-Signature-Ed25519", signature).body(body.to_owned()).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    fn event(&self, text: &str) -> String {
        let (kind, data) = self.qq.draft(Line::mention(GROUP, USER, text));
        json!({ "op": 0, "id": "event", "t": kind, "d": data }).to_string()
    }
}

fn signature(secret: &str, body: &str) -> String {
    let key = Ed25519KeyPair::from_seed_unchecked(&secret.repeat(32).as_bytes()[..32]).unwrap();
    hex::encode(key.sign(format!("{TIME}{body}").as_bytes()))
}

#[tokio::test]
async fn the_documented_signature_reproduces_and_nothing_else_is_signed() {
    let webhook = Webhook::start().await;
    let challenge =
        |time: &str, token: &str| json!({ "op": 13, "d": { "event_ts": time, "plain_token": token } }).to_string();
    let documented = "87befc99c42c651b3aac0278e71ada338433ae26fcb24307bdc5ad38c1adc2d0\
                      1bcfcadc0842edac85e85205028a1132afe09280305f13aa6909ffc2d652c706";
    let answer = webhook.post(&challenge(TIME, "Arq0D5A61EgUu4OxUvOp"), "").await;
    assert_eq!(answer, (200, json!({ "plain_token": "Arq0D5A61EgUu4OxUvOp", "signature": documented })));
    for refused in [challenge(TIME, r#"{"op":0}"#), challenge(r#"1{"op":0}"#, "a"), "not JSON".into()] {
        assert_eq!(webhook.post(&refused, "").await.0, 400, "{refused}");
    }
}

#[tokio::test]
async fn a_signed_event_is_stored_before_it_is_acknowledged_and_answered_once() {
    let webhook = Webhook::start().await;
    let Webhook { qq, live, .. } = &webhook;
    let forged = webhook.event("forged");
    for wrong in [String::new(), signature("another", &forged), signature(FakeQq::SECRET, "another")] {
        assert_eq!(webhook.post(&forged, &wrong).await.0, 401);
    }
    let event = webhook.event("hello");
    for _ in 0..2 {
        assert_eq!(webhook.post(&event, &signature(FakeQq::SECRET, &event)).await, (200, json!({ "op": 12, "d": 0 })));
        let lines = log(live, &qq.account(), &qq.group(GROUP)).await;
        assert_eq!(lines.iter().filter(|line| line["origin"]["kind"] == "person").count(), 1);
    }
    assert_eq!(qq.ledger().next_post().await.text, "ok");
    assert!(qq.ledger().calls("gateway").is_empty());
}

#[tokio::test]
async fn an_app_that_may_not_look_itself_up_is_in_no_trouble() {
    let qq = FakeQq::start().await;
    qq.world().shuts_out = true;
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let settings = qq.settings().replace(" }]", &format!(", webhook_listen = '{address}' }}]"));
    let live = prepare(&qq, &settings).await.start().await;
    until_troubled(&live, &qq.account(), "address_not_allowed").await;
    qq.world().denies.insert("@me", 11253);
    live.accounts().until(&qq.account(), |status| status["connected"] == true && status["trouble"].is_null()).await;
}
