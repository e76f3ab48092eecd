//! Large files on their way out, and media that only the gateway can fetch.

use std::io::Cursor;

use liao_core::{
    host::MediaKind,
    message::{Attachment, OutPart, Outgoing},
    platform::{Download, PlatformError},
};
use liao_testkit::gateway::{Flavor, Handling};

use super::{Cdn, IN_GROUP, doctor, gif, platform, send, start, start_as, upload};
use crate::live::{LOOPBACK_ALLOWED, Live, USER, eventually};

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

#[tokio::test]
async fn a_large_file_reaches_napcat_in_chunks_and_llbot_whole() {
    for (flavor, length) in [(Flavor::NapCat, 30_000_000), (Flavor::LlBot, 3_000_000)] {
        let live = start_as(flavor, "").await;
        let content = noise(length);
        upload(&live, IN_GROUP, "大.bin", content.clone()).await.unwrap();
        assert!(live.gateway.uploaded() == [content], "{flavor:?}");
    }
}

#[tokio::test]
async fn so_do_pictures_that_are_large_alone_or_together() {
    let live = start("").await;
    for (side, count) in [(1500, 1), (350, 20)] {
        let pixels = image::RgbImage::from_raw(side, side, noise((side * side * 3) as usize)).unwrap();
        let mut png = Cursor::new(Vec::new());
        pixels.write_to(&mut png, image::ImageFormat::Png).unwrap();
        let media = live.app().host().media;
        let picture = media.store(png.into_inner().into(), MediaKind::Image).await.unwrap();
        let bytes = media.original(&picture.hash).await.unwrap().bytes;
        let message = Outgoing { reply_to: None, parts: vec![OutPart::Image(picture); count] };
        send(&platform(&live).await, IN_GROUP, &message).await.unwrap();
        assert!(live.gateway.next_sent().await.images() == vec![bytes.to_vec(); count]);
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_has_sent_nothing() {
    let live = start("").await;
    live.gateway.script("upload_file_stream", |_| Handling::TimeOut);
    let result = upload(&live, IN_GROUP, "a", noise(2_000_000)).await;
    assert!(matches!(result, Err(PlatformError::Refused(_))), "{result:?}");
    live.gateway.script("upload_file_stream", |_| Handling::HangUp);
    assert_eq!(upload(&live, IN_GROUP, "a", noise(2_000_000)).await, Err(PlatformError::NotConnected));
    assert!(live.gateway.uploaded().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn the_gateway_can_read_the_shared_folder_under_any_umask() {
    use std::os::unix::fs::PermissionsExt;

    use liao_testkit::model::Answer;

    use crate::live::{ADMIN, GATEWAY_TOKEN, Process};

    let outside = tempfile::tempdir().unwrap();
    for folder in [outside.path().to_owned(), outside.path().join("new")] {
        let settings = format!("onebot.shared_folder = '{}'", folder.display());
        let live = Live::prepare(&settings).await.file("workspace/a.txt", "hi");
        let mut command = tokio::process::Command::new("sh");
        live.set_env(command.args(["-c", "umask 077; exec \"$0\" run"]).arg(Live::binary()));
        let process = Process::spawn(command.stdin(std::process::Stdio::null()));
        live.gateway.connect(&format!("ws://{}/", process.address("ws://").await), GATEWAY_TOKEN).await;
        live.model.push(Answer::call("send_file_to_qq", serde_json::json!({"path": "a.txt"})));
        live.gateway.whisper(ADMIN, "发给我");
        live.gateway.called("upload_private_file", 1).await;
        assert_eq!(live.gateway.uploaded(), [b"hi"]);
    }
    assert_eq!(outside.path().join("new").metadata().unwrap().permissions().mode() & 0o777, 0o711);
}

#[tokio::test]
async fn a_picture_that_only_napcat_can_fetch_needs_its_switch_and_liao_says_so() {
    let cdn = Cdn::start().await;
    let live = Live::prepare(LOOPBACK_ALLOWED).await.seeing().spawn().await;
    let welcome = live.process().printed("enableLocalFile2Url").await;
    assert!(welcome.contains("名称") && welcome.contains("重连间隔"), "{welcome}");
    live.gateway.keep_media("photo.jpg", &cdn.expired(), gif(1));
    live.gateway.private(USER).image(&cdn.expired()).push();
    live.gateway.next_sent().await;
    live.process().logged("turn on `enableLocalFile2Url`").await;
    let report = doctor(&live).await;
    assert!(report.contains("warn  media 10001") && report.contains("enableLocalFile2Url"), "{report}");

    live.gateway.set_local_file_to_url(true);
    live.gateway.private(USER).image(&cdn.expired()).push();
    eventually("the model sees it", async || (live.model.last().media().len() == 1).then_some(())).await;
    assert!(!doctor(&live).await.contains("warn  media"));
}

#[tokio::test]
async fn so_does_llbots_voice() {
    let live = start_as(Flavor::LlBot, "").await;
    let platform = platform(&live).await;
    let voice = Attachment { kind: MediaKind::Audio, file: Some("a.amr".into()), ..Attachment::default() };
    live.gateway.keep_media("a.amr", "", b"RIFF".to_vec());
    platform.locate_media(&voice).await.unwrap_err();
    assert!(doctor(&live).await.contains("warn  media 10001"));
    live.gateway.set_local_file_to_url(true);
    assert_eq!(platform.locate_media(&voice).await, Ok(Download::Bytes("RIFF".into())));
}

#[test]
fn the_packaging_lets_napcat_log_in_again_and_share_files() {
    let compose = include_str!("../../../../../packaging/compose.yaml");
    assert!(compose.split_once("  napcat:\n").unwrap().1.contains("ACCOUNT: ${ACCOUNT"));
    assert!(include_str!("../../../../../packaging/liao.service").contains("CacheDirectoryMode=0711"));
}
