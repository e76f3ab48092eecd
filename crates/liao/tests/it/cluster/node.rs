//! One `liao run`, of which a home can have several.

use std::process::Stdio;

use reqwest::{Method, RequestBuilder};
use tokio::process::Command;

use crate::live::{Accounts, GATEWAY_TOKEN, Live, Process, WEB_TOKEN, eventually, request};

pub struct Node(pub Process);

impl Node {
    /// Starts the binary, and does not wait for it.
    pub fn spawn(live: &Live) -> Self {
        Self(Process::spawn(live.command(&["run"]).stdin(Stdio::null())))
    }

    /// Moves the gateway's connection here.
    pub async fn take_gateway(&self, live: &Live) {
        let address = self.0.address("ws://").await;
        live.gateway.connect(&format!("ws://{address}/onebot/v11/ws"), GATEWAY_TOKEN).await;
    }

    /// A request to its web server.
    pub async fn request(&self, method: Method, path: &str) -> RequestBuilder {
        request(self.0.address("  http://").await, WEB_TOKEN, method, path)
    }

    pub async fn until_health(&self, status: u16) {
        let health = async || self.request(Method::GET, "/healthz").await.send().await.unwrap().status();
        eventually(&format!("the health is {status}"), async || (health().await == status).then_some(())).await;
    }

    pub async fn accounts(&self) -> Accounts {
        Accounts { web: self.0.address("  http://").await, token: WEB_TOKEN.to_owned() }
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
