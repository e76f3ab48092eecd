//! What one plugin says and asks outside a run: it carries out replies, and brings the answers back.

use std::{pin::pin, sync::Arc};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use liao_core::{
    erasure::Sources,
    host::MediaKind,
    ids::{ChatId, UserId},
    keyed_locks::KeyedLocks,
    message::{Message, OutPart, Outgoing},
    pipeline::{MessageHook, Priority, Verdict},
    plugin::PluginContext,
};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{
    common::Common,
    remote::Remote,
    slow::QUICK,
    waits::{Asker, Wait, Waits},
};
use crate::{
    client::{Content, store_media},
    external::{
        protocol::{
            AnswerView, Basics, ChatReply, Heard, MessageHookReply, MessageView, has_effects, outgoing, parse_reply,
        },
        source::Source,
    },
};

const KEPT_BYTES: usize = 16 << 10;

/// Why a tool was called in a chat.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Message(&'a Message),
    Other {
        chat: &'a ChatId,
        /// Whom it is about.
        person: Option<&'a UserId>,
        /// What the tool was shown.
        sources: &'a Sources,
    },
}

pub struct Dialogue {
    pub source: Arc<Source>,
    pub context: PluginContext,
    pub common: Common,
    waits: Waits,
    person_turns: KeyedLocks<(ChatId, UserId)>,
    answer_turns: KeyedLocks<ChatId>,
}

impl Dialogue {
    pub fn new(source: Arc<Source>, context: PluginContext, common: Common) -> Self {
        Self {
            source,
            context,
            common,
            waits: Waits::default(),
            person_turns: KeyedLocks::default(),
            answer_turns: KeyedLocks::default(),
        }
    }

    pub fn close(&self) {
        self.waits.close();
    }

