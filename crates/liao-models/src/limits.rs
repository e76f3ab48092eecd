//! A model's window and output limit, as far as its errors have shown them to be lower than the settings say.

use liao_core::model::ModelInfo;
use parking_lot::Mutex;

use crate::fault::{Fault, Kind};

/// What stands before the window's size in an overflow.
const BEFORE_WINDOW: &[&str] = &[
    "maximum context length is ",
    "maximum context length of ",
    "maximum model length of ",
    "context length is only ",
    "context length of only ",
    "model's context length (",
    "available context size (",
    "max_total_tokens=",
    "max_model_len=",
    "`max_new_tokens` must be <= ",
];
/// The names under which a request limits its output.
pub(crate) const OUTPUT_FIELDS: &[&str] = &["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// What stands before the highest value of those fields in a refusal.
const BEFORE_OUTPUT_LIMIT: &[&str] = &["at most ", "[1, ", "[1,", "or equal to `", "or equal to ", "<= ", " > "];
/// A lower number is no limit of a model's.
const LOWEST: u64 = 512;

#[derive(Default)]
pub(crate) struct Limits(Mutex<Stated>);

#[derive(Default, Clone, Copy)]
struct Stated {
    window: Option<u64>,
    output: Option<u64>,
}

impl Limits {
    /// The `context_window` and `max_tokens` that hold for a model of these settings.
    pub(crate) fn of(&self, model: &ModelInfo) -> (u64, u64) {
        let stated = *self.0.lock();
        let window = stated.window.filter(|window| *window < model.context_window);
        let ceilings = [window.map(|window| window / 4), stated.output];
        (window.unwrap_or(model.context_window), ceilings.into_iter().flatten().fold(model.max_tokens, Ord::min))
    }

    /// Notes a limit that `fault` states. Returns whether it blames the `max_tokens` that was `asked` for.
    pub(crate) fn learn(&self, fault: &Fault, asked: u64) -> bool {
        let stated = |phrases| fault.number_after(phrases).filter(|limit| *limit >= LOWEST);
        if fault.kind == Kind::Overflow {
            let Some(window) = stated(BEFORE_WINDOW) else { return false };
            self.0.lock().window = Some(window);
            let mentions = fault.message.split(|c: char| !c.is_ascii_digit()).filter(|word| word.parse() == Ok(asked));
            return mentions.count() > usize::from(window == asked);
        }
        let is_about_output = fault.kind != Kind::RateLimited && fault.says(OUTPUT_FIELDS);
        let Some(limit) = stated(BEFORE_OUTPUT_LIMIT).filter(|limit| is_about_output && *limit < asked) else {
            return false;
        };
        self.0.lock().output = Some(limit);
        true
    }
}
