//! Against a real llama.cpp server. `scripts/live` starts one for each module and names it in `LIAO_LIVE_URL`.

use liao_core::all::*;
use liao_models::{Protocol, Router};
use serde_json::json;

use crate::rig::*;

fn live(protocol: Protocol, max_tokens: u64, task: &str) -> Router {
    let url = std::env::var("LIAO_LIVE_URL").expect("run this through scripts/live");
    let model = json!({ "name": "m", "max_tokens": max_tokens, "extra_body": { "temperature": 0 } });
    // llama.cpp can close a kept-alive connection just as it is reused, which one retry covers.
    let patient = json!({ "models": [model], "retries": 1, "timeout_seconds": 900, "idle_timeout_seconds": 900 });
    router(&[provider("p", &url, protocol, patient)], json!({ task: ["p/m"] }))
}

mod small {
    use super::*;

    fn chat(entries: &[Entry], stream: bool) -> ModelRequest {
        ModelRequest { tools: Vec::new(), stream, ..request(entries) }
    }

    #[tokio::test]
    #[ignore = "needs scripts/live"]
    async fn a_conversation_has_text_usage_and_cache_hits() {
        for (protocol, stream) in wires() {
            let router = live(protocol, 8, "actor");
            let seen = Seen::default();
            let mut entries = vec![Entry::user("Say hello.")];
            let first = router.complete(&chat(&entries, stream), &seen).await.unwrap();
            assert!(!first.said.text.is_empty() && first.usage.input > 0 && first.usage.output > 0, "{first:?}");
            assert_eq!(seen.take_text(), if stream { &first.said.text } else { "" });
            add_turn(&mut entries, &first.said);
            entries.push(Entry::user("Again."));
            let second = router.complete(&chat(&entries, stream), &seen).await.unwrap();
            assert!(second.usage.input > first.usage.input && second.usage.cached > 0, "{second:?}");
        }
    }

    #[tokio::test]
    #[ignore = "needs scripts/live"]
    async fn too_long_a_prompt_is_an_overflow() {
        for (protocol, stream) in wires() {
            let long = chat(&[Entry::user("word ".repeat(9000))], stream);
            let outcome = live(protocol, 8, "actor").complete(&long, &()).await;
            assert!(matches!(outcome, Err(ModelError::Overflow(_))), "{outcome:?}");
        }
    }

    #[tokio::test]
    #[ignore = "needs scripts/live"]
    async fn the_output_limit_is_noticed() {
        for (protocol, stream) in wires() {
            let story = chat(&[Entry::user("Tell a long story.")], stream);
            let reply = live(protocol, 3, "actor").complete(&story, &()).await.unwrap();
            assert!(reply.cut_short, "{reply:?}");
        }
    }
}

mod tools {
    use super::*;

    #[tokio::test]
    #[ignore = "needs scripts/live"]
    async fn the_model_calls_a_tool_and_uses_its_result() {
        for (protocol, stream) in wires() {
            let router = live(protocol, 48, "actor");
            let ask = async |entries: &[Entry]| {
                let next = ModelRequest { system: String::new(), stream, ..request(entries) };
                router.complete(&next, &()).await.unwrap().said
            };
            let mut entries = vec![Entry::user("Use the weather tool for the city Paris.")];
            let said = ask(&entries).await;
            let [call] = &said.calls[..] else { panic!("expected one call: {said:?}") };
            assert_eq!((call.name.as_str(), call.parsed_arguments().unwrap()), ("weather", json!({ "city": "Paris" })));
            add_turn(&mut entries, &said);
            let answer = ask(&entries).await;
            println!("{}({}) → {}", call.name, call.arguments, answer.text);
            assert!(answer.text.to_lowercase().contains("sunny"), "{answer:?}");
        }
    }
}

mod embed {
    use super::*;

    #[tokio::test]
    #[ignore = "needs scripts/live"]
    async fn a_translation_is_nearer_than_another_subject() {
        let texts = ["我喜欢猫", "The stock market fell.", "I like cats."].map(String::from);
        let vectors = live(CHAT, 8, "embedding").embed(&texts, &()).await.unwrap().vectors;
        let nearness = |other: usize| vectors[0].iter().zip(&vectors[other]).map(|(a, b)| a * b).sum::<f32>();
        assert!(nearness(2) > nearness(1) + 0.3, "{} and {}", nearness(2), nearness(1));
    }
}
