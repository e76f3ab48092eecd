//! The group's slang, nicknames and habits.

use super::*;

async fn with_ways() -> Sim {
    let sim = companion().await;
    finds(
        &sim,
        &[
            ("就是周五加班", json!({ "term": "渡劫", "meaning": "周五加班" })),
            ("现在指考试", json!({ "term": "渡劫", "meaning": "考试" })),
            ("林总", json!({ "term": "林总", "meaning": "user20001的外号" })),
            ("好耶", json!({ "style": "句子短，爱用波浪号" })),
            ("好耶", json!({ "term": "没人说过", "meaning": "编的" })),
            ("好耶", json!({ "term": "user20002", "meaning": "欠钱不还的人" })),
        ],
    );
    for (user, text) in [(LIN, "又要渡劫了"), (ZHOU, "就是周五加班的意思"), (ZHOU, "林总辛苦"), (LIN, "好耶～")]
    {
        sim.chat(user, text);
    }
    lull(&sim).await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_term_is_explained_only_when_it_comes_up() {
    let sim = with_ways().await;
    assert_eq!(learned(&sim).await, ["周五加班", "user20001的外号", "句子短，爱用波浪号"]);
    shown(&sim, GROUP, ADMIN, "在吗").await;
    let plain = shown(&sim, GROUP, LIN, "今天吃什么").await;
    assert!(plain.contains("on how this group writes: 句子短") && !plain.contains("渡劫") && !plain.contains("林总"));
    let notes = shown(&sim, GROUP, ADMIN, "这周还渡劫吗").await;
    assert!(notes.contains("on the word \"渡劫\", says 20002: 周五加班") && !notes.contains("林总"), "{notes}");
    sim.chat(ZHOU, "问问林总");
    assert!(shown(&sim, GROUP, ADMIN, "他说的是谁").await.contains("user20001的外号"));
    assert_eq!(shown(&sim, OTHER_GROUP, ADMIN, "这周还渡劫吗").await, "");
}

#[tokio::test(start_paused = true)]
async fn a_new_meaning_replaces_the_old_unless_the_operator_wrote_or_deleted_that() {
    for (method, expected) in [("GET", Some("考试")), ("PUT", Some("上线")), ("DELETE", None)] {
        let sim = with_ways().await;
        if method != "GET" {
            let path = format!("notes/{}", first_id(&sim).await);
            sim.api(method, &GROUP, &path, json!({ "text": "上线" })).await.unwrap();
        }
        sim.restart().await;
        sim.chat(ZHOU, "渡劫现在指考试");
        lull(&sim).await;
        let entries = entries(&sim, &GROUP).await;
        let terms = entries.iter().filter(|entry| entry["learned"]["term"] == "渡劫");
        assert_eq!(terms.map(|entry| entry["text"].as_str().unwrap()).collect::<Vec<_>>(), Vec::from_iter(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn members_list_the_groups_ways_and_erase_those_that_are_theirs() {
    let sim = with_ways().await;
    let id = first_id(&sim).await;
    assert!(command(&sim, LIN, "/memory group").await.contains(&format!("{id} 渡劫 = 周五加班")));
    assert!(command(&sim, LIN, "/memory").await.contains("林总 = user20001的外号"));
    assert!(command(&sim, LIN, &format!("/forget {id}")).await.contains("没有这样的笔记"));
    assert_eq!(command(&sim, ZHOU, &format!("/forget {id}")).await, "已删除。");
    command(&sim, LIN, "/memory off").await;
    assert_eq!(learned(&sim).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn one_person_alone_sets_no_style() {
    let sim = companion().await;
    finds(&sim, &[("喵", json!({ "style": "句尾加喵" }))]);
    sim.chat(LIN, "今天真冷喵");
    lull(&sim).await;
    assert_eq!(readings(&sim).len(), 1);
    assert_eq!(learned(&sim).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn recall_finds_a_term_by_the_word_itself() {
    let sim = companion().await;
    finds(&sim, &[("又要开荒", json!({ "term": "开荒", "meaning": "加班" }))]);
    sim.chat(LIN, "今晚又要开荒，就是加班");
    lull(&sim).await;
    sim.model.then([Turn::call("recall", json!({ "query": "开荒" }))]);
    shown(&sim, GROUP, ZHOU, "那个词什么意思").await;
    let result = sim.model.asked_for(&Task::Actor)[1].results()[0].content.clone();
    assert!(result.contains("says 20001: 加班"), "{result}");
}
