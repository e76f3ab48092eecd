//! Against a real embedding model, whose OpenAI-style base URL is in `LIAO_EMBED_URL`.

use liao_models::{ProviderSettings, Router, TaskSettings};

use super::{intents::hits, *};

/// Embeds through the real provider code, on a runtime of its own whose clock runs.
fn real(text: &str) -> Vec<f32> {
    let embed = async {
        let base_url = std::env::var("LIAO_EMBED_URL").expect("LIAO_EMBED_URL is set");
        let provider = json!({ "name": "local", "base_url": base_url, "models": [{ "name": "embed" }] });
        let provider: ProviderSettings = serde_json::from_value(provider).unwrap();
        let tasks: TaskSettings = serde_json::from_value(json!({ "embedding": ["local/embed"] })).unwrap();
        let router = Router::new(&[provider], &tasks, bare_host().media).unwrap();
        router.embed(&[text.to_owned()], &()).await.unwrap().vectors.remove(0)
    };
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(embed);
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
}

#[tokio::test(start_paused = true)]
#[ignore = "needs an embedding server in LIAO_EMBED_URL"]
async fn recall_finds_by_meaning() {
    let sim = remembering().await;
    sim.model.embed_with(real);
    let facts = [
        ("宠物", "我家那只橘猫叫年糕"),
        ("过敏", "我一吃花生就浑身起疹子"),
        ("musical instrument", "最近在学弹钢琴"),
        ("交通工具坏了", "我的自行车爆胎了"),
    ];
    for line in facts.map(|(_, fact)| fact).into_iter().chain(["今晚吃火锅吧", "明天几点开会", &"长".repeat(3000)])
    {
        sim.chat(LIN, line);
    }
    for (query, fact) in facts {
        let found = recall(&sim, GROUP, json!({ "query": query, "speaker": LIN })).await;
        assert!(found.iter().any(|line| line.ends_with(fact)) && found.len() <= 3, "{query}: {found:?}");
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs an embedding server in LIAO_EMBED_URL"]
async fn semantic_matches_paraphrases() {
    let sim = Sim::start().await;
    sim.model.embed_with(real);
    let like = |examples| json!([{ "type": "semantic", "examples": examples }]);
    let weather = like(["明天天气怎么样", "今天会下雨吗", "外面冷不冷"]);
    intents::load(
        &sim,
        json!({ "weather": weather, "comfort": like(["我今天心情很差", "感觉好累，撑不下去了", "我很难过"]) }),
    )
    .await;
    let cases = [
        ("后天气温多少度", "weather"),
        ("will it rain tomorrow?", "weather"),
        ("压力大到睡不着", "comfort"),
        ("I feel so down today", "comfort"),
        ("我今天很开心", ""),
        ("有人打游戏吗", ""),
    ];
    for (text, expected) in cases {
        assert_eq!(hits(&ask(&sim, GROUP, LIN, text).await).join("+"), expected, "{text}");
    }
}
