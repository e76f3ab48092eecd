//! Which addresses a link may lead to.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::AllowedHost;

/// Whether `address` is on the public internet, rather than on this machine, a private network or a reserved range.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carriers' NAT, protocol assignments, benchmarks, multicast and above, and Azure's host agent.
    let reserved = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] | [168, 63, 129, 16]
    );
    !(reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, ..] => false,
        [first, ..] => first >> 13 == 1,
    }
}

/// A host that the guard refused.
#[derive(Debug, thiserror::Error)]
#[error("{0} is a private address, and not in `fetch.allow_hosts`")]
pub struct PrivateHost(String);

/// Lets through public addresses and those that the operator allows.
#[derive(Clone)]
pub struct Guard(pub Arc<[AllowedHost]>);

impl Guard {
    /// Checks `address`, which `host` stands for.
    pub fn check(&self, host: &str, address: IpAddr) -> Result<(), PrivateHost> {
        let allows = |allowed: &AllowedHost| match allowed {
            AllowedHost::Name(name) => name == host,
            AllowedHost::Range(range) => range.contains(&address.to_canonical()),
        };
        if is_public(address) || self.0.iter().any(allows) { Ok(()) } else { Err(PrivateHost(host.into())) }
    }
}

/// The client connects to the very addresses that were checked, so a name cannot change its answer in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| guard.check(name.as_str(), address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
