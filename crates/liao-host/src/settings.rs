//! The tables `[fetch]` and `[media]`.

use std::{net::IpAddr, num::NonZeroU32, path::PathBuf};

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::worker::Worker;

/// The settings of all that touches the machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    /// `[fetch]`.
    pub fetch: FetchSettings,
    /// `[media]`.
    pub media: MediaSettings,
    /// Files to hide from commands and plugins even if they lie outside the home folder, such as the database.
    #[serde(skip)]
    pub private_files: Vec<PathBuf>,
    /// The program that reads files and draws formulas.
    #[serde(skip)]
    pub worker: Worker,
}

/// `[fetch]`: where links may lead.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FetchSettings {
    /// Host names, addresses and ranges such as `10.0.0.0/8` that may be fetched although they are private.
    pub allow_hosts: Vec<AllowedHost>,
}

/// An entry of `allow_hosts`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub enum AllowedHost {
    /// This name, whatever it resolves to.
    Name(String),
    /// These addresses, under any name.
    Range(IpNet),
}

impl TryFrom<String> for AllowedHost {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::Range(range));
        }
        match url::Host::parse(&text) {
            Ok(url::Host::Domain(name)) if !name.contains('*') => Ok(Self::Name(name)),
            Ok(url::Host::Ipv6(address)) => Ok(Self::Range(IpAddr::from(address).into())),
            _ => {
                Err(format!("`{text}` is not a host name, an address or a range; leave out scheme, port and wildcards"))
            }
        }
    }
}

impl From<AllowedHost> for String {
    fn from(host: AllowedHost) -> Self {
        match host {
            AllowedHost::Name(name) => name,
            AllowedHost::Range(range) => range.to_string(),
        }
    }
}

/// `[media]`: how much is kept of pictures, voice, video and files to send.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MediaSettings {
    /// The most that is kept, in megabytes. The oldest goes first; archived stickers stay and do not count.
    pub max_total_mb: NonZeroU32,
    /// The largest picture, voice message or video, in megabytes.
    pub max_file_mb: NonZeroU32,
    /// The largest picture, in millions of pixels. One that takes over 4 bytes a pixel to decode counts for more.
    pub max_megapixels: NonZeroU32,
}

impl Default for MediaSettings {
    fn default() -> Self {
        Self {
            max_total_mb: const { NonZeroU32::new(1000).unwrap() },
            max_file_mb: const { NonZeroU32::new(16).unwrap() },
            max_megapixels: const { NonZeroU32::new(25).unwrap() },
        }
    }
}

impl MediaSettings {
    pub(crate) fn max_total_bytes(&self) -> u64 {
        millions(self.max_total_mb)
    }

    pub(crate) fn max_file_bytes(&self) -> usize {
        millions(self.max_file_mb).try_into().unwrap_or(usize::MAX)
    }

    pub(crate) fn max_pixels(&self) -> u64 {
        millions(self.max_megapixels)
    }
}

fn millions(number: NonZeroU32) -> u64 {
    u64::from(number.get()) * 1_000_000
}
