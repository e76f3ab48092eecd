//! Each error leads to the right next move.

use std::time::{Duration, Instant};

use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::{Value, json};

use crate::rig::*;

fn coded(status: u16, code: impl Into<Value>) -> Answer {
    Answer::json(status, json!({ "error": { "code": code.into(), "message": "no" } }))
}

fn typed(status: u16, kind: &str) -> Answer {
    Answer::json(status, json!({ "error": { "type": kind, "message": "no" } }))
}

/// Checks, on each protocol, what comes of each error, how many requests it takes, and how many alerts.
async fn expect(errors: &[Answer], outcome: fn(&Result<Reply, ModelError>) -> bool, requests: usize, alerts: usize) {
    for protocol in PROTOCOLS {
        for error in errors {
            let rig = Rig::new(protocol, false).await;
            let got = rig.read(error.clone()).await;
            let counts = (rig.count(), rig.seen.alerts.lock().len());
            assert!(outcome(&got) && counts == (requests, alerts), "{got:?} and {counts:?} for {error:?}");
        }
    }
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let mut errors = Vec::from([408, 409, 429, 500, 502, 503, 504, 529].map(|status| Answer::error(status, "later")));
    let per_minute = json!({ "error": { "code": "insufficient_quota", "message": "see /error-code#token-limit" } });
    errors.extend([
        coded(400, "1302"),
        coded(429, 1305),
        Answer::json(429, per_minute),
        Answer::error(429, "Quota exceeded for the metric 'input token count'"),
        Answer::error(402, "in-flight budget").header("retry-after", "0"),
        Answer::raw(502, ["<html>Bad Gateway</html>"]),
        Answer::error(503, "later").header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"),
        Answer::error(503, "later").header("retry-after", "-1e400"),
    ]);
    expect(&errors, Result::is_ok, 2, 0).await;
}

#[tokio::test]
async fn an_overflow_is_handed_to_the_engine_in_every_wording_and_shape() {
    let wordings = [
        "Your input exceeds the context window of this model.",
        "This model's Maximum Context Length is 8192 tokens. 'max_completion_tokens' is too large.",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "Range of input length should be [1, 30720]",
        "Your request exceeded model token limit: 131072",
        "Prompt 超长",
        "Prompt exceeds max length",
        "request (9000 tokens) exceeds the available context size",
    ];
    let mut errors = Vec::from(wordings.map(|wording| Answer::error(400, wording)));
    let gemini = "The input token count (2000000) exceeds the maximum number of tokens allowed";
    errors.extend([
        coded(400, "context_length_exceeded"),
        coded(400, "1261"),
        Answer::raw(413, ["Request Entity Too Large"]),
        Answer::json(400, json!([{ "error": { "code": 400, "message": gemini } }])),
        Answer::json(400, json!({ "code": 20015, "message": "length of prompt_tokens exceeded max_seq_len" })),
        Answer::json(200, json!({ "code": 20015, "message": "exceeded max_seq_len", "data": null })),
        Answer::json(429, json!({ "error": "prompt is too long" })),
        Answer::json(
            400,
            json!({ "error": { "message": "Provider error", "metadata": { "raw": "prompt is too long" } } }),
        ),
    ]);
    expect(&errors, |outcome| matches!(outcome, Err(ModelError::Overflow(_))), 1, 0).await;
}

#[tokio::test]
async fn a_content_filter_is_handed_to_the_engine_and_not_retried() {
    let errors = [
        Answer::error(400, "Content Exists Risk"),
        coded(400, "data_inspection_failed"),
        coded(400, "1301"),
        typed(400, "content_filter"),
        Answer::error(403, "This model requires moderation. Your input was flagged for violence."),
        Answer::text("half a").filtered(),
    ];
    expect(&errors, |outcome| matches!(outcome, Err(ModelError::Filtered(_))), 1, 0).await;
}

#[tokio::test]
async fn what_only_the_admin_can_mend_is_reported_and_not_retried() {
    let errors = [
        Answer::error(402, "Insufficient Balance"),
        coded(429, "insufficient_quota"),
        coded(429, "credit_balance_exhausted"),
        typed(429, "exceeded_current_quota_error"),
        coded(429, "1113"),
        coded(400, "Arrearage"),
        Answer::error(400, "Your credit balance is too low to access the API."),
        coded(403, "insufficient_user_quota"),
        Answer::error(401, "who are you"),
        Answer::error(403, "forbidden"),
        Answer::error(400, "API key not valid."),
        Answer::error(404, "not found"),
        coded(503, "model_not_found"),
    ];
    expect(&errors, |outcome| matches!(outcome, Err(ModelError::Failed(_))), 1, 1).await;
}

#[tokio::test]
async fn no_other_refusal_is_sent_again_unchanged() {
    let errors = [
        Answer::error(400, "no"),
        Answer::error(422, "no"),
        Answer::json(400, json!({ "code": 20015, "message": "invalid parameter" })),
        Answer::error(400, "Unexpected item: must be passed back, stream must not, toolConfig"),
        Answer::error(400, &format!("invalid value, input was: {} insufficient_quota", "x".repeat(2000))),
    ];
    expect(&errors, |outcome| matches!(outcome, Err(ModelError::Rejected(_))), 1, 0).await;
}

#[tokio::test]
async fn a_refusal_is_final_if_its_field_is_not_liaos_to_change() {
    let cases = [
        ("stream_options", false, json!({})),
        ("stream_options", true, json!({ "stream_options": { "include_usage": true } })),
        ("max_completion_tokens", false, json!({ "max_completion_tokens": 99 })),
        ("reasoning_effort", false, json!({ "reasoning_effort": "high" })),
    ];
    for (field, stream, extra_body) in cases {
        let rig = Rig::with(CHAT, stream, json!({ "models": [{ "name": "m", "extra_body": extra_body }] })).await;
        assert!(rejection(rig.read(Answer::error(400, field)).await).contains(field));
    }
}

