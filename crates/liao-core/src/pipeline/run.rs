//! A run as hooks, tools and adapters see it. None of it is stored as such; [`ChatState`](crate::session::ChatState) is.

use std::{any::Any, sync::Arc};

use crate::{
    ids::{ChatId, Seq},
    message::Message,
    model::{Entry, ModelInfo, Payer, Reply, Task, estimate_tokens},
    permissions::Authority,
    pipeline::Section,
    settings::{ChatSettings, Names, Settings},
    tool::{AnyTool, ToolSpec},
};

/// Where a run takes place, and for whom.
#[derive(Debug, Clone)]
pub struct Scope {
    /// The chat.
    pub chat: ChatId,
    /// What people call its platform; empty if there is no name to tell.
    pub platform: &'static str,
    /// The group's name, if its platform has told it. Members choose it, so it is untrusted text.
    pub group_name: Option<Arc<str>>,
    /// The log position at which the conversation was last reset. What came before should not return by itself.
    pub reset_at: Option<Seq>,
    /// The bot's settings.
    pub settings: Arc<Settings>,
    /// The chat's settings, or the options that the session was created with.
    pub options: Arc<ChatSettings>,
    /// The run's rights.
    pub authority: Authority,
    /// The messages and wake-ups that caused the run, oldest first.
    pub triggers: Vec<Arc<Message>>,
    /// The name of the sub-agent that is running, if it is not the chat's own conversation.
    pub agent: Option<String>,
}

impl Scope {
    /// What the bot is called here.
    pub fn names(&self) -> Names<'_> {
        self.options.names(&self.settings.bot)
    }

    /// Whether only admins are behind the run.
    pub fn is_admin(&self) -> bool {
        self.authority.is_admin(&self.settings)
    }

    /// Whether the run may reach beyond its own chat, which takes an admin in private.
    pub fn is_admin_in_private(&self) -> bool {
        self.is_admin() && !self.chat.key.is_group()
    }

    /// Whether the run's authority passes the permission of `tool`.
    pub fn permits(&self, tool: &ToolSpec) -> bool {
        let rule = self.settings.tool_rule(&self.chat.key, tool);
        rule.is_some_and(|rule| rule.allows(&self.authority, &self.chat.key, &self.settings.bot.admins))
    }

    /// Whom the run's model calls are booked to: the last person who addressed the bot.
    pub fn payer(&self) -> Payer {
        let asked = self.triggers.iter().rev().find(|message| message.addressed);
        let person = asked.and_then(|message| message.authority().sole().cloned());
        Payer { chat: self.chat.clone(), person }
    }
}

/// One pass through the pipeline. Hooks read it, and change it by returning [`Update`](crate::pipeline::Update)s.
#[derive(Debug)]
pub struct Run {
    /// Its id.
    pub id: Seq,
    /// Where it takes place, and for whom.
    pub scope: Scope,
    /// The messages that it has been shown: the triggers and the overheard lines that came along.
    pub heard: Vec<Arc<Message>>,
    /// How many model replies it has had.
    pub turns: u32,
    /// The part of the transcript that requests are derived from.
    pub view: Vec<Arc<Entry>>,
    /// How many entries at the end of the view no model has replied to yet. A failed run discards them.
    pub fresh: usize,
    /// The position before which the view may lack lines that were said since the last reset. None if it lacks none.
    pub left_out_before: Option<Seq>,
    /// The system prompt, as the prompt adapter gave it and hooks changed it.
    pub sections: Vec<Section>,
    /// Sections for this run only, which follow the history.
    pub run_sections: Vec<Section>,
    /// The task whose models answer.
    pub task: Task,
    /// The model that will be asked first.
    pub model: Option<Arc<ModelInfo>>,
    /// The tools on offer.
    pub tools: Vec<AnyTool>,
    /// The names of the tools that have succeeded in this run, in order.
    pub tools_run: Vec<String>,
    /// This turn's reply, from `request` until its calls are made or the next turn starts.
    pub reply: Option<Reply>,
    /// The plain text that `agent_end` hands over.
    pub answer: Option<String>,
    /// Whether a provider has refused the view as too long, and it has not been replaced since.
    pub overflowed: bool,
    /// Reported input tokens divided by estimated ones, in this chat's last request.
    pub token_ratio: f64,
    /// Values that hooks attached, such as clients. They end with the run.
    pub values: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Run {
    /// The entries before the fresh ones.
    pub fn settled_entries(&self) -> &[Arc<Entry>] {
        &self.view[..self.view.len() - self.fresh]
    }

    /// The entries that no model has replied to yet.
    pub fn fresh_entries(&self) -> &[Arc<Entry>] {
        &self.view[self.view.len() - self.fresh..]
    }

    /// The value of this type that a hook attached last.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.values.iter().rev().find_map(|value| value.downcast_ref())
    }

    /// The tokens of sections and tools, with each text measured by `count`.
    pub fn overhead_tokens(&self, count: impl Fn(&str) -> u64) -> u64 {
        let sections = self.sections.iter().chain(&self.run_sections);
        sections.map(|section| count(&section.key) * 2 + count(&section.text) + 4).sum::<u64>()
            + self.tools.iter().map(|tool| tool.spec.tokens(&count)).sum::<u64>()
    }

    /// About how many input tokens the next request has, corrected by reported usage.
    pub fn estimated_tokens(&self) -> u64 {
        let view: u64 = self.view.iter().map(|entry| entry.tokens(estimate_tokens)).sum();
        ((view + self.overhead_tokens(estimate_tokens)) as f64 * self.token_ratio) as u64
    }
}
