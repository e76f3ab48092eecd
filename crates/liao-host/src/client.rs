//! How every HTTP client here is built.

use std::{io, time::Duration};

use reqwest::{Client, ClientBuilder, redirect};

use crate::blocking::blocking;

pub fn builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("liao/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .pool_idle_timeout(Duration::from_secs(30))
}

/// It loads the system's certificates, so build a client on first use.
pub async fn build(builder: ClientBuilder) -> io::Result<Client> {
    blocking(|| {
        // An error only says that a provider is installed already.
        #[expect(deprecated, reason = "ring is far smaller than the provider with post-quantum algorithms")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        builder.build().map_err(io::Error::other)
    })
    .await
}
