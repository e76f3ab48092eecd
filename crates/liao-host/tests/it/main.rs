//! The host through its ports. Every server, file and process that a test aims at is one that it made.

mod fetch;
mod media;
#[cfg(target_os = "linux")]
mod plugin;
#[cfg(target_os = "linux")]
mod shell;
#[cfg(unix)]
mod slices;
mod workspace;

use std::{ops::Deref, path::PathBuf};

use liao_core::host::Host;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A host whose home folder holds settings, and has a neighbour.
struct Machine {
    host: Host,
    root: TempDir,
}

impl Machine {
    fn new() -> Self {
        Self::with(json!({}))
    }

    fn with(settings: Value) -> Self {
        let root = TempDir::new().unwrap();
        std::fs::create_dir_all(root.path().join("home/workspace")).unwrap();
        std::fs::write(root.path().join("home/liao.toml"), "secret-key").unwrap();
        std::fs::write(root.path().join("neighbour"), "secret-next-door").unwrap();
        let host =
            liao_host::host(&serde_json::from_value(settings).unwrap(), &root.path().join("home"), None).unwrap();
        Self { host, root }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }
}

impl Deref for Machine {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

/// Serves `routes` on loopback, and returns the port.
async fn serve(routes: axum::Router) -> u16 {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async { axum::serve(listener, routes).await });
    port
}

#[test]
fn starting_touches_nothing() {
    let home = TempDir::new().unwrap();
    liao_host::host(&liao_host::HostSettings::default(), home.path(), None).unwrap();
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}
