//! Which addresses a link may lead to.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::AllowedHost;

/// Whether `address` is on the public internet, rather than on this machine, a private network or a reserved range.
pub fn is_public(address: IpAddr) -> bool {
    match destination(address) {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

/// Mapped, NAT64 and 6to4 addresses lead to the IPv4 address that they hold.
fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address.to_canonical(),
    }
}

/// They are listed anew for each check, since a home connection's addresses change from day to day.
fn interface_addresses() -> io::Result<Vec<IpAddr>> {
    Ok(if_addrs::get_if_addrs()?.iter().map(if_addrs::Interface::ip).collect())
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
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, ..] => false,
        [first, ..] => first >> 13 == 1,
    }
}

/// Why the guard refused a host.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is a private address, and not in `fetch.allow_hosts`")]
    Private(String),
    #[error("cannot list this machine's addresses, to tell them from others: {0}")]
    OwnAddressesUnknown(io::Error),
}

/// Lets through the public addresses of other machines, and those that the operator allows.
#[derive(Clone)]
pub struct Guard {
    allowed: Arc<[AllowedHost]>,
    /// A connection to one of these comes from inside, so the firewall in front of the machine never sees it.
    own_addresses: fn() -> io::Result<Vec<IpAddr>>,
}

impl Guard {
    pub fn new(allowed: &[AllowedHost]) -> Self {
        Self { allowed: allowed.into(), own_addresses: interface_addresses }
    }

    /// Checks `address`, which `host` stands for.
    pub fn check(&self, host: &str, address: IpAddr) -> Result<(), Refusal> {
        let allows = |allowed: &AllowedHost| match allowed {
            AllowedHost::Name(name) => name == host,
            AllowedHost::Range(range) => range.contains(&address.to_canonical()),
        };
        if self.allowed.iter().any(allows) || (is_public(address) && !self.is_own(address)?) {
            return Ok(());
        }
        Err(Refusal::Private(host.into()))
    }

    fn is_own(&self, address: IpAddr) -> Result<bool, Refusal> {
        let own = (self.own_addresses)().map_err(Refusal::OwnAddressesUnknown)?;
        Ok(own.into_iter().any(|own| destination(own) == destination(address)))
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

/// These only ask the rule. Nothing is sent anywhere.
#[cfg(test)]
mod tests {
    use super::*;

    fn passes(guard: &Guard, address: &str) -> bool {
        guard.check("name.test", address.parse().unwrap()).is_ok()
    }

    #[test]
    fn the_machines_own_public_addresses_are_refused_unless_they_are_allowed() {
        let own_addresses = || Ok(vec!["1.2.3.4".parse().unwrap(), "240e::1".parse().unwrap()]);
        let guard = Guard { own_addresses, ..Guard::new(&[]) };
        for own in ["1.2.3.4", "::ffff:1.2.3.4", "64:ff9b::102:304", "2002:102:304::1", "240e::1"] {
            assert!(!passes(&guard, own), "{own}");
        }
        assert!(passes(&guard, "1.2.3.5") && passes(&guard, "240e::2"));
        let allowing = Guard { own_addresses, ..Guard::new(&[AllowedHost::Name("name.test".into())]) };
        assert!(passes(&allowing, "1.2.3.4"));
    }

    #[test]
    fn the_own_addresses_are_those_of_the_interfaces_and_must_be_known() {
        assert!(Guard::new(&[]).is_own(Ipv4Addr::LOCALHOST.into()).unwrap());
        let blind = Guard { own_addresses: || Err(io::ErrorKind::PermissionDenied.into()), ..Guard::new(&[]) };
        assert!(!passes(&blind, "1.2.3.5"));
    }
}
