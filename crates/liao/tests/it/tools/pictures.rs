//! Which pictures a model is shown, and what it is told of the others.

use std::io::Cursor;

use axum::{Router, routing::get};
use image::ImageFormat;
use liao_testkit::{
    model::{Answer, Request},
    serve,
};
use serde_json::json;

use super::picture;
use crate::live::{ADMIN, BOT, GROUP, LOOPBACK_ALLOWED, Live, USER};

const SEES: &str = "inputs = ['text', 'image']";
const BLIND: &str = "inputs = ['text']";
const CAPTIONS: &str = "tasks.vision = ['fake/eyes']";

fn screenshot() -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let shades = image::GrayImage::from_fn(200, 4000, |_, y| image::Luma([(y / 16) as u8]));
    shades.write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// A bot whose actor has these keys, and the address of a server with pictures.
async fn start(actor: &str, toml: &str) -> (Live, String) {
    let routes = Router::new()
        .route("/photo", get(async || picture(ImageFormat::Png)))
        .route("/screenshot", get(async || screenshot()))
        .route("/damaged", get(async || picture(ImageFormat::Gif).split_last_chunk::<8>().unwrap().0.to_vec()))
        .route("/text", get(async || "not a picture"));
    let models = format!("[{{ name = 'actor', {actor} }}, {{ name = 'eyes', inputs = ['text', 'image'] }}]");
    let providers = format!("providers = [{{ name = 'fake', base_url = '{{MODEL_URL}}', models = {models} }}]");
    let live = Live::prepare(&format!("{LOOPBACK_ALLOWED}\n{providers}\n{toml}")).await.start().await;
    live.model.script(|request| Answer::text(if request.model() == "eyes" { "一只猫" } else { "ok" }));
    (live, serve(routes).await)
}

async fn answered(live: &Live) -> Request {
    live.gateway.next_sent().await;
    live.model.last()
}

async fn shown(actor: &str, toml: &str, path: &str) -> (Live, Request) {
    let (live, site) = start(actor, toml).await;
    live.gateway.private(USER).image(&format!("{site}/{path}")).push();
    let request = answered(&live).await;
    (live, request)
}

#[tokio::test]
async fn a_model_that_takes_pictures_gets_them_unless_the_operator_said_otherwise() {
    for (toml, pictures) in
        [("", 1), ("tasks.vision = ['fake/actor']", 0), (CAPTIONS, 0), ("chat.native_multimodal = false", 0)]
    {
        assert_eq!(shown(SEES, toml, "photo").await.1.media().len(), pictures, "{toml}");
    }
}

#[tokio::test]
async fn a_long_screenshot_is_shown_and_described_in_slices() {
    let (_, request) = shown(SEES, "chat.native_multimodal = true", "screenshot").await;
    assert_eq!(request.media(), ["image/jpeg"; 3]);

    let (live, request) = shown(BLIND, CAPTIONS, "screenshot").await;
    assert_eq!(live.model.request(0).await.media(), ["image/jpeg"; 3]);
    assert_eq!(request.text().matches("一只猫").count(), 1);
}

#[tokio::test]
async fn a_long_picture_from_a_tool_is_sliced_too() {
    let (live, _) = start(SEES, "plugins.system_tools.enable = true").await;
    live.write("workspace/long.png", screenshot());
    live.model.push(Answer::call("read_image", json!({ "path": "long.png" })));
    live.gateway.whisper(ADMIN, "look");
    assert_eq!(answered(&live).await.media(), ["image/jpeg"; 3]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_mcp_tools_long_picture_is_sliced_unless_that_would_crowd_out_others() {
    use base64::{Engine, prelude::BASE64_STANDARD};

    let puppet = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/fixtures/puppet.py");
    let server = format!("{{ command = 'python3', args = ['-S', '{puppet}'], env.PUPPET = '{{}}' }}");
    let (live, _) =
        start(SEES, &format!("permissions.s__act.level = 'anyone'\nplugins.mcp.servers.s = {server}")).await;
    let is_offered = async || live.app().bot().registry.snapshot().tools.iter().any(|it| it.item.spec.name == "s__act");
    crate::live::eventually("the tool appears", async || is_offered().await.then_some(())).await;
    let long = json!({ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(screenshot()) });
    let order = format!("return {}", json!({ "content": [long, long, long] }));
    live.obey(USER, "s__act", json!({ "order": order })).await;
    assert_eq!(live.model.last().media().len(), 3 + 3 + 1);
}

#[tokio::test]
async fn slices_take_at_most_half_of_a_small_window() {
    let (_, request) = shown(&format!("{SEES}, context_window = 8192"), "", "screenshot").await;
    assert_eq!(request.media(), ["image/jpeg"]);
}

#[tokio::test]
async fn a_picture_inside_forwards_is_shown() {
    let (live, site) = start(SEES, "chat.native_multimodal = true").await;
    let photo = live.gateway.private(ADMIN).image(&format!("{site}/photo")).event();
    let inner = live.gateway.private(ADMIN).segment("forward", json!({ "id": "inner", "content": [photo] })).event();
    live.gateway.keep_forward("outer", vec![inner]);
    live.gateway.private(USER).segment("forward", json!({ "id": "outer" })).push();
    assert_eq!(answered(&live).await.media(), ["image/png"]);
}

#[tokio::test]
async fn a_picture_that_is_overheard_and_quoted_is_shown_once() {
    let (live, site) = start(SEES, "chat.native_multimodal = true").await;
    let photo = live.gateway.group(GROUP, USER).image(&format!("{site}/photo")).push();
    for question in ["这是什么", "再看看"] {
        live.gateway.group(GROUP, USER).reply(photo).at(BOT).text(question).push();
        assert_eq!(answered(&live).await.media(), ["image/png"], "{question}");
    }
}

#[tokio::test]
async fn the_model_is_told_why_it_cannot_see_a_picture() {
    for (actor, toml, path, why) in [
        (SEES, "", "expired", "it could not be downloaded"),
        (SEES, "", "text", "it is damaged, too large or in an unknown format"),
        (SEES, "", "damaged", "it is damaged, too large or in an unknown format"),
        (BLIND, CAPTIONS, "damaged", "it is damaged, too large or in an unknown format"),
        (BLIND, "", "photo", "no model is set up for it"),
    ] {
        let (_, request) = shown(actor, toml, path).await;
        assert!(request.last_user().contains(&format!("[image not shown: {why}]")), "{path}: {}", request.last_user());
    }
}

#[tokio::test]
async fn the_model_is_told_of_pictures_beyond_the_cap() {
    let (live, _) = start(SEES, "").await;
    let shade = async |axum::extract::Path(shade): axum::extract::Path<u8>| {
        let mut bytes = Cursor::new(Vec::new());
        image::GrayImage::from_pixel(20, 20, image::Luma([shade])).write_to(&mut bytes, ImageFormat::Png).unwrap();
        bytes.into_inner()
    };
    let site = serve(Router::new().route("/{shade}", get(shade))).await;
    (0..9).fold(live.gateway.private(USER), |message, shade| message.image(&format!("{site}/{shade}"))).push();
    let request = answered(&live).await;
    assert_eq!(request.media().len(), 6);
    assert_eq!(request.text().matches("[image not shown: too many were sent at once]").count(), 1);
}
