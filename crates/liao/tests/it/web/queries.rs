//! Query parameters that a route does not have.

use serde_json::Value;

use super::{CHAT, Client};
use crate::live::Live;

#[tokio::test]
async fn every_route_names_a_parameter_that_it_does_not_have() {
    let live = Live::prepare("").await.spawn().await;
    let client = Client::operator(&live);
    let (status, refusal) = client.call("GET", &format!("{CHAT}/messages?limit=5&newer=2027"), Value::Null).await;
    assert_eq!(status, 400);
    assert_eq!(refusal["error"].as_str().unwrap().split('`').nth(1), Some("newer"));

    let described = client.get("/openapi.json").await;
    for (path, methods) in described["paths"].as_object().unwrap() {
        let filled = [("{account}", "10001"), ("{key}", "group-30001"), ("{hash}", &"0".repeat(64))];
        let path = filled.iter().fold(path.clone(), |path, (slot, value)| path.replace(slot, value));
        let id = if path.starts_with("/sessions") { "private-1" } else { "1" };
        let path = path.replace("{id}", id).replace("{plugin}", "memory").replace("{name}", "fake");
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let (status, refusal) = client.call(&method, &format!("{path}?dry_run=1"), Value::Null).await;
            assert!(status == 400 && refusal.to_string().contains("`dry_run`"), "{method} {path}: {status} {refusal}");
        }
    }
}
