//! Builds a JSON value of bounded size. What lies beyond a bound is read past and never held.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::message::MAX_SEGMENTS;

/// About what a value and an object take in memory, beside their text, which the frame's own size bounds.
const VALUE_BYTES: usize = 100;
const OBJECT_BYTES: usize = 600;
/// It holds a group of 3,000 members twice over.
const FRAME_BYTES: usize = 24 << 20;
/// Each field of the frame itself gets this much even so, so that a huge `message` costs no `sender` or `echo`.
const RESERVE_BYTES: usize = 16 << 10;
const MAX_FRAME_FIELDS: usize = 256;
/// The parser gives up at 128.
const MAX_DEPTH: usize = 100;

pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let mut bytes_left = FRAME_BYTES;
    let value = Bounded { bytes_left: &mut bytes_left, depth: 0, max_items: None }.deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

struct Bounded<'a> {
    bytes_left: &'a mut usize,
    depth: usize,
    /// Where the value is cut if it is an array.
    max_items: Option<usize>,
}

impl Bounded<'_> {
    fn inner(&mut self, max_items: Option<usize>) -> Bounded<'_> {
        self.spend(VALUE_BYTES);
        Bounded { bytes_left: self.bytes_left, depth: self.depth + 1, max_items }
    }

    fn spend(&mut self, bytes: usize) {
        *self.bytes_left = self.bytes_left.saturating_sub(bytes);
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        if self.depth == MAX_DEPTH {
            return parser.deserialize_ignored_any(IgnoredAny).map(|_| Value::Null);
        }
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rest: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while *self.bytes_left > 0 && Some(items.len()) != self.max_items {
            let Some(item) = rest.next_element_seed(self.inner(None))? else { return Ok(items.into()) };
            items.push(item);
        }
        IgnoredAny.visit_seq(rest).map(|_| items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut rest: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        self.spend(OBJECT_BYTES);
        for place in 0.. {
            if self.depth == 0 && place < MAX_FRAME_FIELDS {
                *self.bytes_left = RESERVE_BYTES.max(*self.bytes_left);
            }
            if *self.bytes_left == 0 {
                break;
            }
            let Some(key) = rest.next_key::<String>()? else { return Ok(fields.into()) };
            let holds_segments = key == "message" || key == "content";
            fields.insert(key, rest.next_value_seed(self.inner(holds_segments.then_some(MAX_SEGMENTS)))?);
        }
        IgnoredAny.visit_map(rest).map(|_| fields.into())
    }
}
