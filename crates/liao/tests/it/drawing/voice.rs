use base64::{Engine, prelude::BASE64_STANDARD};
use liao_testkit::gateway::Handling;

use super::{
    studio::{MP3, Order, SAMPLES, WAV},
    *,
};

const WORDS: &str = "明天下午三点在图书馆见";

/// What is posted when the model calls `send_voice` and says no more.
async fn speak(live: &Live, user: i64, text: &str) -> Sent {
    let asked = live.model.requests().len();
    live.model.push(Answer::call("send_voice", json!({ "text": text }))).push(Answer::text(""));
    live.gateway.mention(GROUP, user, &format!("say it ({asked})"));
    live.model.request(asked + 1).await;
    live.gateway.next_sent().await
}

fn send_voice_message(live: &Live, sound: &[u8]) {
    let data = json!({ "base64": BASE64_STANDARD.encode(sound) });
    live.gateway.script("get_record", move |_| Handling::Data(data.clone()));
    live.gateway.private(USER).segment("record", json!({ "file": "voice.amr" })).push();
}

fn voices(studio: &Studio) -> Vec<String> {
    studio.orders().into_iter().map(|order| order.voice).collect()
}

#[tokio::test]
async fn each_service_speaks() {
    let wav_of_samples = |rate: u32| {
        let format = [&b"\x10\0\0\0\x01\0\x01\0"[..], &rate.to_le_bytes(), &(rate * 2).to_le_bytes(), b"\x02\0\x10\0"];
        [&b"RIFF\x28\0\0\0WAVEfmt "[..], &format.concat(), b"data\x04\0\0\0", SAMPLES].concat()
    };
    for (service, model, voice, sound) in [
        ("openai", "gpt-4o-mini-tts", "alloy", MP3.to_vec()),
        ("local", "piper", "alloy", WAV.to_vec()),
        ("siliconflow", "FunAudioLLM/CosyVoice2-0.5B", "FunAudioLLM/CosyVoice2-0.5B:anna", MP3.to_vec()),
        ("glm", "glm-tts", "tongtong", WAV.to_vec()),
        ("qwen", "qwen3-tts-flash", "Cherry", WAV.to_vec()),
        ("gemini", "gemini-3.8-flash-tts", "Kore", WAV.to_vec()),
        ("gemini", "gemini-2.5-flash-preview-tts", "Kore", wav_of_samples(16_000)),
        ("openrouter", "openai/gpt-4o-mini-tts", "alloy", MP3.to_vec()),
        ("openrouter", "google/gemini-3.8-flash-tts", "Kore", wav_of_samples(24_000)),
    ] {
        let (live, studio) = start(service, "speech", &[model], LOOPBACK_ALLOWED).await;
        assert_eq!(speak(&live, USER, WORDS).await.bytes_of("record"), [sound], "{service}");
        assert_eq!(
            studio.orders(),
            [Order { model: model.into(), text: WORDS.into(), voice: voice.into(), originals: Vec::new() }]
        );
        assert_eq!(found(&live, "图书馆").await, format!("[voice: {WORDS}]"));
    }
}

#[tokio::test]
async fn a_persona_has_its_voice_where_the_model_knows_it() {
    let studio = Studio::start().await;
    let live = prepare(&studio, "openai", "speech", &["m voice = 'nova'"], "bot.persona_file = 'cat.md'").await;
    let live = live.file("cat.md", "---\nvoice: coral\n---\nA cat.").start().await;
    speak(&live, USER, WORDS).await;
    studio.push(400, json!({ "error": { "message": "Invalid value for voice" } }));
    assert_eq!(speak(&live, USER, WORDS).await.bytes_of("record"), [MP3]);
    assert_eq!(voices(&studio), ["coral", "coral", "nova"]);

    let persona = json!({ "text": "A dog.", "voice": "ash" });
    live.request(reqwest::Method::PUT, "/api/v1/persona")
        .json(&persona)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    speak(&live, USER, WORDS).await;
    assert_eq!(voices(&studio)[3], "ash");
}

