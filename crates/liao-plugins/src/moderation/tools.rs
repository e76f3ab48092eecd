//! `mute_member`, `remove_member` and `take_back_message`.

use std::sync::Arc;

use anyhow::{Context, ensure};
use liao_core::{
    async_trait,
    bot::Bot,
    ids::{ShortId, UserId},
    message::{Message, Segment, Sender},
    permissions::Rule,
    pipeline::{Ending, Scope, Update},
    platform::{Measure, PlatformError},
    store::{MessageQuery, StoreError},
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    asking,
    confirmations::Confirmations,
    lost_quotes::LostQuotes,
    offering::Offering,
    order::{Deed, Order},
};
use crate::scalar::Scalar;

const LONGEST_MUTE_MINUTES: u32 = 30 * 24 * 60;
/// A typed name is looked for among the speakers of this many lines.
const RECENT_LINES: usize = 300;

/// What the three tools share.
pub(super) struct Moderator {
    pub bot: Arc<Bot>,
    pub offering: Offering,
    pub confirmations: Confirmations,
    pub lost_quotes: LostQuotes,
}

impl Moderator {
    async fn against_member(&self, scope: &Scope, id: ShortId, deed: Deed) -> anyhow::Result<ToolOutput> {
        asking::check_rights(scope)?;
        let recent = self.recent(scope).await?;
        // Someone who has never written is known only from an @.
        let mentioned = recent.iter().flat_map(asking::people_in).find(|person| person.short() == id).cloned();
        let person = mentioned.or(self.bot.log.person_called(&scope.chat, id).await?);
        let person = person.with_context(|| format!("nobody here has the id {id}"))?;
        ensure!(!scope.chat.account.is(&person), "that is you");
        self.propose(scope, &recent, person, deed).await
    }

    async fn recent(&self, scope: &Scope) -> Result<Vec<Message>, StoreError> {
        self.bot.log.messages(MessageQuery::latest(&scope.chat, RECENT_LINES)).await
    }

    async fn propose(
        &self,
        scope: &Scope,
        recent: &[Message],
        person: UserId,
        deed: Deed,
    ) -> anyhow::Result<ToolOutput> {
        let target = Sender { name: name_of(&person, recent), id: person, ..Sender::default() };
        let lost_quotes = self.lost_quotes.of(&scope.chat, &target.id);
        let asking = asking::find(scope, recent, &lost_quotes, &target, &deed)?;
        let order = Order { chat: scope.chat.clone(), asker: asking.message.sender.clone(), target, deed };
        order.check_ranks(&self.bot).await?;
        if asking.is_plain {
            if matches!(order.deed, Deed::TakeBack(_)) {
                self.lost_quotes.add(asking.message, &order.target.id);
            }
            return done(order.carry_out(self.bot.clone()).await);
        }
        self.confirmations.ask(asking.message, order).await?;
        let result = "Not done yet. The asker has been asked to confirm; if they do, it happens without you.";
        Ok(ToolOutput { updates: vec![Update::End(Ending::Wait(None))], ..ToolOutput::new(result) })
    }
}

/// Their latest name as a speaker or in an @.
fn name_of(person: &UserId, recent: &[Message]) -> String {
    let spoken = recent.iter().filter(|line| line.sender.id == *person).map(|line| &line.sender.name);
    let mentioned = recent.iter().flat_map(|line| &line.segments).filter_map(|segment| match segment {
        Segment::At { user, name } if user == person => name.as_ref(),
        _ => None,
    });
    spoken.chain(mentioned).find(|name| !name.is_empty()).cloned().unwrap_or_default()
}

/// What may have happened is no error, or the model would repeat it.
fn done(result: Result<(), PlatformError>) -> anyhow::Result<ToolOutput> {
    match result {
        Ok(()) => Ok(ToolOutput::default()),
        Err(PlatformError::Unconfirmed(_)) => Ok(ToolOutput::new("The platform did not confirm it. Do not repeat it.")),
        Err(error) => Err(error.into()),
    }
}

/// Open to anyone, since `[permissions]` knows no group's admins. The tools check who asks themselves.
fn measure<Args: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    ToolSpec::new::<Args>(name, description).kind(ToolKind::Action).allowed(Rule::ANYONE)
}

pub(super) struct MuteMember(pub Arc<Moderator>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct MuteArgs {
    user_id: ShortId,
    /// 10 unless told; 0 unmutes
    #[schemars(with = "u32")]
    minutes: Scalar,
}

#[async_trait]
impl Tool for MuteMember {
    type Args = MuteArgs;

    fn spec(&self) -> ToolSpec {
        measure::<MuteArgs>("mute_member", "Mute (禁言) someone, only when an owner or admin asks.")
    }

    fn applies(&self, scope: &Scope) -> bool {
        self.0.offering.offers(scope, Measure::Mute)
    }

    async fn call(&self, scope: &Scope, args: MuteArgs) -> anyhow::Result<ToolOutput> {
        let minutes = args.minutes.up_to("minutes", LONGEST_MUTE_MINUTES.into())?.ceil() as u32;
        let deed = if minutes == 0 { Deed::Unmute } else { Deed::Mute(minutes) };
        self.0.against_member(scope, args.user_id, deed).await
    }
}

pub(super) struct RemoveMember(pub Arc<Moderator>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct RemoveArgs {
    user_id: ShortId,
}

#[async_trait]
impl Tool for RemoveMember {
    type Args = RemoveArgs;

    fn spec(&self) -> ToolSpec {
        let description = "Kick (踢) someone, only when an owner or admin asks. It has them confirm.";
        measure::<RemoveArgs>("remove_member", description)
    }

    fn applies(&self, scope: &Scope) -> bool {
        self.0.offering.offers(scope, Measure::Remove)
    }

    async fn call(&self, scope: &Scope, args: RemoveArgs) -> anyhow::Result<ToolOutput> {
        self.0.against_member(scope, args.user_id, Deed::Remove).await
    }
}

pub(super) struct TakeBackMessage(pub Arc<Moderator>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct TakeBackArgs {
    message_id: ShortId,
}

#[async_trait]
impl Tool for TakeBackMessage {
    type Args = TakeBackArgs;

    fn spec(&self) -> ToolSpec {
        measure::<TakeBackArgs>(
            "take_back_message",
            "Unsend (撤回) a member's message, only when an owner or admin asks.",
        )
    }

    fn applies(&self, scope: &Scope) -> bool {
        self.0.offering.offers(scope, Measure::TakeBack)
    }

    async fn call(&self, scope: &Scope, args: TakeBackArgs) -> anyhow::Result<ToolOutput> {
        asking::check_rights(scope)?;
        let chat = &scope.chat;
        let bot = &self.0.bot;
        let logged = bot.log.message_called(chat, args.message_id).await?.filter(|it| !it.segments.is_empty());
        let logged = logged.and_then(|message| Some((message.id?, message.sender.id)));
        // What was quoted may be older than the log.
        let quoted = asking::requests(scope).filter_map(Message::quote).find(|it| it.id.short() == args.message_id);
        let quoted = quoted.and_then(|quote| Some((quote.id.clone(), quote.original.as_ref()?.sender.id.clone())));
        let (id, author) = logged.or(quoted).with_context(|| format!("there is no message #{}", args.message_id))?;
        if chat.account.is(&author) {
            let platform = bot.accounts.platform(&chat.account).ok_or(PlatformError::NotConnected)?;
            return done(platform.delete(&chat.key, &id).await);
        }
        self.0.propose(scope, &self.0.recent(scope).await?, author, Deed::TakeBack(id)).await
    }
}
