//! How long a file's text is kept, with the waits and limits that liao ships with.

use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

use liao::{
    host::{Documents, FetchError, FetchRequest, Fetched, Fetcher, Host},
    ids::{ChatId, MessageId},
    message::Segment,
    platform::PlatformEvent,
    plugins::documents::{DocumentsPlugin, DocumentsSettings},
    prelude::*,
};
use tempfile::TempDir;

use super::*;
use crate::{
    cast::{GROUP, LIN, ZHOU},
    sim::{Sim, private, secs},
};

const SECRET: &str = "门禁密码是4821";

/// The plugin on a real media store, where every link leads to [`SECRET`].
#[derive(Clone)]
struct Shelf {
    home: Arc<TempDir>,
    reads: Arc<AtomicUsize>,
}

#[async_trait]
impl Plugin for Shelf {
    fn name(&self) -> &str {
        "documents"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let real = liao::host::host(&HostSettings::default(), self.home.path(), None)?;
        let host = Host { fetcher: Arc::new(self.clone()), documents: Arc::new(self.clone()), ..real };
        let plugin: DocumentsPlugin = liao::plugin::Configurable::new(DocumentsSettings::default(), self.home.path())?;
        plugin.load(PluginContext { host, ..context }).await
    }
}

#[async_trait]
impl Fetcher for Shelf {
    async fn fetch(&self, request: FetchRequest) -> Result<Fetched, FetchError> {
        Ok(Fetched { url: request.url, status: 200, content_type: None, body: SECRET.into() })
    }
}

#[async_trait]
impl Documents for Shelf {
    async fn read(&self, file: DocumentFile) -> Result<Document, Unreadable> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(Document { text: String::from_utf8(file.bytes.into()).unwrap(), ..Document::default() })
    }
}

impl Shelf {
    async fn start() -> (Sim, Self) {
        let shelf = Self { home: Arc::new(TempDir::new().unwrap()), reads: Arc::default() };
        let sim = Sim::as_shipped().await;
        let loaded = shelf.clone();
        sim.load(move || loaded.clone()).await;
        (sim, shelf)
    }

    fn has_text(&self) -> bool {
        fn holds(path: &Path) -> bool {
            match fs::read_dir(path) {
                Ok(entries) => entries.flatten().any(|entry| holds(&entry.path())),
                Err(_) => fs::read_to_string(path).is_ok_and(|text| text.contains(SECRET)),
            }
        }
        holds(self.home.path())
    }
}

/// Zhou posts the file, and asks about it.
async fn share(sim: &Sim, chat: &ChatId) -> MessageId {
    let file = Segment::File { name: "a.txt".into(), id: None, url: Some("https://a.test/a".into()), size: None };
    let id = sim.push(sim.incoming(chat, ZHOU, vec![file]));
    sim.address(chat, ZHOU, "门禁密码是多少");
    sim.pass(secs(60)).await;
    assert!(sim.model.last().tail.contains(SECRET));
    id
}

#[tokio::test(start_paused = true)]
async fn the_text_goes_with_its_message_for_every_cause() {
    for cause in ["taken back", "person", "retention"] {
        let (sim, shelf) = Shelf::start().await;
        let id = share(&sim, &GROUP).await;
        assert!(shelf.has_text());
        match cause {
            "taken back" => sim.event(PlatformEvent::TakenBack { chat: GROUP, id }),
            "person" => sim.bot().chats.control(&GROUP, liao::bot::Control::Erase(ZHOU)).await.unwrap(),
            _ => sim.configure(|settings| settings.limits.retention_days = 1),
        }
        sim.pass(secs(if cause == "retention" { 27 * 3600 } else { 5 })).await;
        assert!(!shelf.has_text(), "{cause}");
        sim.mention(LIN, "文件里的门禁密码是多少");
        sim.pass(secs(60)).await;
        assert!(!format!("{:?}", sim.model.last()).contains("4821"), "{cause}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_is_read_once_and_kept_until_its_last_message_goes() {
    let (sim, shelf) = Shelf::start().await;
    let in_group = share(&sim, &GROUP).await;
    sim.restart().await;
    let in_private = share(&sim, &private(ZHOU)).await;
    assert_eq!(shelf.reads.load(Ordering::Relaxed), 1);
    for (chat, id, stays) in [(GROUP, in_group, true), (private(ZHOU), in_private, false)] {
        sim.event(PlatformEvent::TakenBack { chat, id });
        sim.pass(secs(5)).await;
        assert_eq!(shelf.has_text(), stays);
    }
}
