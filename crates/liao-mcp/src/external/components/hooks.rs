//! Hooks at the events of a run, and at `message`.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    host::Media,
    message::Message,
    pipeline::{Effects, Event, Hook, MessageHook, Run, Verdict},
};

use super::{
    dialogue::{Dialogue, Occasion},
    problems::Problems,
    remote::Remote,
    waits::Asker,
};
use crate::external::{
    manifest::TextFilter,
    protocol::{HookReply, HookView, MessageHookReply, MessageHookView, parse_reply},
};

pub struct RemoteHook {
    pub remote: Remote,
    pub event: Event,
    pub history: usize,
    pub media: Arc<dyn Media>,
    pub problems: Arc<Problems>,
}

#[async_trait]
impl Hook for RemoteHook {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let view = HookView::new(run, self.event, self.history);
        let called =
            async { parse_reply::<HookReply>(self.remote.call(view).await?)?.effects(run, &*self.media).await };
        self.problems.note_hook(&self.remote.tool, called.await)
    }
}

pub struct RemoteMessageHook {
    dialogue: Arc<Dialogue>,
    asker: Asker,
    filter: Option<TextFilter>,
    problems: Arc<Problems>,
}

impl RemoteMessageHook {
    pub fn new(dialogue: Arc<Dialogue>, remote: Remote, filter: Option<TextFilter>, problems: Arc<Problems>) -> Self {
        Self { dialogue, asker: remote.into(), filter, problems }
    }

    async fn call(&self, message: &Message) -> anyhow::Result<MessageHookReply> {
        let Self { dialogue, asker, .. } = self;
        let heard = dialogue.heard(message).await?;
        let view = MessageHookView { basics: dialogue.basics(), event: "message", chat: &message.chat, heard };
        let mut reply: MessageHookReply = parse_reply(asker.remote.call(view).await?)?;
        dialogue.apply(asker, Occasion::Message(message), reply.take_chat_reply()).await?;
        Ok(reply)
    }
}

#[async_trait]
impl MessageHook for RemoteMessageHook {
    fn wants(&self, message: &Message) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.passes(message))
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let reply = self.dialogue.in_turn(&self.asker.remote, message, self.call(message)).await;
        let reply = self.problems.note_hook(&self.asker.remote.tool, reply)?;
        if let Some(segments) = reply.segments {
            message.segments = segments;
        }
        message.addressed = reply.addressed.unwrap_or(message.addressed);
        Ok(if reply.consume { Verdict::Consume } else { Verdict::Pass })
    }
}
