//! What the machine provides: fetching, stored media and the sandbox.

mod blobs;
mod fetch;
mod media;
mod sandbox;

use std::sync::Arc;

pub use self::{blobs::*, fetch::*, media::*, sandbox::*};

/// The machine, as plugins may use it.
#[derive(Clone)]
pub struct Host {
    /// Fetches from the web.
    pub fetcher: Arc<dyn Fetcher>,
    /// Keeps pictures, voice and video.
    pub media: Arc<dyn Media>,
    /// The workspace and its shell.
    pub sandbox: Arc<dyn Sandbox>,
}
