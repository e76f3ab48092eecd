//! Changes to a request that its failures have led to. They are remembered only once they have worked.

use std::{slice, sync::Arc};

use liao_core::{
    host::{MediaKind, MediaRef},
    model::{ModelRequest, Task},
    tool::ToolSpec,
};

use crate::{
    diagnosis::Refused,
    fault::{Fault, Kind},
    limits::OUTPUT_FIELDS,
    provider::Model,
    quirks::{Quirk, Quirks},
    tools::accused,
};

/// What an attempt sent.
#[derive(Default)]
pub(crate) struct Sent<'a> {
    pub(crate) quirks: Quirks,
    pub(crate) max_tokens: u64,
    pub(crate) tools: Vec<Arc<ToolSpec>>,
    /// The media that may be to blame.
    pub(crate) suspect_media: Vec<&'a MediaRef>,
}

#[derive(Default)]
pub(crate) struct Changes<'a> {
    /// What errors asked for.
    told: Quirks,
    accused_tools: Vec<Arc<ToolSpec>>,
    /// What was left out because no error named a cause.
    guessed: Quirks,
    suspect_tools: Vec<Arc<ToolSpec>>,
    pub(crate) withheld_media: Vec<&'a MediaRef>,
    text_only: bool,
    /// The guess that the latest refusal led to. A success proves no other.
    latest_guess: Option<Guess>,
}

#[derive(Clone, Copy)]
enum Guess {
    Quirk(Quirk),
    Tools,
}

impl<'a> Changes<'a> {
    pub(crate) fn quirks(&self) -> Quirks {
        self.told.union(self.guessed)
    }

    pub(crate) fn withheld_tools(&self) -> Vec<Arc<ToolSpec>> {
        [&self.accused_tools[..], &self.suspect_tools].concat()
    }

    /// Makes a change that may avoid `fault`, if there is one that has not been tried.
    pub(crate) fn adapt(&mut self, fault: &Fault, sent: &Sent<'a>, request: &ModelRequest, model: &Model) -> bool {
        let refused = Refused { request, model, used: sent.quirks };
        // A retry after a passing fault still tests the latest guess.
        let earlier_guess = self.latest_guess.take();
        let changed = lowers_output_limit(fault, sent, model)
            || self.follow(fault, sent, &refused)
            || self.do_without_a_field(fault, &refused)
            || self.do_without_media(fault, sent, request)
            || self.do_without_tools(fault, sent, model);
        if !changed {
            self.latest_guess = earlier_guess;
        }
        changed
    }

    /// Tells `model` what a success has proved.
    pub(crate) fn remember(&self, model: &Model) {
        let name = &model.info.name;
        model.quirks.lock().learn(self.told);
        match self.latest_guess {
            Some(Guess::Quirk(quirk)) => model.quirks.lock().learn(self.told.with(quirk)),
            Some(Guess::Tools) => model.tools.blame(&self.suspect_tools, name),
            None => {}
        }
        self.accused_tools.iter().for_each(|tool| model.tools.blame(slice::from_ref(tool), name));
        model.media.record(&self.withheld_media, false);
        if self.text_only {
            tracing::warn!(model = name, "the model takes no images; remove \"image\" from its `inputs`");
            model.media.set_text_only();
        }
    }

    /// Does what the error asks for.
    fn follow(&mut self, fault: &Fault, sent: &Sent, refused: &Refused) -> bool {
        // Relays pass a provider's 400 on as their own 500.
        if fault.is_refusal() || fault.status == Some(500) {
            let binding_failed = self.told.has(Quirk::BoundThinking) && sent.quirks.echoes() && fault.is_refusal();
            if let Some(quirk) = binding_failed.then_some(Quirk::NoEcho).or_else(|| refused.explain(fault)) {
                self.told = self.told.with(quirk);
                return true;
            }
        }
        let Some(tool) = accused(fault, &sent.tools) else { return false };
        self.accused_tools.push(tool.clone());
        true
    }

    fn do_without_a_field(&mut self, fault: &Fault, refused: &Refused) -> bool {
        let Some(quirk) = refused.guess(fault) else { return false };
        self.guessed = self.guessed.with(quirk);
        self.latest_guess = fault.is_refusal().then_some(Guess::Quirk(quirk));
        true
    }

    fn do_without_media(&mut self, fault: &Fault, sent: &Sent<'a>, request: &ModelRequest) -> bool {
        let suspects = &sent.suspect_media;
        // A description of a picture that the model never saw would be kept as the truth.
        let dispensable = request.task != Task::Vision && !suspects.is_empty();
        if !dispensable || !fault.is_refusal() && fault.status != Some(413) {
            return false;
        }
        self.text_only |= fault.says_text_only() && suspects.iter().all(|media| media.kind == MediaKind::Image);
        self.withheld_media.extend(suspects);
        true
    }

    fn do_without_tools(&mut self, fault: &Fault, sent: &Sent, model: &Model) -> bool {
        let is_about_tools = fault.kind == Kind::Passing && fault.says(&["schema", "function_declarations"]);
        let suspects = model.tools.suspects(&sent.tools);
        if suspects.is_empty() || !fault.is_refusal() && !is_about_tools {
            return false;
        }
        self.suspect_tools.extend(suspects);
        self.latest_guess = Some(Guess::Tools);
        // Leaving the media out did not help, so it gets another chance.
        self.withheld_media.clear();
        self.text_only = false;
        true
    }
}

/// Whether the error blames `max_tokens` and states a limit that lowers it.
fn lowers_output_limit(fault: &Fault, sent: &Sent, model: &Model) -> bool {
    model.limits.learn(fault, sent.max_tokens)
        && model.current_info().max_tokens < sent.max_tokens
        && !OUTPUT_FIELDS.iter().any(|field| model.settings.extra_body.contains_key(*field))
}
