//! Applies the updates of hooks and tools.

use std::sync::Arc;

use liao_core::{
    erasure::Sources,
    ids::UserId,
    message::{Message, Origin, Segment},
    model::{Entry, Part},
    pipeline::{Effects, Ending, Flow, Update},
    session::SectionEdit,
    store::Write,
};

use super::{manner::Manner, parts::Pipeline, transcript::WorkingTranscript};

impl Pipeline<'_> {
    /// Applies an update from `plugin`, or says why not.
    pub(super) fn apply(&mut self, update: Update, plugin: &str) -> Result<(), String> {
        let transcript = &mut self.transcript;
        let edit = |text| SectionEdit { plugin: plugin.to_owned(), text };
        match update {
            Update::Append(entry) => transcript.push_for_hook(entry),
            Update::ReplaceFresh(entries) => transcript.replace_fresh(entries),
            Update::ReplaceView(entries) => replace_view(transcript, entries),
            Update::SetSection(section) => {
                return self.prompt.edit_section(transcript, section.key, edit(Some(section.text)));
            }
            Update::SetRunSection(section) => {
                let sections = &mut transcript.run.run_sections;
                match sections.iter_mut().find(|old| old.key == section.key) {
                    Some(old) => *old = section,
                    None => sections.push(section),
                }
            }
            Update::BringAlong(section, sources) => {
                transcript.cite(sources);
                self.recovery.brought_along.push(section.key.clone());
                return self.apply(Update::SetRunSection(section), plugin);
            }
            Update::DeleteSection(key) => {
                let sections = &mut transcript.run.run_sections;
                match sections.iter().position(|section| section.key == key) {
                    Some(place) => drop(sections.remove(place)),
                    None => return self.prompt.edit_section(transcript, key, edit(None)),
                }
            }
            Update::HideTool(name) => self.prompt.hide_tool(transcript, name),
            Update::UseTask(task) => {
                transcript.run.model = transcript.context.adapters.request.model(&task);
                transcript.run.task = task;
            }
            Update::SetReply(reply) => transcript.accept_reply(reply),
            Update::SetAnswer(answer) => transcript.run.answer = answer,
            Update::Say(message) => {
                let manner = Manner::of_answers(transcript);
                return self.speech.say(transcript, message, manner);
            }
            Update::SayAloud(message) => return self.speech.say(transcript, message, Manner::Spoken),
            // A stop wins over a wait.
            Update::End(Ending::Wait(_)) if matches!(transcript.progress.ending, Some(Ending::Stop(_))) => {}
            Update::End(ending) => transcript.progress.ending = Some(ending),
            Update::Cite(sources) => transcript.cite(sources),
            Update::LogSummary { speakers, sources, text } => log_summary(transcript, speakers, sources, text),
            Update::Attach(value) => transcript.run.values.push(value),
        }
        Ok(())
    }
}

fn replace_view(transcript: &mut WorkingTranscript, mut entries: Vec<Arc<Entry>>) {
    // A plugin that does not say what its summary was made from has had the whole view to make it from.
    let names_none = |part: &Part| matches!(part, Part::Summary { sources, .. } if *sources == Sources::unknown());
    for entry in entries.iter_mut().filter(|entry| entry.parts().iter().any(names_none)) {
        let Entry::User(parts) = Arc::make_mut(entry) else { continue };
        for part in parts.iter_mut().filter(|part| names_none(part)) {
            if let Part::Summary { sources, .. } = part {
                *sources = transcript.sources().into_origin();
            }
        }
    }
    transcript.replace_settled(entries);
    transcript.run.overflowed = false;
}

/// Makes a summary a message of the log, where it can be searched.
fn log_summary(transcript: &mut WorkingTranscript, speakers: Vec<UserId>, mut sources: Sources, text: String) {
    if sources.is_empty() {
        // By now the view may have been replaced, so the one that is stored counts too.
        sources = transcript.sources().and(&Sources::of_view(&transcript.saved().view)).into_origin();
    }
    let context = transcript.context;
    let origin = Origin::Summary { speakers };
    let message = context.services.own_message(context.chat, "summary", origin, vec![Segment::text(text)]);
    let message = Message { sources: sources.until(message.seq), ..message };
    transcript.writes.push(Write::Log { message: Arc::new(message), chat_title: None });
}

/// What a hook did, for the trace. It holds no message text.
pub fn describe(effects: &Effects) -> Vec<String> {
    let updates = effects.updates.iter().map(|update| match update {
        Update::Cite(_) => "cited its sources".into(),
        Update::Append(_) => "appended an entry".into(),
        Update::ReplaceFresh(_) => "revised the new entries".into(),
        Update::ReplaceView(entries) => format!("replaced the view by {} entries", entries.len()),
        Update::SetSection(section) | Update::SetRunSection(section) | Update::BringAlong(section, _) => {
            format!("set the section {}", section.key)
        }
        Update::DeleteSection(key) => format!("deleted the section {key}"),
        Update::HideTool(name) => format!("hid the tool {name}"),
        Update::UseTask(task) => format!("chose the task {task}"),
        Update::SetReply(_) => "supplied the reply".into(),
        Update::SetAnswer(_) => "changed the answer".into(),
        Update::Say(_) | Update::SayAloud(_) => "sent a message".into(),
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
