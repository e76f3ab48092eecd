//! The port to the web.

use std::{net::IpAddr, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

/// An HTTP request.
#[derive(Debug, Clone)]
pub struct FetchRequest {
    /// Where to.
    pub url: String,
    /// A JSON body, which makes it a POST.
    pub json: Option<serde_json::Value>,
    /// Extra headers. They do not follow a redirect to another host.
    pub headers: Vec<(String, String)>,
    /// Whether the operator wrote this address in the settings, which allows its host to be private.
    pub configured: bool,
    /// The largest body to accept.
    pub max_bytes: usize,
    /// How long it may take in all.
    pub timeout: Duration,
}

impl FetchRequest {
    /// A GET of an address that anyone may have supplied.
    pub fn get(url: impl Into<String>, max_bytes: usize) -> Self {
        let timeout = Duration::from_secs(20);
        Self { url: url.into(), json: None, headers: Vec::new(), configured: false, max_bytes, timeout }
    }
}

/// An HTTP response of any status.
#[derive(Debug, Clone)]
pub struct Fetched {
    /// The address that answered, after any redirects.
    pub url: String,
    /// Its status.
    pub status: u16,
    /// Its `Content-Type`.
    pub content_type: Option<String>,
    /// Its body.
    pub body: Bytes,
}

/// Why there is no response. No text in it holds the address's query, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// The scheme or the address is not allowed.
    #[error("refused: {0}")]
    Refused(String),
    /// The body is over the limit.
    #[error("larger than {0} bytes")]
    TooLarge(usize),
    /// The network or the server failed.
    #[error("{0}")]
    Failed(String),
}

/// The one way to the web. It refuses other schemes than HTTP, and private addresses that the operator has not allowed.
#[async_trait]
pub trait Fetcher: Send + Sync {
    /// Makes a request.
    async fn fetch(&self, request: FetchRequest) -> Result<Fetched, FetchError>;
}

/// Whether a host that the operator configured is on this machine or its network, where a proxy would not find it.
pub fn is_own_network(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => {
            // Overlay networks such as Tailscale use 100.64.0.0/10.
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            address.is_loopback()
                || address.is_unspecified()
                || address.is_private()
                || address.is_link_local()
                || is_shared
        }
        Ok(IpAddr::V6(address)) => {
            address.is_loopback()
                || address.is_unspecified()
                || address.is_unique_local()
                || address.is_unicast_link_local()
        }
        // A name without a dot is `localhost` or a container's.
        Err(_) => !host.contains('.'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_asked_for_a_host_of_ones_own_network() {
        for host in ["localhost", "ollama", "127.0.0.1", "0.0.0.0", "192.168.1.5", "100.100.1.1", "[::1]", "[fd00::1]"]
        {
            assert!(is_own_network(host), "{host}");
        }
        for host in ["api.example.com", "203.0.113.7", "100.128.0.1", "[2001:db8::1]"] {
            assert!(!is_own_network(host), "{host}");
        }
    }
}
