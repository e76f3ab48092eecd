//! What a turn's request is made of: late messages, sections and tools.

use std::{fmt::Write, sync::Arc};

use liao_core::{Authority, Message, ModelRequest, Section, StoreError, ToolKind, ToolSpec, valid_history};

use super::{MOST_SELF_WAKES, Pipeline, is_own_doing};

impl Pipeline<'_> {
    pub(super) async fn start_turn(&mut self) -> Result<(), StoreError> {
        self.run.model = self.context.adapters.request.model(&self.run.task);
        if self.run.turns > 0 {
            self.admit_newcomers().await?;
        }
        self.show_unread();
        // The guard at `before_compact` counts sections and tools.
        if self.base_sections.is_none() {
            self.prepare_prompt();
        }
        Ok(())
    }

    /// Takes in the addressed messages that came during the run. Their senders' rights narrow the run's.
    async fn admit_newcomers(&mut self) -> Result<(), StoreError> {
        let mut unread = self.context.unread(&self.run.scope, self.state.cursor).await?;
        unread.messages.retain(|message| self.run.heard.iter().all(|heard| heard.seq != message.seq));
        if !unread.due().any(|message| message.addressed) {
            return Ok(());
        }
        let (scope, asked) = (&mut self.run.scope, unread.asked());
        let rights = asked.iter().map(|message| Message::authority(message));
        scope.authority = Authority::shared(rights.chain([scope.authority.clone()]));
        scope.triggers.extend(asked);
        self.run.heard.extend(unread.messages.iter().cloned());
        self.unshown.extend(unread.messages);
        self.looked_up.clear();
        Ok(())
    }

    pub(super) fn prepare_prompt(&mut self) {
        let (adapters, scope) = (self.context.adapters, &self.run.scope);
        self.base_sections.get_or_insert_with(|| adapters.prompt.system_prompt(scope));
        let mut tools = adapters.usable.tools(scope, &self.components);
        tools.retain(|tool| !self.hidden_tools.contains(&tool.spec.name) && self.offers(&tool.spec));
        if self.state.talk.self_wakes >= MOST_SELF_WAKES && scope.triggers.iter().all(|message| is_own_doing(message)) {
            tools.retain(|tool| tool.spec.kind == ToolKind::Action);
        }
        self.run.tools = tools;
        self.lay_out_sections();
    }

    fn offers(&self, tool: &ToolSpec) -> bool {
        let scope = &self.run.scope;
        if scope.permits(tool) {
            return true;
        }
        let unlisted = scope.settings.permissions.rule(&tool.name, tool.default_rule.as_ref()).is_none();
        if unlisted && self.context.runtime.unlisted_tools.lock().insert(tool.name.clone()) {
            let name = &tool.name;
            tracing::warn!(
                "the tool {name} is denied, as it has no permission. To allow it, add under [permissions]: {name} = {{ level = \"anyone\" }}"
            );
        }
        false
    }

    /// The adapter's sections with hooks' edits laid over them. Added ones follow by key, so their order is stable.
    pub(super) fn lay_out_sections(&mut self) {
        let mut sections = self.base_sections.clone().unwrap_or_default();
        for (key, edit) in &self.state.sections {
            if !self.components.has_plugin(&edit.plugin) {
                continue;
            }
            match (sections.iter().position(|section| section.key == *key), &edit.text) {
                (Some(place), Some(text)) => sections[place].text.clone_from(text),
                (Some(place), None) => drop(sections.remove(place)),
                (None, text) => sections.extend(text.iter().map(|text| Section::new(key, text))),
            }
        }
        self.run.sections = sections;
    }

    pub(super) fn derive_request(&self) -> ModelRequest {
        let (run, prompt) = (&self.run, &self.context.adapters.prompt);
        let options = &run.scope.options;
        let reminders = self.state.reminders.iter().map(|(name, reminder)| Section::new(name, &reminder.text));
        let never =
            (options.negative_behavior_reinforcement && run.fresh > 0).then(|| prompt.negative_reminder(&run.scope));
        let last_turn = (run.turns > 0 && run.turns + 1 == options.max_turns)
            .then(|| Section::new("last_turn", "You cannot look anything else up. Answer now with what you have."));
        let tail: Vec<_> = (run.run_sections.iter().cloned().chain(reminders))
            .chain(never.flatten().map(|text| Section::new("never", text)))
            .chain(last_turn)
            .collect();
        ModelRequest {
            task: run.task.clone(),
            chat: Some(run.scope.chat),
            system: render(&run.sections),
            tools: run.tools.iter().map(|tool| Arc::clone(&tool.spec)).collect(),
            history: valid_history(&prompt.history(run)),
            tail: render(&tail),
            stream: options.enable_llm_stream,
            must_call: self.plain_text.must_call && !run.tools.is_empty(),
        }
    }
}

fn render(sections: &[Section]) -> String {
    let bytes = |section: &Section| section.text.len() + 2 * section.key.len() + "<></>\n".len();
    let mut rendered = String::with_capacity(sections.iter().map(bytes).sum());
    for Section { key, text } in sections.iter().filter(|section| !section.text.is_empty()) {
        let gap = if rendered.is_empty() { "" } else { "\n" };
        // A section may quote a stranger, who must not be able to close it.
        let text = match text.contains("</") {
            true => &text.replace(&format!("</{key}"), &format!("< /{key}")),
            false => text,
        };
        // Writing to a string cannot fail.
        let _ = write!(rendered, "{gap}<{key}>{text}</{key}>");
    }
    rendered
}
