//! Voice, video and files, alone and mixed with the rest.

use liao_core::{
    host::MediaKind,
    ids::{ChatKey, MessageId, UserId},
    message::{OutPart, Outgoing},
    outcome::Outcome,
    platform::PlatformError,
};
use liao_testkit::gateway::Flavor;

use super::{IN_GROUP, IN_PRIVATE, chat, gif, platform, send, start, start_as, stored_file};
use crate::live::{GROUP, Live, USER, eventually};

const WAV: &[u8] = b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x80\x3e\0\0\x02\0\x10\0data\0\0\0\0";
const MP4: &[u8] = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom";

fn padded(header: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = header.to_vec();
    bytes.resize(length, 7);
    bytes
}

async fn stored(live: &Live, kind: MediaKind, bytes: &[u8]) -> OutPart {
    let media = live.app().host().media.store(bytes.to_vec().into(), kind).await.unwrap();
    match kind {
        MediaKind::Image => OutPart::Image(media),
        MediaKind::Audio => OutPart::Voice(media),
        MediaKind::Video => OutPart::Video(media),
    }
}

#[tokio::test]
async fn a_message_of_everything_arrives_in_as_many_as_qq_needs() {
    let live = start("").await;
    let quoted = live.gateway.chatter(GROUP, USER, "原话");
    let parts = vec![
        OutPart::At(UserId::onebot(USER)),
        OutPart::Text("给你".into()),
        stored(&live, MediaKind::Image, &gif(1)).await,
        stored(&live, MediaKind::Audio, WAV).await,
        stored(&live, MediaKind::Video, MP4).await,
        stored_file(&live, "a.txt", "hi".into()).await,
    ];
    let message = Outgoing { reply_to: Some(MessageId::number(quoted)), parts };
    assert_eq!(live.app().bot().outbox.send(&chat(IN_GROUP), message).await.unwrap().await, Outcome::Sent);

    let first = live.gateway.next_sent().await;
    assert_eq!((first.quote(), first.text(), first.images()), (Some(quoted), "给你".into(), vec![gif(1)]));
    assert_eq!(first.parts("at").count(), 1);
    assert_eq!(live.gateway.next_sent().await.bytes_of("record"), [WAV]);
    assert_eq!(live.gateway.next_sent().await.bytes_of("video"), [MP4]);
    eventually("the file arrives", async || (live.gateway.uploaded() == [b"hi"]).then_some(())).await;
}

#[tokio::test]
async fn large_voice_and_video_take_each_gateways_way() {
    let folder = tempfile::tempdir().unwrap();
    let shared = format!("onebot.shared_folder = '{}'", folder.path().display());
    let ways =
        [(Flavor::NapCat, "", "/app/"), (Flavor::LlBot, "", "base64://"), (Flavor::Lagrange, &shared, "file://")];
    for (flavor, settings, way) in ways {
        let live = start_as(flavor, settings).await;
        for (kind, segment, header) in [(MediaKind::Audio, "record", WAV), (MediaKind::Video, "video", MP4)] {
            let bytes = padded(header, 1_500_000);
            let message =
                Outgoing { reply_to: Some(MessageId::number(5)), parts: vec![stored(&live, kind, &bytes).await] };
            send(&platform(&live).await, IN_PRIVATE, &message).await.unwrap().unwrap();
            let sent = live.gateway.next_sent().await;
            assert!(sent.parts(segment).all(|data| data["file"].as_str().unwrap().starts_with(way)), "{flavor:?}");
            assert!(sent.bytes_of(segment) == [bytes], "{flavor:?}");
        }
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn what_qq_would_garble_or_misdeliver_is_refused() {
    let live = start("").await;
    let platform = platform(&live).await;
    for alone in [stored(&live, MediaKind::Audio, WAV).await, stored_file(&live, "a.txt", "hi".into()).await] {
        let mixed = Outgoing { reply_to: None, parts: vec![OutPart::Text("听".into()), alone] };
        assert!(matches!(send(&platform, IN_GROUP, &mixed).await, Err(PlatformError::Refused(_))));
    }
    let namesake = ChatKey::Private(UserId::from_static("forum:20001"));
    assert!(matches!(send(&platform, namesake, &Outgoing::text("私事")).await, Err(PlatformError::Refused(_))));
    assert!(live.gateway.sent().is_empty() && live.gateway.uploaded().is_empty());
}
