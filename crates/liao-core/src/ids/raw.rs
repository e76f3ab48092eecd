//! How ids are held, written and read.

use std::{borrow::Cow, fmt, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Serialize, de};
use smol_str::{SmolStr, format_smolstr};

use super::{BadId, Realm, ShortId};

/// The longest id that a platform may give, in bytes.
const LONGEST: usize = 256;
/// A written id is part of chat keys, paths and file names, so it holds nothing that means something there.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b':');
/// A number above this costs more tokens than its digest.
const LONGEST_SHORT: i64 = 999_999_999_999;

/// A number takes no allocation, and no more room in JSON than it did before there were realms.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub(super) enum Raw {
    Number(i64),
    Text(SmolStr),
}

impl Raw {
    pub fn in_realm(realm: &Realm, native: &str) -> Option<Self> {
        if *realm == Realm::ONEBOT {
            return parse_number(native).map(Self::Number);
        }
        Some(Self::Text(format_smolstr!("{}:{}", realm.as_str(), escape(native)?)))
    }

    pub fn parse_with_realm(written: &str) -> Option<Self> {
        match written.trim().split_once(':') {
            Some((realm, native)) => Self::in_realm(&realm.parse().ok()?, &unescape(native)),
            None => parse_number(written).map(Self::Number),
        }
    }

    /// Only a number that is spelt in the usual way becomes one, so the platform gets back what it gave.
    pub fn parse_opaque(text: &str) -> Option<Self> {
        match text.parse::<i64>() {
            Ok(number) if number.to_string() == text => Some(Self::Number(number)),
            _ => (1..=LONGEST).contains(&text.len()).then(|| Self::Text(text.into())),
        }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn realm(&self) -> Realm {
        match self {
            Self::Number(_) => Realm::ONEBOT,
            Self::Text(text) => Realm(text.split(':').next().unwrap_or_default().into()),
        }
    }

    pub fn native(&self) -> Cow<'_, str> {
        match self {
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) => unescape(text.split_once(':').unwrap_or_default().1),
        }
    }

    pub fn short(&self) -> ShortId {
        if let Self::Number(number) = self {
            return ShortId(*number);
        }
        let native = self.native();
        let number = Self::parse_opaque(&native).and_then(|raw| raw.number());
        number.filter(|number| (0..=LONGEST_SHORT).contains(number)).map_or_else(|| digest(&native), ShortId)
    }
}

impl Default for Raw {
    fn default() -> Self {
        Self::Number(0)
    }
}

impl fmt::Display for Raw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub(super) fn escape(native: &str) -> Option<impl fmt::Display> {
    (1..=LONGEST).contains(&native.len()).then(|| utf8_percent_encode(native, ESCAPED))
}

pub(super) fn unescape(written: &str) -> Cow<'_, str> {
    percent_decode_str(written).decode_utf8_lossy()
}

pub(super) fn parse_number(text: &str) -> Option<i64> {
    // Speaker lines show message ids as `#123`, and models copy that.
    text.trim().trim_start_matches('#').parse().ok()
}

/// Nine digits of the FNV-1a hash. Transcripts and the store hold them, so this must never change.
pub(super) fn digest(text: &str) -> ShortId {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    ShortId(100_000_000 + (text.bytes().fold(0xcbf2_9ce4_8422_2325, step) % 900_000_000) as i64)
}

pub(super) struct NumberOrText<T> {
    pub expected: &'static str,
    pub from_number: fn(i64) -> T,
}

impl<T: FromStr<Err = BadId>> de::Visitor<'_> for NumberOrText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        Ok((self.from_number)(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        let signed = number.try_into().map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))?;
        self.visit_i64(signed)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}
