//! An external plugin's eraser.

use super::*;

fn erasures(live: &Live) -> Vec<Value> {
    let calls = records(live, "plugin-data/puppet/calls").into_iter().filter(|call| call["name"] == "act");
    calls.map(|call| call["arguments"].clone()).collect()
}

#[tokio::test]
async fn an_eraser_hears_of_a_message_and_of_a_person_and_is_not_the_models_to_call() {
    let live = with_puppet(ALLOW_ALL, "eraser = 'act'").await.start().await;
    tool_appears(&live, "puppet__hook").await;
    assert!(!has_tool(&live, "puppet__act").await);
    let id = live.gateway.whisper(USER, "hello");
    live.gateway.next_sent().await;

    live.gateway.recall(id);
    let taken_back = eventually("it is told", async || erasures(&live).pop()).await;
    assert_eq!(taken_back["cause"], json!({ "taken_back": id }));
    assert_eq!(taken_back["messages"].as_array().unwrap().len(), 2, "the message and its answer");

    assert!(ask(&live, "/forget all").await.contains("已删除"));
    assert_eq!(erasures(&live).pop().unwrap()["cause"], json!({ "person": USER }));
}
