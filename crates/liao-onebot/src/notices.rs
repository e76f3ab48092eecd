//! Finds the names that a gateway's notices leave out.

use std::{sync::Arc, time::Duration};

use liao_core::{
    message::{Notice, NoticeKind},
    platform::PlatformEvent,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{task::JoinHandle, time::timeout};

use crate::{gateway::Gateway, parse::label};

const NAME_DEADLINE: Duration = Duration::from_secs(2);

/// One connection's notices. Their names are looked up together, and they are handed over in order.
#[derive(Default)]
pub(crate) struct NamedNotices {
    latest: Mutex<Option<JoinHandle<()>>>,
}

impl NamedNotices {
    pub(crate) fn hand_over(&self, gateway: &Arc<Gateway>, notice: Notice) {
        let mut latest = self.latest.lock();
        let earlier = latest.take();
        let own = gateway.clone();
        *latest = Some(gateway.shared.tasks.spawn(async move {
            let name = timeout(NAME_DEADLINE, name(&own, &notice));
            let (name, title) = tokio::join!(name, timeout(NAME_DEADLINE, title(&own, &notice)));
            if let Some(earlier) = earlier {
                // However that one ended, it is this one's turn.
                let _ = earlier.await;
            }
            let named = Notice { name: name.ok().flatten(), chat_title: title.ok().flatten(), ..notice };
            own.shared.inbox.receive(PlatformEvent::Notice(named));
        }));
    }
}

/// Gateways list a newcomer among the members only after a while, so whoever has not written is looked up as a stranger.
async fn name(gateway: &Gateway, notice: &Notice) -> Option<String> {
    if notice.name.is_some() {
        return notice.name.clone();
    }
    if let Some(known) = gateway.logged_sender(&notice.chat, &notice.person).await {
        return Some(known.name);
    }
    let details = gateway.call("get_stranger_info", json!({"user_id": notice.person, "no_cache": false})).await.ok()?;
    label(&details, &["nickname"])
}

async fn title(gateway: &Gateway, notice: &Notice) -> Option<String> {
    if notice.chat_title.is_some() || !matches!(notice.kind, NoticeKind::Joined { .. } | NoticeKind::Request { .. }) {
        return notice.chat_title.clone();
    }
    let params = json!({"group_id": notice.chat.key.group()?, "no_cache": false});
    label(&gateway.call("get_group_info", params).await.ok()?, &["group_name"])
}
