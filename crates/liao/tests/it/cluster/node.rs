//! One `liao run`, of which a home can have several.

use std::{net::SocketAddr, process::Stdio};

use tokio::process::Command;

use crate::live::{GATEWAY_TOKEN, Live, Process};

pub struct Node(pub Process);

impl Node {
    /// Starts the binary, and does not wait for it.
    pub fn spawn(live: &Live) -> Self {
        let mut command = Command::new(std::env::var_os("LIAO_BINARY").unwrap_or(env!("CARGO_BIN_EXE_liao").into()));
        Self(Process::spawn(
            command.arg("run").env("LIAO_HOME", live.home()).env_remove("LIAO_LOG").stdin(Stdio::null()),
        ))
    }

    /// Moves the gateway's connection here.
    pub async fn take_gateway(&self, live: &Live) {
        let address = self.0.address("ws://").await;
        live.gateway.connect(&format!("ws://{address}/onebot/v11/ws"), GATEWAY_TOKEN).await;
    }

    pub async fn web(&self) -> SocketAddr {
        self.0.address("  http://").await
    }

    /// Sends it a signal, such as `STOP`.
    pub async fn signal(&self, name: &str) {
        let kill = Command::new("sh").args(["-c", "kill -$0 $1", name, &self.id().to_string()]).status();
        assert!(kill.await.unwrap().success());
    }

    /// `kill -9`, which must find it alive and unshaken.
    pub async fn kill(mut self) {
        let alive = self.0.child.try_wait().unwrap().is_none();
        assert!(alive && !self.0.output().contains("panicked"), "{}", self.0.output());
        self.0.kill().await;
    }

    pub fn id(&self) -> u32 {
        self.0.child.id().expect("it runs")
    }
}
