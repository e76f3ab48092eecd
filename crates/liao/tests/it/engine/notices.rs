//! Joins, leaves, requests and edits.

use liao_core::all::*;

use super::sim::*;

#[tokio::test(start_paused = true)]
async fn notices_reach_the_bots_listeners_in_order_and_cost_nothing() {
    let sim = Sim::start().await;
    let id = sim.chat(LIN, "a typo");
    sim.settle().await;
    let mut events = sim.bot().events.subscribe();
    let kinds = [
        NoticeKind::Request { asks: RequestKind::Join, comment: "let me in".into(), handle: "flag".into() },
        NoticeKind::Joined { by: Some(ADMIN) },
        NoticeKind::Edited { id, segments: vec![Segment::text("mended")] },
        NoticeKind::Left { by: None },
    ];
    let notices =
        kinds.map(|kind| Notice { chat: GROUP, at: sim.clock.now(), person: LIN, name: None, chat_title: None, kind });
    for notice in notices.clone() {
        sim.event(PlatformEvent::Notice(notice));
    }
    sim.pass(secs(10)).await;

    let heard = std::iter::from_fn(|| events.try_recv().ok()).filter_map(|event| match event {
        BotEvent::Notice(notice) => Some(Notice::clone(&notice)),
        _ => None,
    });
    assert_eq!(heard.collect::<Vec<_>>(), notices);
    assert!(sim.model.asked().is_empty() && sim.sent().is_empty());
}
