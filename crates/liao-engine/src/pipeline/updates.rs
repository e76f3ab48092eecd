//! Applies the updates of hooks and tools.

use liao_core::{Effects, Ending, Flow, SectionEdit, Sources, Update, Write};

use super::Pipeline;

const MOST_SECTIONS: usize = 64;

impl Pipeline<'_> {
    /// Applies an update from `plugin`, or says why not.
    pub(super) fn apply(&mut self, update: Update, plugin: &str) -> Result<(), String> {
        match update {
            Update::Append(entry) => self.append_for_hook(entry),
            Update::ReplaceFresh(entries) => self.replace_fresh(entries),
            Update::ReplaceView(entries) => self.replace_view(entries),
            Update::SetSection(section) => return self.edit_section(section.key, Some(section.text), plugin),
            Update::SetRunSection(section) => match self.run.run_sections.iter_mut().find(|old| old.key == section.key)
            {
                Some(old) => *old = section,
                None => self.run.run_sections.push(section),
            },
            Update::DeleteSection(key) => {
                let before = self.run.run_sections.len();
                self.run.run_sections.retain(|section| section.key != key);
                if self.run.run_sections.len() == before {
                    return self.edit_section(key, None, plugin);
                }
            }
            Update::HideTool(name) => {
                self.run.tools.retain(|tool| tool.spec.name != name);
                self.hidden_tools.insert(name);
            }
            Update::UseTask(task) => {
                self.run.model = self.context.adapters.request.model(&task);
                self.run.task = task;
            }
            Update::SetReply(reply) => self.accept_reply(reply),
            Update::SetAnswer(answer) => self.run.answer = answer,
            Update::Say(message) => return self.say(message),
            Update::End(ending) => self.ask_to_end(ending),
            Update::Cite(sources) => self.cite(sources),
            Update::LogSummary { speakers, sources, text } => {
                // By now the view may have been replaced, so the one that is stored counts too.
                let whole_view = || self.sources().and(&Sources::of_view(&self.memory.view)).into_origin();
                let sources = if sources.is_empty() { whole_view() } else { sources };
                let sources = sources.until(self.context.runtime.next_seq());
                let message = self.context.runtime.summary_message(self.run.scope.chat, speakers, sources, text);
                self.writes.push(Write::Log { message, chat_title: None });
            }
            Update::Attach(value) => self.run.values.push(value),
        }
        Ok(())
    }

    fn edit_section(&mut self, key: String, text: Option<String>, plugin: &str) -> Result<(), String> {
        let edits = &mut self.state.sections;
        if edits.len() >= MOST_SECTIONS && !edits.contains_key(&key) {
            // Deletions are the cheapest to forget: most were of sections that hooks had added.
            edits.retain(|_, edit| edit.text.is_some());
        }
        if edits.len() >= MOST_SECTIONS && !edits.contains_key(&key) {
            return Err(format!("a chat has at most {MOST_SECTIONS} sections"));
        }
        edits.insert(key, SectionEdit { plugin: plugin.to_owned(), text });
        self.lay_out_sections();
        Ok(())
    }

    /// A stop wins over a wait.
    pub(super) fn ask_to_end(&mut self, ending: Ending) {
        if !matches!((self.progress.ending, ending), (Some(Ending::Stop(_)), Ending::Wait(_))) {
            self.progress.ending = Some(ending);
        }
    }
}

/// What a hook did, for the trace. It holds no message text.
pub fn describe(effects: &Effects) -> Vec<String> {
    let updates = effects.updates.iter().map(|update| match update {
        Update::Cite(_) => "cited its sources".into(),
        Update::Append(_) => "appended an entry".into(),
        Update::ReplaceFresh(_) => "revised the new entries".into(),
        Update::ReplaceView(entries) => format!("replaced the view by {} entries", entries.len()),
        Update::SetSection(section) | Update::SetRunSection(section) => format!("set the section {}", section.key),
        Update::DeleteSection(key) => format!("deleted the section {key}"),
        Update::HideTool(name) => format!("hid the tool {name}"),
        Update::UseTask(task) => format!("chose the task {task}"),
        Update::SetReply(_) => "supplied the reply".into(),
        Update::SetAnswer(_) => "changed the answer".into(),
        Update::Say(_) => "sent a message".into(),
        Update::End(_) => "asked to end the run".into(),
        Update::LogSummary { .. } => "logged a summary".into(),
        Update::Attach(_) => "attached a value".into(),
    });
    let flow = match &effects.flow {
        Flow::Next => None,
        Flow::Continue => Some("skipped the remaining hooks".into()),
        Flow::Goto(event) => Some(format!("jumped to {event}")),
        Flow::Abort(_) => Some("aborted the run".into()),
    };
    updates.chain(flow).collect()
}