#[tokio::test]
async fn what_cannot_be_spoken_is_typed() {
    let (live, studio) = start("openai", "speech", &["a", "b"], "").await;
    studio.push(500, json!({}));
    assert_eq!(speak(&live, USER, WORDS).await.bytes_of("record"), [MP3]);
    studio.push(401, json!({}));
    studio.push(200, json!({ "error": { "message": "no sound" } }));
    live.model.push(Answer::call("send_voice", json!({ "text": "both fail" }))).push(Answer::text(""));
    live.gateway.mention(GROUP, USER, "again");
    live.gateway.sent_containing("both fail").await;

    let (live, studio) = start("openai", "speech", &["m"], "").await;
    assert_eq!(speak(&live, USER, "see https://example.org").await.text(), "see https://example.org");
    assert_eq!(studio.orders(), []);
    live.gateway.script("send_group_msg", |action| match action.params["message"][0]["type"] == "record" {
        true => Handling::Fail("语音转换失败".into()),
        false => Handling::Usual,
    });
    assert_eq!(speak(&live, USER, WORDS).await.text(), WORDS);
    assert_eq!(found(&live, "图书馆").await, WORDS);
}

#[tokio::test]
async fn a_blocked_word_is_not_spoken_or_paid_for() {
    let (live, studio) = start("openai", "speech", &["m"], "limits.blocked_words = ['图书馆']").await;
    let result = live.obey(USER, "send_voice", json!({ "text": WORDS })).await;
    assert_eq!(result["status"], "error");
    assert_eq!(studio.orders(), []);
}

#[tokio::test]
async fn speech_is_priced_by_the_character_and_a_person_has_so_many_a_day() {
    let limits = "limits = { enable = true, user_daily_speech_chars = 20 }";
    let (live, _studio) = start("openai", "speech", &["m price.characters = 100"], limits).await;
    assert_eq!(speak(&live, USER, WORDS).await.bytes_of("record"), [MP3]);
    assert_eq!(booked(&live, "speech").await, 1100);
    assert_eq!(speak(&live, USER, WORDS).await.text(), WORDS);
    assert_eq!(speak(&live, ADMIN, WORDS).await.bytes_of("record"), [MP3]);
}

#[tokio::test]
async fn a_chat_can_have_voice_answered_by_voice() {
    let companion = Answer::call("send_text", json!({ "content": "**好**\n\n明天见" }));
    let streamed = Answer::deltas(["**好**\n\n", "明天", "见"]);
    for (toml, answer) in [("chat.enable_llm_stream = true", streamed), ("chat.mode = 'companion'", companion)] {
        let toml = format!("{toml}\ntasks.voice = ['fake/ears']\nchats.private-{USER}.voice_replies = true");
        let (live, studio) = start("openai", "speech", &["m"], &toml).await;
        live.model
            .script(move |request| if request.model() == "ears" { Answer::text("明天见吗") } else { answer.clone() });
        send_voice_message(&live, WAV);
        assert_eq!(live.gateway.next_sent().await.bytes_of("record"), [MP3], "{toml}");
        assert_eq!(studio.orders()[0].text, "好\n\n明天见");
        live.gateway.whisper(USER, "typed");
        assert!(live.gateway.next_sent().await.text().starts_with('好'));
        assert_eq!(studio.orders().len(), 1);
    }

    let (live, studio) = start("openai", "speech", &["m"], "").await;
    send_voice_message(&live, WAV);
    assert_eq!(live.gateway.next_sent().await.text(), "ok");
    assert_eq!(studio.orders(), []);
}

#[tokio::test]
#[ignore = "needs a speech server and a transcription server; see docs/testing.md"]
async fn real_speech_comes_back_as_the_same_words() {
    let provider = |name: &str| {
        let [url, model] =
            ["URL", "MODEL"].map(|part| std::env::var(format!("LIAO_{}_{part}", name.to_uppercase())).unwrap());
        (
            format!("{{ name = '{name}', base_url = '{url}', models = [{{ name = '{model}' }}] }}"),
            format!("tasks.{name} = ['{name}/{model}']"),
        )
    };
    let (providers, tasks): (Vec<_>, Vec<_>) = ["speech", "voice"].map(provider).into_iter().unzip();
    let actor = "{ name = 'fake', base_url = '{MODEL_URL}', models = [{ name = 'actor' }] }";
    let live = Live::prepare(&format!("providers = [{actor}, {}]\n{}", providers.join(", "), tasks.join("\n"))).await;
    let live = live.spawn().await;
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    for words in ["The library opens early tomorrow morning.", "Please bring an umbrella, because it is going to rain."]
    {
        let sound = speak(&live, USER, words).await.bytes_of("record").remove(0);
        send_voice_message(&live, &sound);
        live.gateway.next_sent().await;
        let request = live.model.last();
        let heard = request.last_user().split_once("[voice says: ").unwrap().1.split(']').next().unwrap();
        println!("{} bytes: {heard}", sound.len());
        assert_eq!(letters(heard), letters(words));
    }
}
