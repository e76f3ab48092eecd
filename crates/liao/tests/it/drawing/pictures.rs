use axum::{Router, extract::Path, routing::get};
use liao_testkit::{gateway::Handling, serve};

use super::{
    studio::{Order, drawn, png},
    *,
};

const CAT: &str = "一只戴草帽的橘猫";

/// Has `user` ask for a picture in the group, and returns the request's id and the tool's result. The studio is left shut.
async fn ask(live: &Live, studio: &Studio, user: i64, arguments: Value) -> (i64, Value) {
    studio.set_open(false);
    live.model.push(Answer::call("draw", arguments)).push(Answer::text("on it"));
    let id = live.gateway.mention(GROUP, user, &format!("draw, please ({})", live.model.requests().len()));
    assert_eq!(live.gateway.next_sent().await.text(), "on it");
    (id, live.model.last().last_result())
}

/// What comes of a request once the studio answers.
async fn outcome(live: &Live, studio: &Studio, user: i64, arguments: Value) -> Sent {
    let (id, result) = ask(live, studio, user, arguments).await;
    assert_eq!(result["status"], "ok", "{result}");
    studio.set_open(true);
    let sent = live.gateway.next_sent().await;
    assert_eq!(sent.quote(), Some(id));
    sent
}

fn cat() -> Value {
    json!({ "prompt": CAT, "message_id": "" })
}

#[tokio::test]
async fn each_service_draws_and_changes_pictures() {
    let site = serve(Router::new().route("/{shade}", get(async |Path(shade): Path<u8>| png(shade)))).await;
    for (service, models) in [
        ("openai", &["gpt-image-2"][..]),
        ("siliconflow", &["Qwen/Qwen-Image", "Qwen/Qwen-Image-Edit-2509"]),
        ("qwen", &["qwen-image-edit-plus", "qwen-image-3.0"]),
        ("gemini", &["gemini-3.1-flash-image"]),
    ] {
        let (live, studio) = start(service, "image", models, LOOPBACK_ALLOWED).await;
        let first = outcome(&live, &studio, USER, cat()).await;
        assert_eq!((first.images(), first.text()), (vec![drawn()], String::new()), "{service}");
        assert!(found(&live, "草帽").await.ends_with(&format!("[image: {CAT}]")));

        outcome(&live, &studio, USER, json!({ "prompt": "换成蓝色", "message_id": first.id })).await;
        assert!(live.model.last().text().contains(&format!("|you|#{}]", first.id)));
        let photos = live.gateway.group(GROUP, ADMIN).image(&format!("{site}/1")).image(&format!("{site}/2")).push();
        let merged =
            outcome(&live, &studio, USER, json!({ "prompt": "合照", "message_id": format!("#{photos}") })).await;
        assert_eq!(merged.images(), [drawn()]);

        let order = |is_edit, text: &str, originals| {
            let model =
                models.iter().find(|model| model.to_lowercase().contains("edit") == is_edit).unwrap_or(&models[0]);
            Order { model: model.to_string(), text: text.into(), originals, ..Order::default() }
        };
        let edits = [order(true, "换成蓝色", vec![drawn()]), order(true, "合照", vec![png(1), png(2)])];
        assert_eq!(studio.orders(), [&[order(false, CAT, Vec::new())], &edits[..]].concat());
    }
}

#[tokio::test]
async fn a_link_is_followed_to_the_provider_itself_but_to_no_other_private_address() {
    let (live, studio) = start("local", "image", &["flux"], "").await;
    assert_eq!(outcome(&live, &studio, USER, cat()).await.images(), [drawn()]);
    let (live, studio) = start("qwen", "image", &["qwen-image-3.0"], "").await;
    assert_eq!(outcome(&live, &studio, USER, cat()).await.text(), "Sorry, I could not draw that.");
}

#[tokio::test]
async fn the_chat_goes_on_while_a_picture_is_drawn() {
    let (live, studio) = start("openai", "image", &["m"], "").await;
    let aside = live.gateway.chatter(GROUP, ADMIN, "wrong group, sorry");
    ask(&live, &studio, USER, cat()).await;
    live.gateway.recall(aside);
    live.model.push(Answer::text("noon"));
    live.gateway.mention(GROUP, ADMIN, "what time is it?");
    assert_eq!(live.gateway.next_sent().await.text(), "noon");
    studio.set_open(true);
    assert_eq!(live.gateway.next_sent().await.images(), [drawn()]);
}

