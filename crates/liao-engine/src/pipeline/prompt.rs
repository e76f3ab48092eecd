//! What a turn's request is made of: sections, tools and the history.

use std::{collections::HashSet, fmt::Write, sync::Arc};

use liao_core::{
    model::{ModelRequest, valid_history},
    pipeline::Section,
    plugin::Components,
    session::SectionEdit,
    tool::{AnyTool, ToolKind, ToolSpec},
};

use super::{
    tool_search,
    transcript::WorkingTranscript,
    triggers::{self, MOST_SELF_WAKES},
};

const MOST_SECTIONS: usize = 64;

pub struct Prompt {
    components: Arc<Components>,
    /// The prompt adapter's sections, before hooks' edits. None until the prompt is first prepared.
    base_sections: Option<Vec<Section>>,
    hidden_tools: HashSet<String>,
    /// The tools that the run may call, and for which its request lists a search.
    pub folded_tools: Vec<AnyTool>,
}

impl Prompt {
    pub fn new(components: Arc<Components>) -> Self {
        Self { components, base_sections: None, hidden_tools: HashSet::new(), folded_tools: Vec::new() }
    }

    pub fn prepare_once(&mut self, transcript: &mut WorkingTranscript) {
        if self.base_sections.is_none() {
            self.prepare(transcript);
        }
    }

    /// Settles the run's sections and tools.
    pub fn prepare(&mut self, transcript: &mut WorkingTranscript) {
        let adapters = transcript.context.adapters;
        let scope = &transcript.run.scope;
        self.base_sections.get_or_insert_with(|| adapters.prompt.system_prompt(scope));
        let mut tools = adapters.usable.tools(scope, &self.components);
        tools.retain(|tool| !self.hidden_tools.contains(&tool.spec.name) && is_offered(transcript, &tool.spec));
        if transcript.state.talk.self_wakes >= MOST_SELF_WAKES && triggers::woke_itself(scope) {
            tools.retain(|tool| tool.spec.kind == ToolKind::Action);
        }
        self.folded_tools = tool_search::fold(&mut tools, &transcript.run);
        tools.retain(|tool| !self.hidden_tools.contains(&tool.spec.name));
        transcript.run.tools = tools;
        for section in adapters.prompt.run_sections(&transcript.run) {
            transcript.run.run_sections.retain(|earlier| earlier.key != section.key);
            transcript.run.run_sections.push(section);
        }
        self.lay_out_sections(transcript);
    }

    pub fn hide_tool(&mut self, transcript: &mut WorkingTranscript, name: String) {
        transcript.run.tools.retain(|tool| tool.spec.name != name);
        self.folded_tools.retain(|tool| tool.spec.name != name);
        self.hidden_tools.insert(name);
    }

    /// Sets or deletes a lasting section, or says why not.
    pub fn edit_section(
        &self,
        transcript: &mut WorkingTranscript,
        key: String,
        edit: SectionEdit,
    ) -> Result<(), String> {
        let edits = &mut transcript.state.sections;
        if edits.len() >= MOST_SECTIONS && !edits.contains_key(&key) {
            // Deletions are the cheapest to forget: most were of sections that hooks had added.
            edits.retain(|_, edit| edit.text.is_some());
        }
        if edits.len() >= MOST_SECTIONS && !edits.contains_key(&key) {
            return Err(format!("a chat has at most {MOST_SECTIONS} sections"));
        }
        edits.insert(key, edit);
        self.lay_out_sections(transcript);
        Ok(())
    }

    /// The adapter's sections with hooks' edits laid over them. Added ones follow by key, so their order is stable.
    fn lay_out_sections(&self, transcript: &mut WorkingTranscript) {
        let mut sections = self.base_sections.clone().unwrap_or_default();
        for (key, edit) in &transcript.state.sections {
            if !self.components.has_plugin(&edit.plugin) {
                continue;
            }
            match (sections.iter().position(|section| section.key == *key), &edit.text) {
                (Some(place), Some(text)) => sections[place].text.clone_from(text),
                (Some(place), None) => drop(sections.remove(place)),
                (None, text) => sections.extend(text.iter().map(|text| Section::new(key, text))),
            }
        }
        transcript.run.sections = sections;
    }
}

fn is_offered(transcript: &WorkingTranscript, tool: &ToolSpec) -> bool {
    let scope = &transcript.run.scope;
    if scope.permits(tool) {
        return true;
    }
    let unlisted = scope.settings.tool_rule(&scope.chat.key, tool).is_none();
    if unlisted && transcript.context.unlisted_tools.lock().insert(tool.name.clone()) {
        let name = &tool.name;
        tracing::warn!(
            "the tool {name} is denied, as it has no permission. To allow it, add under [permissions]: {name} = {{ level = \"anyone\" }}"
        );
    }
    false
}

pub fn derive_request(transcript: &WorkingTranscript, must_call: bool) -> ModelRequest {
    let run = &transcript.run;
    let prompt = &transcript.context.adapters.prompt;
    let options = &run.scope.options;
    let mut tail = run.run_sections.clone();
    tail.extend(transcript.state.pinned_texts.iter().map(|(name, pinned)| Section::new(name, &pinned.text)));
    if options.negative_behavior_reinforcement && run.fresh > 0 {
        tail.extend(prompt.never_list(&run.scope).map(|text| Section::new("prohibitions", text)));
    }
    if run.turns > 0 && run.turns + 1 == options.max_turns {
        tail.push(Section::new("last_turn", "You cannot look anything else up. Answer now with what you have."));
    }
    let history = prompt.history(run);
    let history = transcript.in_order(&history).unwrap_or(history);
    ModelRequest {
        task: run.task.clone(),
        chat: Some(run.scope.chat.clone()),
        system: render(&run.sections),
        tools: run.tools.iter().map(|tool| Arc::clone(&tool.spec)).collect(),
        history: valid_history(&history),
        tail: render(&tail),
        stream: options.enable_llm_stream,
        must_call: must_call && !run.tools.is_empty(),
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
