//! Parsers of segments.

use async_trait::async_trait;
use liao_core::{
    message::{Message, Segment, clip},
    pipeline::{MessageHook, Priority, Verdict},
    plugin::{RegisterError, Registrar},
};
use serde_json::Value;

use super::remote::Remote;
use crate::{
    client::Content,
    external::{manifest::API_VERSION, protocol::ParserView},
};

/// The most segments of one message that a parser is asked about.
const MAX_PARSED: usize = 20;
const DESCRIPTION_CHARS: usize = 2000;

pub fn register(registrar: &Registrar, segment: &str, remote: Remote) -> Result<(), RegisterError> {
    // Other message hooks should see the description.
    let options = remote.options(Priority(Priority::MAXIMUM.0 + 1));
    registrar.message_hook(&format!("{segment}@parser"), options, RemoteParser { remote, kind: segment.into() })?;
    let claimed = segment.to_owned();
    let claim = move |kind: &str, data: &Value| {
        (kind == claimed).then(|| Segment::Unknown { kind: kind.into(), data: data.clone() })
    };
    registrar.segment_parser(segment, Priority::HIGH, claim)
}

/// Describes the segments that were claimed for a plugin on the socket's reader, which cannot wait for it.
struct RemoteParser {
    remote: Remote,
    kind: String,
}

impl RemoteParser {
    fn is_claimed(&self, segment: &Segment) -> bool {
        matches!(segment, Segment::Unknown { kind, .. } if *kind == self.kind)
    }

    fn claimed<'a>(&self, segments: &'a mut [Segment]) -> Vec<&'a mut Segment> {
        let within = |segment: &'a mut Segment| match self.is_claimed(segment) {
            true => vec![segment],
            false => segment.excerpts_mut().iter_mut().flat_map(|inner| self.claimed(&mut inner.segments)).collect(),
        };
        segments.iter_mut().flat_map(within).collect()
    }
}

#[async_trait]
impl MessageHook for RemoteParser {
    fn wants(&self, message: &Message) -> bool {
        message.segments.iter().any(|segment| segment.any(&|inner| self.is_claimed(inner)))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        for segment in self.claimed(&mut message.segments).into_iter().take(MAX_PARSED) {
            let Segment::Unknown { data, .. } = &*segment else { continue };
            let view = ParserView { api_version: API_VERSION, chat: &message.chat, segment: &self.kind, data };
            let Content { text, .. } = self.remote.call(view).await?;
            if !text.is_empty() {
                *segment = Segment::Described { text: clip(&text, DESCRIPTION_CHARS).into() };
            }
        }
        Ok(Verdict::Pass)
    }
}