#[tokio::test]
async fn the_next_model_stands_in_and_only_the_picture_is_paid_for() {
    let (live, studio) = start("openai", "image", &["a price.picture = 0.5", "b price.picture = 0.25"], "").await;
    studio.push(500, json!({ "error": { "message": "busy" } }));
    assert_eq!(outcome(&live, &studio, USER, cat()).await.images(), [drawn()]);
    eventually("both are booked", async || (booked(&live, "image").await == 250_000).then_some(())).await;
}

#[tokio::test]
async fn whoever_gets_no_picture_is_told_why() {
    let filtered = "A content filter refused that picture. Try another.";
    let failed = "Sorry, I could not draw that.";
    for (service, status, body, line) in [
        ("openai", 400, json!({ "error": { "code": "moderation_blocked", "message": "no" } }), filtered),
        ("qwen", 400, json!({ "code": "DataInspectionFailed", "message": "no" }), filtered),
        ("gemini", 200, json!({ "candidates": [{ "finishReason": "IMAGE_SAFETY" }] }), filtered),
        ("gemini", 200, json!({ "promptFeedback": { "blockReason": "OTHER" } }), filtered),
        ("gemini", 200, json!({ "candidates": [{ "finishReason": "NO_IMAGE" }] }), failed),
        ("openai", 200, json!({ "data": [{ "b64_json": "bm8gcGljdHVyZQ==" }] }), failed),
        ("siliconflow", 503, json!({ "code": 50505, "message": KEY }), failed),
    ] {
        let (live, studio) = start(service, "image", &["m"], "").await;
        studio.push(status, body);
        assert_eq!(outcome(&live, &studio, USER, cat()).await.text(), line, "{service}");
    }

    let (live, studio) = start("openai", "image", &["m"], "").await;
    live.gateway.script("send_group_msg", |action| match action.params.to_string().contains("base64://") {
        true => Handling::Fail("rich media transfer failed".into()),
        false => Handling::Usual,
    });
    assert_eq!(outcome(&live, &studio, USER, cat()).await.text(), "I drew the picture, but it could not be sent.");
}

#[tokio::test]
async fn a_person_has_so_many_pictures_a_day_and_a_failure_costs_none() {
    let limits = "limits = { enable = true, user_daily_pictures = 1, daily_pictures = 2 }";
    let (mut live, studio) = start("openai", "image", &["m"], limits).await;
    studio.push(500, json!({}));
    assert!(outcome(&live, &studio, USER, cat()).await.images().is_empty());
    assert_eq!(outcome(&live, &studio, USER, cat()).await.images().len(), 1);
    found(&live, "草帽").await;
    live.stop().await;
    let live = live.start().await;
    let used_up = "today's pictures are used up; there are more tomorrow";
    assert_eq!(ask(&live, &studio, USER, cat()).await.1["error"], used_up);
    assert_eq!(outcome(&live, &studio, USER + 1, cat()).await.images().len(), 1);
    assert_eq!(ask(&live, &studio, USER + 2, cat()).await.1["error"], used_up);
    assert_eq!(studio.orders().len(), 3);
}

#[tokio::test]
async fn a_picture_that_the_budget_does_not_cover_is_not_ordered() {
    let (live, studio) = start("openai", "image", &["m price.picture = 5"], "limits.enable = true").await;
    live.model.push(Answer::call("draw", cat()));
    live.gateway.mention(GROUP, USER, "draw");
    live.gateway.sent_containing("Today's budget does not cover that picture.").await;
    assert_eq!(studio.orders(), []);
}

