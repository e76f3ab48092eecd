//! The tools with which a companion speaks, waits and ends a conversation.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use liao_core::{
    async_trait,
    bot::Accounts,
    ids::{ChatId, ShortId, UserId},
    message::{Outgoing, safe_name},
    permissions::Rule,
    pipeline::{Ending, Scope, Update},
    platform::PlatformError,
    plugin::{Configurable, Plugin, PluginContext},
    store::{Log, MessageQuery},
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::scalar::Scalar;

const LONGEST: Duration = Duration::from_secs(24 * 3600);
/// A name in `at` is looked for among the speakers of this many lines.
const RECENT_LINES: usize = 300;

/// `[plugins.actions]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionsSettings {}

/// `send_text`, `pass_and_wait` and `stop_conversation`. They are offered where plain text is not the answer.
pub struct Actions;

impl Configurable for Actions {
    const NAME: &str = "actions";
    const OFFERS: &[&str] = &["send_text", "pass_and_wait", "stop_conversation"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = ActionsSettings;

    fn new(_: ActionsSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Plugin for Actions {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        context.registrar.tool(SendText { log: context.bot.log.clone(), accounts: context.bot.accounts.clone() })?;
        context.registrar.tool(PassAndWait)?;
        Ok(context.registrar.tool(StopConversation)?)
    }
}

fn action<Args: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    ToolSpec::new::<Args>(name, description).kind(ToolKind::Action).only_updates().essential().allowed(Rule::ANYONE)
}

fn only_tools_speak(scope: &Scope) -> bool {
    !scope.options.policies().plain_text_answers
}

/// So many of `unit`, which `field` is named after.
fn duration(count: &Scalar, field: &str, unit: Duration) -> anyhow::Result<Duration> {
    Ok(unit.mul_f64(count.up_to(field, LONGEST.as_secs() / unit.as_secs())?))
}

struct SendText {
    log: Arc<dyn Log>,
    accounts: Arc<dyn Accounts>,
}

#[derive(Deserialize, JsonSchema)]
struct SendTextArgs {
    content: String,
    /// message id to quote
    #[schemars(with = "Option<String>")]
    reply_to: Option<Scalar>,
    /// id or name
    #[schemars(with = "Option<String>")]
    at: Option<Scalar>,
}

#[async_trait]
impl Tool for SendText {
    type Args = SendTextArgs;

    fn spec(&self) -> ToolSpec {
        action::<SendTextArgs>("send_text", "Whenever you speak: posts one message.")
    }

    fn applies(&self, scope: &Scope) -> bool {
        only_tools_speak(scope)
    }

    async fn call(&self, scope: &Scope, args: SendTextArgs) -> anyhow::Result<ToolOutput> {
        ensure!(!args.content.trim().is_empty(), "`content` is empty");
        // A quote that is hidden or not of this chat is left out: the words matter more, and asking again costs a turn.
        let quoted = match args.reply_to.and_then(|id| id.text().parse::<ShortId>().ok()) {
            Some(id) => self.log.message_called(&scope.chat, id).await?,
            None => None,
        };
        let quoted = quoted.filter(|message| message.is_visible()).and_then(|message| message.id);
        // Models fill optional fields with zeros and empty strings.
        let at = args.at.map(|at| at.text()).filter(|at| !matches!(at.as_str(), "" | "0"));
        let mentioned = match at.filter(|_| scope.chat.key.is_group()) {
            Some(at) => Some(self.member(&scope.chat, &at).await?),
            None => None,
        };
        Ok(ToolOutput::doing(Update::Say(Outgoing::text(args.content).replying_to(quoted).mentioning(mentioned))))
    }
}

impl SendText {
    async fn member(&self, chat: &ChatId, id_or_name: &str) -> anyhow::Result<UserId> {
        let wanted = id_or_name.trim_start_matches('@');
        // An id comes first, so that nobody can take another's by making it their name.
        if let Ok(id) = wanted.parse::<ShortId>()
            && let Some(person) = self.log.person_called(chat, id).await?
            && self.may_be_member(chat, &person).await?
        {
            return Ok(person);
        }
        let recent = self.log.messages(MessageQuery::latest(chat, RECENT_LINES)).await?;
        let speakers = recent.iter().filter(|message| message.is_from_person()).map(|message| &message.sender);
        let mut named = speakers.filter(|sender| safe_name(&sender.name).eq_ignore_ascii_case(&safe_name(wanted)));
        let Some(first) = named.next() else {
            bail!("nobody called `{}` has spoken lately; use their id", safe_name(wanted))
        };
        ensure!(named.all(|other| other.id == first.id), "several people have that name; use an id");
        Ok(first.id.clone())
    }

    /// False only of someone who has never written here, and whom the platform denies.
    async fn may_be_member(&self, chat: &ChatId, person: &UserId) -> anyhow::Result<bool> {
        if self.log.speaker_called(chat, person.short()).await?.is_some() {
            return Ok(true);
        }
        let Some((platform, group)) = self.accounts.platform(&chat.account).zip(chat.key.group()) else {
            return Ok(true);
        };
        Ok(!matches!(platform.member(group, person).await, Err(PlatformError::Refused(_))))
    }
}

struct PassAndWait;

#[derive(Deserialize, JsonSchema)]
struct PassAndWaitArgs {
    #[schemars(with = "Option<f64>")]
    seconds: Option<Scalar>,
}

#[async_trait]
impl Tool for PassAndWait {
    type Args = PassAndWaitArgs;

    fn spec(&self) -> ToolSpec {
        action::<PassAndWaitArgs>(
            "pass_and_wait",
            "When done or with nothing to say: wait for a message, or at most `seconds`.",
        )
        .repeatable()
    }

    fn applies(&self, scope: &Scope) -> bool {
        only_tools_speak(scope)
    }

    async fn call(&self, _: &Scope, args: PassAndWaitArgs) -> anyhow::Result<ToolOutput> {
        let wait = args.seconds.map(|seconds| duration(&seconds, "seconds", Duration::from_secs(1))).transpose()?;
        // Models fill optional numbers with 0, and do not mean "at once" by it.
        Ok(ToolOutput::doing(Update::End(Ending::Wait(wait.filter(|wait| !wait.is_zero())))))
    }
}

struct StopConversation;

#[derive(Deserialize, JsonSchema)]
struct StopConversationArgs {
    #[schemars(with = "Option<f64>")]
    minutes: Option<Scalar>,
}

#[async_trait]
impl Tool for StopConversation {
    type Args = StopConversationArgs;

    fn spec(&self) -> ToolSpec {
        action::<StopConversationArgs>(
            "stop_conversation",
            "When the talk is over or you are unwanted: rest for `minutes`.",
        )
        .repeatable()
    }

    fn applies(&self, scope: &Scope) -> bool {
        only_tools_speak(scope)
    }

    async fn call(&self, _: &Scope, args: StopConversationArgs) -> anyhow::Result<ToolOutput> {
        let rest = args.minutes.map(|minutes| duration(&minutes, "minutes", Duration::from_secs(60))).transpose()?;
        Ok(ToolOutput::doing(Update::End(Ending::Stop(rest.unwrap_or(Ending::DEFAULT_REST)))))
    }
}
