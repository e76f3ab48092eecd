//! The three protocols.

mod chat;
mod chat_reply;
mod messages;
mod read;
mod responses;
mod write;

use reqwest::RequestBuilder;

pub(crate) use self::{
    chat::write_voice,
    read::{Decoder, count, openai_usage, read_reply},
    write::{Body, Outgoing},
};
use crate::protocol::Protocol;

pub(crate) fn encode(post: RequestBuilder, outgoing: &Outgoing) -> RequestBuilder {
    let mut body = Body::new(outgoing.model, outgoing.size());
    body.optional("stream", outgoing.stream.then_some(true));
    if let Some((field, value)) = outgoing.thinking() {
        body.field(field, value);
    }
    match outgoing.model.provider.protocol {
        Protocol::OpenaiCompletions => chat::write(&mut body, outgoing),
        Protocol::OpenaiResponses => responses::write(&mut body, outgoing),
        Protocol::AnthropicMessages => {
            messages::write(&mut body, outgoing);
            return body.attach(messages::add_headers(post, outgoing));
        }
    }
    body.attach(post)
}

pub(crate) fn decoder(protocol: Protocol) -> Box<dyn Decoder> {
    match protocol {
        Protocol::OpenaiCompletions => Box::new(chat_reply::Reader::default()),
        Protocol::OpenaiResponses => Box::new(responses::Reader::default()),
        Protocol::AnthropicMessages => Box::new(messages::Reader::default()),
    }
}