#[tokio::test]
async fn bad_arguments_are_refused_before_anything_is_paid() {
    let (live, studio) = start("openai", "image", &["m"], "limits.blocked_words = ['草帽']").await;
    let words = live.gateway.chatter(GROUP, ADMIN, "no picture here");
    let elsewhere = live.gateway.group(GROUP + 1, ADMIN).image(&format!("{}/drawn", studio.url)).push();
    for (arguments, cause) in [
        (cat(), "a word that you may not use"),
        (json!({ "prompt": " " }), "is empty"),
        (json!({ "prompt": "猫".repeat(2001) }), "longer than 2000"),
        (json!({ "prompt": "blue", "message_id": words }), "has no picture"),
        (json!({ "prompt": "blue", "message_id": elsewhere }), "there is no message"),
        (json!({ "prompt": "blue", "message_id": [1] }), "not a message's id"),
    ] {
        let (_, result) = ask(&live, &studio, USER, arguments).await;
        assert!(result["error"].as_str().unwrap().contains(cause), "{result}");
    }
    assert_eq!(studio.orders(), []);
}

#[tokio::test]
async fn a_drawing_ends_when_its_request_is_taken_back_or_the_chat_is_stopped() {
    let (live, studio) = start("openai", "image", &["m"], "").await;
    let bot = live.app().bot();
    let chat = group();
    let is_over = async || bot.timers.list(&chat).await.unwrap().is_empty().then_some(());
    let (id, _) = ask(&live, &studio, USER, cat()).await;
    assert_eq!(is_over().await, None);
    live.gateway.recall(id);
    eventually("it ends", is_over).await;
    ask(&live, &studio, USER, cat()).await;
    bot.chats.control(&chat, liao::bot::Control::Stop).await.unwrap();
    eventually("it ends", is_over).await;
    assert!(live.gateway.sent().iter().all(|sent| sent.text() == "on it"));
}

#[tokio::test]
async fn a_drawing_that_a_restart_or_a_bystanders_erasure_cut_off_is_reported() {
    let (mut live, studio) = start("openai", "image", &["m"], "").await;
    let (id, _) = ask(&live, &studio, USER, cat()).await;
    live.stop().await;
    let live = live.start().await;
    assert_reported(&live, id).await;

    live.gateway.chatter(GROUP, ADMIN, "my cat wears a straw hat");
    let (id, _) = ask(&live, &studio, USER, cat()).await;
    let bot = live.app().bot();
    let now = liao::ids::Seq::at(bot.clock.now());
    bot.chats.erase(&group(), &liao::ids::UserId::onebot(ADMIN), now).await.unwrap().await;
    assert_reported(&live, id).await;
}

/// The timer's end is brought forward, as these tests have a real clock.
async fn assert_reported(live: &Live, id: i64) {
    let bot = live.app().bot();
    let chat = group();
    for timer in bot.timers.list(&chat).await.unwrap() {
        bot.timers.set(liao::plugin::Timer { due: bot.clock.now(), ..timer }).await.unwrap();
    }
    let report = live.gateway.next_sent().await;
    assert!(report.text().starts_with("My drawing was interrupted") && report.quote() == Some(id), "{report:?}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_chart_from_an_mcp_server_can_be_sent_in_its_own_chat_only() {
    use base64::{Engine, prelude::BASE64_STANDARD};

    let puppet = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/fixtures/puppet.py");
    let server = format!("{{ command = 'python3', args = ['-S', '{puppet}'], env.PUPPET = '{{}}' }}");
    let live = Live::prepare(&format!("permissions.s__act.level = 'anyone'\nplugins.mcp.servers.s = {server}")).await;
    let live = live.start().await;
    let is_offered = async || live.app().bot().registry.snapshot().tools.iter().any(|it| it.item.spec.name == "s__act");
    eventually("the tool appears", async || is_offered().await.then_some(())).await;
    let chart = json!({ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png(7)) });
    live.model.push(Answer::call("s__act", json!({ "order": format!("return {}", json!({ "content": [chart] })) })));
    live.gateway.mention(GROUP, USER, "chart the sales");
    live.gateway.next_sent().await;
    assert!(!live.model.request(0).await.tools().contains(&"send_picture"));
    let told = live.model.last().text();
    let id = told.split_once("Oldest first: ").unwrap().1.split_once(" from s__act").unwrap().0;

    let send = json!({ "id": id, "description": "sales by month" });
    assert_eq!(live.obey(ADMIN, "send_picture", send.clone()).await["status"], "denied");
    live.model.push(Answer::call("send_picture", send));
    live.gateway.mention(GROUP, USER, "show it");
    assert_eq!(live.gateway.next_sent().await.images(), [png(7)]);
    assert_eq!(found(&live, "month").await, "[image: sales by month]");
}
