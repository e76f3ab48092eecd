//! Strict fakes of a model server and of each platform on real loopback sockets, their in-process twins for tests
//! on a paused clock, a real PostgreSQL in a temporary folder, and data for benchmarks.

pub mod bench;
pub mod downstream;
pub mod gateway;
pub mod model;
pub mod platforms;
#[cfg(unix)]
pub mod postgres;
pub mod sim;

use std::{env, str::FromStr, time::Duration};

use tokio::net::TcpListener;

/// How long a test waits for something that should happen at once, on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The number in an environment variable, or `default` if it is not set.
pub fn knob<T: FromStr>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Serves `routes` on loopback for as long as the runtime lasts, and returns their URL.
pub async fn serve(routes: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("it is bound"));
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}