#[tokio::test]
async fn finish_reasons_are_open_words() {
    let rig = Rig::new(CHAT, false).await;
    let ended = |reason| rig.read(chat_message(json!({ "content": "text" }), reason));
    for reason in ["stop", "end_turn", "eos", "tool_calls", "length", "MAX_TOKENS", "model_context_window_exceeded"] {
        let reply = ended(reason).await.unwrap();
        let limit = matches!(reason, "length" | "MAX_TOKENS" | "model_context_window_exceeded");
        assert_eq!((reply.said.text.as_str(), reply.cut_short), ("text", limit));
    }
    for reason in ["insufficient_system_resource", "aborted", "network_error", "error"] {
        assert_eq!(ended(reason).await.unwrap().said.text, "ok");
    }
    assert!(matches!(ended("sensitive").await, Err(ModelError::Filtered(_))));
    let without_message = json!({ "choices": [{ "finish_reason": "content_filter: PROHIBITED_CONTENT" }] });
    assert!(matches!(rig.read(Answer::json(200, without_message)).await, Err(ModelError::Filtered(_))));
}

#[tokio::test]
async fn reasoning_that_uses_up_the_limit_is_a_failure_that_is_paid_for() {
    for (protocol, stream) in wires() {
        let rig = Rig::new(protocol, stream).await;
        assert!(rig.read(Answer::text("half").cut_short()).await.unwrap().cut_short);
        let outcome = rig.read(Answer::default().reasoning("endless").usage(10, 0, 8192).cut_short()).await;
        assert!(failure(outcome).contains("raise `max_tokens`"));
        assert_eq!(rig.seen.attempts.lock()[1].usage, Some(Usage { input: 10, cached: 0, output: 8192 }));
    }
}

#[tokio::test]
async fn retries_are_bounded_and_each_is_reported() {
    let rig = Rig::new(CHAT, false).await;
    rig.fake.script(|_| Answer::error(500, "down"));
    assert_eq!(failure(rig.greet().await), "p/m: HTTP 500 down");
    let errors: Vec<_> = rig.seen.attempts.lock().iter().map(|attempt| attempt.error.clone().unwrap()).collect();
    assert_eq!(errors, ["HTTP 500 down"; 4]);
}

#[tokio::test]
async fn a_dropped_connection_is_retried() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1?key=in-the-query", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let seen = Seen::default();
    let why = failure(router(&[provider("p", &url, CHAT, json!({}))], json!({})).complete(&request(&[]), &seen).await);
    assert!(!why.contains("in-the-query"), "{why}");
    assert_eq!(seen.attempts.lock().len(), 4);
}

#[tokio::test]
async fn a_connection_that_is_refused_is_not_billed() {
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", unheard.local_addr().unwrap());
    let seen = Seen::default();
    failure(router(&[provider("p", &url, CHAT, json!({}))], json!({})).complete(&request(&[]), &seen).await);
    assert_eq!(seen.attempts.lock().iter().map(|attempt| attempt.billable).collect::<Vec<_>>(), [false; 4]);
}

#[tokio::test]
async fn a_short_retry_after_is_waited_for_and_a_long_one_is_not() {
    let in_the_body = |delay| Answer::json(429, json!([{ "error": { "details": [{ "retryDelay": delay }] } }]));
    let in_a_header = |delay: &str| Answer::error(429, "slow down").header("retry-after", delay);
    let rig = Rig::new(CHAT, false).await;
    for short in [in_a_header("0.3"), in_the_body("0.3s")] {
        let began = Instant::now();
        rig.read(short).await.unwrap();
        assert!(began.elapsed() >= Duration::from_millis(300));
    }
    for long in [in_a_header("3600"), in_a_header("Fri, 01 Jan 2100 00:00:00 GMT"), in_the_body("3600s")] {
        assert!(failure(rig.read(long).await).contains("HTTP 429"));
    }
}

#[tokio::test]
async fn the_admin_hears_once_until_it_has_worked_again_and_never_sees_a_secret() {
    let model = json!({ "name": "m", "headers": { "x-token": "Bearer header-secret" } });
    let rig = Rig::with(CHAT, false, json!({ "models": [model] })).await;
    let refusal = Answer::error(401, &format!("Incorrect key {KEY}\nor header-secret"));
    for _ in 0..3 {
        assert_eq!(failure(rig.read(refusal.clone()).await), "p/m: HTTP 401 Incorrect key *** or ***");
    }
    let alert = "The key of the provider `p` was refused; check `api_key`. (HTTP 401 Incorrect key *** or ***)";
    assert_eq!(*rig.seen.alerts.lock(), [alert]);
    rig.greet().await.unwrap();
    failure(rig.read(refusal).await);
    assert_eq!(rig.seen.alerts.lock().len(), 2);
}

#[tokio::test]
async fn a_redirect_does_not_take_the_key_elsewhere() {
    let rig = Rig::new(MESSAGES, false).await;
    let elsewhere = liao_testkit::model::FakeModel::start().await;
    let redirect = Answer::raw(307, [""]).header("location", format!("{}/messages", elsewhere.url()));
    assert!(failure(rig.read(redirect).await).contains("HTTP 307"));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_completed_response_that_used_every_token_was_cut() {
    let mut rig = Rig::new(RESPONSES, false).await;
    for (limit, output, cut_short) in [(None, 8191, false), (None, 8192, true), (Some(600), 600, true)] {
        rig.seen.output_limit = limit;
        assert_eq!(rig.read(Answer::text("text").usage(9, 0, output)).await.unwrap().cut_short, cut_short);
    }
}
