//! Hears what other nodes announce.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::poll_fn;
use liao_core::store::{StoreError, StoreNotice};
use tokio::{sync::oneshot, time::sleep};
use tokio_postgres::{AsyncMessage, Client};

use super::server::{Link, Server, classify};
use crate::{
    Role,
    sql::{Lock, News, Result},
    store::SqlStore,
    tables::accounts,
    writer::Kind,
};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct Subscription {
    /// The connection ends when its client is dropped.
    _client: Client,
    link: Link,
    role: Role,
}

pub(crate) async fn subscribe(server: &Server, role: Role) -> Result<Subscription> {
    let (client, mut link) = server.connect().await?;
    let script = match role {
        Role::Server => format!("LISTEN liao; SELECT pg_advisory_lock_shared({})", Lock::Nodes.key()),
        Role::Visitor => "LISTEN liao".into(),
    };
    tokio::select! {
        listening = client.batch_execute(&script) => listening.map_err(classify)?,
        _ = &mut link => return Err(StoreError::Unavailable("PostgreSQL closed the connection".into())),
    }
    Ok(Subscription { _client: client, link, role })
}

/// Listens until the store is closed or dropped.
pub(crate) fn start(store: &Arc<SqlStore>, server: Arc<Server>, subscription: Subscription) {
    let (listening, closed) = oneshot::channel();
    *store.listening.lock() = Some(listening);
    let store = Arc::downgrade(store);
    tokio::spawn(async move {
        tokio::select! {
            _ = closed => {}
            _ = listen(store, server, subscription) => {}
        }
    });
}

async fn listen(store: Weak<SqlStore>, server: Arc<Server>, mut subscription: Subscription) -> Option<()> {
    loop {
        while let Some(Ok(message)) = poll_fn(|context| subscription.link.poll_message(context)).await {
            let AsyncMessage::Notification(notification) = message else { continue };
            match serde_json::from_str::<(u64, News)>(notification.payload()) {
                Ok((node, _)) if node == server.node => {}
                Ok((_, News::Claimed)) => check_claims(&*store.upgrade()?),
                Ok((_, News::TimerSet(chat, due))) => {
                    _ = store.upgrade()?.notices.send(StoreNotice::TimerSet(chat, due))
                }
                Err(_) => {}
            }
        }
        // This also makes an idle node's health show that the database is down.
        check_claims(&*store.upgrade()?);
        subscription = loop {
            sleep(RECONNECT_PAUSE).await;
            if let Ok(subscription) = subscribe(&server, subscription.role).await {
                break subscription;
            }
        };
        // What was announced meanwhile is lost, so it is looked up.
        let timers = store.upgrade()?.runner.submit(Kind::Held(0), accounts::next_timers);
        for timers in timers.await.unwrap_or_default().chunks(32) {
            let notices = store.upgrade()?.notices.clone();
            timers.iter().for_each(|(chat, due)| _ = notices.send(StoreNotice::TimerSet(chat.clone(), *due)));
            // Gives receivers time, since one that falls behind loses notices.
            sleep(Duration::from_millis(10)).await;
        }
        check_claims(&*store.upgrade()?);
    }
}

/// Has the writer tell of each claim that is lost. It checks in turn with this node's own claims, so late news of an
/// account that has since come back does no harm.
fn check_claims(store: &SqlStore) {
    drop(store.runner.submit(Kind::Held(0), accounts::check_claims));
}
