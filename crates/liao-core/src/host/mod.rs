//! What the machine provides: fetching, stored media, reading files, drawing formulas and the sandbox.

mod blobs;
mod documents;
mod fetch;
mod figures;
mod media;
mod network;
mod sandbox;

use std::sync::Arc;

pub use self::{blobs::*, documents::*, fetch::*, figures::*, media::*, network::*, sandbox::*};

/// The machine, as plugins may use it.
#[derive(Clone)]
pub struct Host {
    /// Fetches from the web.
    pub fetcher: Arc<dyn Fetcher>,
    /// Keeps pictures, voice and video.
    pub media: Arc<dyn Media>,
    /// Turns files into text.
    pub documents: Arc<dyn Documents>,
    /// Draws formulas and tables.
    pub figures: Arc<dyn Figures>,
    /// The workspace and its shell.
    pub sandbox: Arc<dyn Sandbox>,
}
