use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use liao_plugins::intents::Intents;

use super::*;

/// Loads matchers, given as names with rules. Each one's prompt is `«name»`.
pub async fn load(sim: &Sim, matchers: Value) {
    let home = tempfile::tempdir().unwrap();
    let table = |(name, rules): (&String, &Value)| {
        let file = home.path().join(format!("{name}.md"));
        if name != "fileless" {
            std::fs::write(&file, format!("\u{feff}«{name}»\r\n")).unwrap();
        }
        json!({ "name": name, "prompt_file": file, "rules": rules })
    };
    let matchers: Vec<_> = matchers.as_object().unwrap().iter().map(table).collect();
    sim.load_built_in::<Intents>(json!({ "matchers": matchers })).await;
}

async fn matching(matchers: Value) -> Sim {
    let sim = Sim::start().await;
    load(&sim, matchers).await;
    sim
}

pub fn hits(asked: &Asked) -> Vec<String> {
    let names = asked.tail.split('«').skip(1).map(|rest| rest.split_once('»').unwrap().0.to_owned());
    let mut names: Vec<_> = names.collect();
    names.sort();
    assert_eq!(asked.tail.matches("<intent_recognition>").count(), names.len().min(1));
    names
}

async fn hits_of(sim: &Sim, message: Incoming) -> Vec<String> {
    sim.push(message);
    sim.settle().await;
    hits(&sim.model.last())
}

fn problem(sim: &Sim) -> String {
    let status = sim.engine().plugins().statuses().into_iter().find(|status| status.name == "intents").unwrap();
    assert!(status.loaded);
    status.problem.unwrap_or_default()
}

#[tokio::test(start_paused = true)]
async fn the_prompts_of_all_hits_form_one_section() {
    let keyword = |keyword| json!([{ "type": "single_keyword", "keyword": keyword }]);
    let sim = matching(json!({ "rust": keyword("Rust"), "error": keyword("报错") })).await;
    assert_eq!(hits(&ask(&sim, GROUP, LIN, "rust 报错了").await), ["error", "rust"]);
    assert_eq!(hits(&ask(&sim, GROUP, LIN, "你好").await), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn rules_see_only_what_one_sender_typed() {
    let sim = matching(json!({
        "name": [{ "type": "any_keywords", "keywords": ["user", "20001", "10001", "image", "0000", "天气"] }],
        "pair": [{ "type": "min_keywords", "keywords": ["机票", "酒店"], "count": 2 }],
    }))
    .await;
    let quote = Segment::Quote(Quote { id: sim.chat(ZHOU, "天气不错"), original: None });
    let segments = vec![quote, at_bot(), picture(), Segment::text("看看")];
    assert_eq!(hits_of(&sim, sim.incoming(GROUP, LIN, segments)).await, [""; 0]);

    sim.options(|options| options.debounce_ms = 100);
    for (second, expected) in [(ZHOU, &[][..]), (LIN, &["pair"])] {
        sim.mention(LIN, "机票");
        sim.mention(second, "酒店");
        sim.pass(secs(1)).await;
        assert_eq!(hits(&sim.model.last()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn hits_last_through_the_tool_loop_and_a_tool_can_add_one() {
    let sim = matching(json!({
        "asked": [{ "type": "single_keyword", "keyword": "查" }],
        "looked": [{ "type": "after_tool", "tool": "lookup" }],
    }))
    .await;
    add_lookup(&sim).await;
    sim.model.then([Turn::call("lookup", json!({})), Turn::call("nothing", json!({}))]);
    ask(&sim, GROUP, LIN, "查一下").await;
    ask(&sim, GROUP, LIN, "谢谢").await;
    let seen: Vec<_> = sim.model.asked().iter().map(|asked| hits(asked).join("+")).collect();
    assert_eq!(seen, ["asked", "asked+looked", "asked+looked", ""]);
    assert!(!sim.model.last().text().contains('«'));
}

#[tokio::test(start_paused = true)]
async fn conditions_on_context() {
    let sim = matching(json!({
        "follow": [{ "type": "bot_spoke_last" }],
        "picture": [{ "type": "has_picture" }],
        "staff": [{ "type": "sender_role", "roles": ["admin", "owner"] }],
        "boss": [{ "type": "sender_role", "roles": ["bot_admin"] }],
    }))
    .await;
    let from = |user: UserId, last| sim.incoming(GROUP, user, vec![at_bot(), last]);
    assert_eq!(hits_of(&sim, from(LIN, picture())).await, ["picture"]);
    assert_eq!(hits_of(&sim, from(ADMIN, Segment::text("嗯"))).await, ["boss", "follow"]);
    sim.chat(ZHOU, "插一句");
    let mut owner = Incoming { simulated: true, ..from(ADMIN, Segment::text("嗯")) };
    owner.sender.role = Role::Owner;
    assert_eq!(hits_of(&sim, owner).await, ["staff"]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_matcher_disables_only_itself() {
    let hello = json!([{ "type": "single_keyword", "keyword": "你好" }]);
    let sim = matching(json!({
        "pattern": [{ "type": "regex", "pattern": "(" }],
        "kind": [{ "type": "telepathy" }],
        "key": [{ "type": "single_keyword", "keyword": "你好", "word": "" }],
        "count": [{ "type": "min_keywords", "keywords": ["你好"], "count": 0 }],
        "blank": [{ "type": "single_keyword", "keyword": "" }],
        "ruleless": [],
        "fileless": hello,
        "modelless": [{ "type": "semantic", "examples": ["你好"] }],
        "sound": hello,
    }))
    .await;
    assert_eq!(hits(&ask(&sim, GROUP, LIN, "你好").await), ["sound"]);
    for name in ["pattern", "kind", "key", "count", "blank", "ruleless", "fileless", "modelless"] {
        assert!(problem(&sim).contains(&format!("matcher `{name}`")), "{name}");
    }
    assert!(!problem(&sim).contains("sound"));
}

#[tokio::test(start_paused = true)]
async fn semantic_matches_by_meaning_and_embeds_each_text_once() {
    let sim = Sim::start().await;
    let embedded = Arc::new(AtomicUsize::new(0));
    let count = embedded.clone();
    sim.model.embed_with(move |text| {
        count.fetch_add(1, Ordering::Relaxed);
        by_topic(text)
    });
    let like = |example| json!([{ "type": "semantic", "examples": [example] }]);
    load(&sim, json!({ "weather": like("天气怎么样"), "pets": like("我的宠物") })).await;
    add_lookup(&sim).await;
    sim.model.then([Turn::call("lookup", json!({}))]);
    assert_eq!(hits(&ask(&sim, GROUP, LIN, "会下雨吗").await), ["weather"]);
    assert_eq!(hits(&ask(&sim, GROUP, LIN, "吃什么").await), [""; 0]);
    assert_eq!((embedded.load(Ordering::Relaxed), problem(&sim)), (4, String::new()));
}
