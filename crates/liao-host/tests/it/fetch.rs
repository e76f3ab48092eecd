use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::{RawQuery, Request},
    response::Redirect,
    routing::{any, get},
};
use liao_core::host::{FetchError, FetchRequest};
use liao_host::{HostSettings, is_public};
use serde_json::json;

use crate::{Machine, serve};

/// A server that echoes the method and the key, and the count of the requests that it echoed.
async fn server() -> (u16, Arc<AtomicUsize>) {
    let hits = Arc::new(AtomicUsize::new(0));
    let counted = hits.clone();
    let echo = async move |request: Request| {
        counted.fetch_add(1, Ordering::SeqCst);
        format!("{} {:?}", request.method(), request.headers().get("x-key"))
    };
    let endless = async || Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>("spam".repeat(1000))));
    let routes = Router::new()
        .route("/to", any(async |RawQuery(target): RawQuery| Redirect::temporary(&target.unwrap())))
        .route("/loop", get(async || Redirect::to("/loop")))
        .route("/endless", get(endless))
        .route("/silent", get(std::future::pending::<()>))
        .fallback(echo);
    (serve(routes).await, hits)
}

fn allowing(host: &str) -> Machine {
    Machine::with(json!({ "fetch": { "allow_hosts": [host] } }))
}

fn link(url: String) -> FetchRequest {
    FetchRequest::get(url, 100_000)
}

#[test]
fn classifies_addresses() {
    let private = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.2 169.254.1.1 172.16.0.1 172.31.9.9 \
        192.0.0.8 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 \
        64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1 \
        168.63.129.16";
    let public = "1.2.3.4 100.63.0.1 100.128.0.1 172.32.0.1 223.5.6.7 ::ffff:1.2.3.4 64:ff9b::102:304 240e::1";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn refuses_loopback_in_every_spelling_and_other_schemes() {
    let ((port, hits), machine) = (server().await, Machine::new());
    let hosts = ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a.b@127.0.0.1"];
    let others = [format!("ftp://127.0.0.1:{port}/"), format!("file://{}", machine.path("neighbour").display())];
    for url in hosts.map(|host| format!("http://{host}:{port}/")).into_iter().chain(others) {
        let result = machine.fetcher.fetch(link(url.clone())).await;
        assert!(matches!(result, Err(FetchError::Refused(_))), "{url}: {result:?}");
    }
    assert_eq!(hits.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn fetches_hosts_that_the_operator_allows() {
    let (port, _) = server().await;
    for (allowed, host) in [("LocalHost", "localhost"), ("127.0.0.1", "127.0.0.1"), ("127.0.0.0/8", "127.0.0.1")] {
        let fetched = allowing(allowed).fetcher.fetch(link(format!("http://{host}:{port}/"))).await.unwrap();
        assert_eq!((fetched.status, &*fetched.body), (200, b"GET None".as_slice()));
    }
}

#[test]
fn an_allowed_host_is_no_link() {
    for entry in ["http://nas", "nas:8080", "*.lan", ""] {
        let error = serde_json::from_value::<HostSettings>(json!({ "fetch": { "allow_hosts": [entry] } })).unwrap_err();
        assert!(error.to_string().contains("is not a host name"), "{error}");
    }
}

#[tokio::test]
async fn checks_each_redirect() {
    let ((port, hits), (other, other_hits)) = (server().await, server().await);
    let by_name = link(format!("http://localhost:{port}/to?http://127.0.0.1:{port}/"));
    assert!(matches!(allowing("localhost").fetcher.fetch(by_name).await, Err(FetchError::Refused(_))));
    let configured =
        FetchRequest { configured: true, ..link(format!("http://127.0.0.1:{port}/to?//localhost:{other}/")) };
    assert!(matches!(Machine::new().fetcher.fetch(configured).await, Err(FetchError::Refused(_))));
    assert_eq!(hits.load(Ordering::SeqCst) + other_hits.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn key_and_body_stay_with_their_server() {
    let ((port, _), (other, _), machine) = (server().await, server().await, allowing("127.0.0.1"));
    for (target, expected) in [("/".to_owned(), r#"POST Some("key")"#), (format!("//127.0.0.1:{other}/"), "GET None")] {
        let request = FetchRequest {
            json: Some(json!({})),
            headers: vec![("x-key".into(), "key".into())],
            ..link(format!("http://127.0.0.1:{port}/to?{target}"))
        };
        assert_eq!(machine.fetcher.fetch(request).await.unwrap().body, expected);
    }
}

#[tokio::test]
async fn bounds_size_time_and_redirects() {
    let ((port, _), machine) = (server().await, allowing("127.0.0.1"));
    let at = |path| link(format!("http://127.0.0.1:{port}{path}?rkey=secret"));
    let error = async |request| machine.fetcher.fetch(request).await.unwrap_err().to_string();
    assert_eq!(error(at("/endless")).await, "larger than 100000 bytes");
    assert_eq!(error(FetchRequest { max_bytes: 3, ..at("/") }).await, "larger than 3 bytes");
    assert_eq!(error(at("/loop")).await, "more than 5 redirects");
    let hurried = FetchRequest { timeout: Duration::from_millis(50), ..at("/silent") };
    assert_eq!(error(hurried).await, "no complete answer within 50ms");
    assert!(!error(link(format!("https://127.0.0.1:{port}/?rkey=secret"))).await.contains("secret"));
}

/// Runs itself again in a process whose proxy variables name the test's own server.
#[tokio::test]
async fn the_guard_holds_with_proxy_variables() {
    if std::env::var_os("LIAO_TEST_BEHIND_PROXY").is_some() {
        let ((port, hits), machine) = (server().await, Machine::new());
        let request = link(format!("http://localhost:{port}/"));
        assert!(matches!(machine.fetcher.fetch(request.clone()).await, Err(FetchError::Refused(_))));
        machine.fetcher.fetch(FetchRequest { configured: true, ..request }).await.unwrap();
        assert_eq!(hits.load(Ordering::SeqCst), 1, "the operator's own network is reached directly");
        return;
    }
    let (proxy, proxied) = server().await;
    let variables = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "LIAO_TEST_BEHIND_PROXY"];
    let child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "fetch::the_guard_holds_with_proxy_variables"])
        .envs(variables.map(|name| (name, format!("http://127.0.0.1:{proxy}"))))
        .envs([("no_proxy", ""), ("NO_PROXY", "")])
        .output();
    let report = String::from_utf8(child.await.unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
    assert_eq!(proxied.load(Ordering::SeqCst), 0);
}
