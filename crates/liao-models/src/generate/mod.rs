//! The jobs of making pictures and speech. The services agree on less here than they do on talking.

mod dialect;
mod draw;
mod exchange;
mod gemini;
mod qwen;
mod speak;

pub(crate) use self::{
    draw::{Draw, drawers, only_edits},
    speak::Speak,
};