    pub fn basics(&self) -> Basics<'_> {
        Basics::new(&self.context.bot, &self.source.settings)
    }

    pub async fn heard(&self, message: &Message) -> anyhow::Result<Heard> {
        let state = self.common.states.get(&self.source.manifest.name, message).await?;
        Ok(Heard { message: MessageView::new(message, &self.context.bot.settings()), state })
    }

    /// Does `work` after the sender's earlier calls, so that it sees the state that they left. A slow one is not waited for.
    pub async fn in_turn<T>(&self, remote: &Remote, message: &Message, work: impl Future<Output = T>) -> T {
        let turn = self.person_turns.lock(&(message.chat.clone(), message.sender.id.clone())).await;
        let _awake = remote.link.awake().await;
        let mut work = pin!(work);
        if let Ok(done) = timeout(QUICK, &mut work).await {
            return done;
        }
        drop(turn);
        work.await
    }

    /// Carries out what a tool has returned. A plain text in reply to a message is handed back instead.
    pub async fn respond(
        self: &Arc<Self>,
        asker: &Asker,
        occasion: Occasion<'_>,
        content: Content,
    ) -> anyhow::Result<Option<String>> {
        if asker.command.is_none() {
            let reply = parse_reply::<MessageHookReply>(content)?.take_chat_reply();
            return self.apply(asker, occasion, reply).await.map(|()| None);
        }
        if has_effects(&content) {
            return self.apply(asker, occasion, parse_reply(content)?).await.map(|()| None);
        }
        if !self.still_stands(occasion).await? {
            return Ok(None);
        }
        let text = Some(content.text).filter(|text| !text.trim().is_empty());
        let reply_to = match occasion {
            Occasion::Message(_) if content.media.is_empty() => return Ok(text),
            Occasion::Message(message) => message.id_to_quote(),
            Occasion::Other { .. } => None,
        };
        let mut parts = Vec::from_iter(text.map(OutPart::Text));
        for (kind, base64) in content.media {
            let stored = store_media(&*self.context.host.media, kind, &base64).await?;
            parts.push(if kind == MediaKind::Image { OutPart::Image(stored) } else { OutPart::Voice(stored) });
        }
        let reply = (!parts.is_empty()).then_some(Outgoing { reply_to, parts });
        self.send(occasion, Vec::from_iter(reply)).await.map(|()| None)
    }

    /// Checks all of a reply, and then carries it out.
    pub async fn apply(
        self: &Arc<Self>,
        asker: &Asker,
        occasion: Occasion<'_>,
        reply: ChatReply,
    ) -> anyhow::Result<()> {
        let ChatReply { send, wait, state } = reply;
        if (send.is_empty() && wait.is_none() && state.is_none()) || !self.still_stands(occasion).await? {
            return Ok(());
        }
        let (chat, person, message) = match occasion {
            Occasion::Message(message) => (&message.chat, Some(&message.sender.id), Some(message)),
            Occasion::Other { chat, person, .. } => (chat, person, None),
        };
        let fits = |kept: &Value| kept.to_string().len() <= KEPT_BYTES;
        ensure!(state.iter().all(fits), "bad reply: state: more than {KEPT_BYTES} bytes");
        ensure!(state.is_none() || message.is_some(), "bad reply: state: it needs a message, whose sender it is about");
        ensure!(wait.iter().all(|wait| fits(&wait.data)), "bad reply: wait.data: more than {KEPT_BYTES} bytes");
        let now = self.context.bot.clock.now();
        let wait = wait
            .map(|wait| Wait::new(wait, asker.clone(), chat, person, now))
            .transpose()
            .context("bad reply: wait")?;
        let messages = outgoing(send, &*self.context.host.media).await?;

        if let Some(wait) = wait {
            self.begin(Arc::new(wait))?;
        }
        if let Some((state, message)) = state.zip(message) {
            self.common.states.set(&self.source.manifest.name, message, state).await?;
        }
        self.send(occasion, messages).await
    }

    /// A reply may repeat its message, so there is none to one that was taken back or erased meanwhile.
    async fn still_stands(&self, occasion: Occasion<'_>) -> anyhow::Result<bool> {
        let Occasion::Message(message) = occasion else { return Ok(true) };
        let logged = self.context.bot.log.message_at(&message.chat, message.seq).await?;
        Ok(logged.is_some_and(|logged| !logged.segments.is_empty()))
    }

    async fn send(&self, occasion: Occasion<'_>, messages: Vec<Outgoing>) -> anyhow::Result<()> {
        let outbox = &self.context.bot.outbox;
        match occasion {
            Occasion::Message(message) => outbox.reply(message, messages).await?,
            Occasion::Other { chat, sources, .. } => {
                for message in messages {
                    drop(outbox.send_derived(chat, message, sources.clone()).await?);
                }
            }
        }
        Ok(())
    }

    fn begin(self: &Arc<Self>, wait: Arc<Wait>) -> anyhow::Result<()> {
        let over = self.waits.begin(wait.clone())?;
        // Only now, so that a plugin which never waits costs a message nothing. It fails if it is there already.
        // It comes after the guards.
        let _ = self.context.registrar.message_hook("answers", Priority::LOWEST, Answers(self.clone()));
        let dialogue = self.clone();
        self.common.spawn(async move {
            let ran_out = over.run_until_cancelled(sleep(wait.lasts)).await.is_some() && dialogue.waits.expire(&wait);
            if ran_out && let Err(error) = dialogue.time_out(&wait).await {
                tracing::warn!(chat = %wait.chat, "`{}` failed after its wait: {error:#}", wait.asker.remote.tool);
            }
        });
        Ok(())
    }

    async fn time_out(self: &Arc<Self>, wait: &Wait) -> anyhow::Result<()> {
        if wait.call_on_timeout && !self.is_erased(wait).await? {
            self.resume(wait, None).await?;
        }
        Ok(())
    }

    /// Whether its person has been erased since it began. Its data may hold their words.
    async fn is_erased(&self, wait: &Wait) -> anyhow::Result<bool> {
        let Some(person) = &wait.person else { return Ok(false) };
        Ok(self.context.bot.log.erased_at(&wait.chat, person).await? > Some(wait.since))
    }

    /// Calls the tool that waited, with the answer if one came.
    async fn resume(self: &Arc<Self>, wait: &Wait, answer: Option<&Message>) -> anyhow::Result<Option<String>> {
        let Wait { asker, chat, person, data, .. } = wait;
        let view = AnswerView {
            basics: self.basics(),
            event: if answer.is_some() { "answer" } else { "timeout" },
            chat,
            command: asker.command.as_deref(),
            notice: asker.notice.as_ref(),
            args: answer.map(Message::typed_text).unwrap_or_default(),
            data,
            heard: match answer {
                Some(message) => Some(self.heard(message).await?),
                None => None,
            },
        };
        let content = self.unhurried(asker).call(view).await?;
        let sources = Sources::people(person.clone());
        let occasion =
            answer.map_or(Occasion::Other { chat, person: person.as_ref(), sources: &sources }, Occasion::Message);
        self.respond(asker, occasion, content).await
    }

    fn unhurried(&self, asker: &Asker) -> Remote {
        match asker.command {
            Some(_) => asker.remote.clone(),
            None => asker.remote.unhurried(self.source.manifest.job_timeout(None)),
        }
    }
}

/// Takes the messages that are waited for.
struct Answers(Arc<Dialogue>);

/// Ends a wait however the work on its answer ends.
struct Answered(Arc<Dialogue>, Arc<Wait>);

impl Drop for Answered {
    fn drop(&mut self) {
        self.0.waits.end(&self.1);
    }
}

#[async_trait]
impl MessageHook for Answers {
    fn wants(&self, message: &Message) -> bool {
        self.0.waits.concerns(message)
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let Self(dialogue) = self;
        let _turn = dialogue.answer_turns.lock(&message.chat).await;
        let Some(wait) = dialogue.waits.answer(message) else { return Ok(Verdict::Pass) };
        let longest = dialogue.unhurried(&wait.asker).deadline();
        let answered = Answered(dialogue.clone(), wait);
        if dialogue.is_erased(&answered.1).await? {
            return Ok(Verdict::Pass);
        }
        let answer = message.clone();
        let work = Box::pin(async move {
            let Answered(dialogue, wait) = &answered;
            dialogue.in_turn(&wait.asker.remote, &answer, dialogue.resume(wait, Some(&answer))).await
        });
        let slow = &dialogue.common.slow;
        slow.tell(message, slow.run(message, longest, work).await).await?;
        Ok(Verdict::Consume)
    }
}
