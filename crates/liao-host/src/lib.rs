//! What touches the machine: the guarded fetcher, the media store, the reader of files, the workspace and the sandbox.

mod blocking;
mod buffer;
mod client;
mod documents;
mod fetch;
mod figures;
mod heap;
mod jobs;
mod media;
mod network;
mod sandbox;
mod settings;
mod worker;

use std::{io, path::Path, sync::Arc};

use liao_core::host::{Blobs, Host};

use crate::{documents::Reader, fetch::GuardedFetcher, figures::Drawer, media::MediaStore, sandbox::Workspace};
pub use crate::{
    fetch::is_public,
    heap::{release_free_memory, release_large_blocks_at_once},
    media::DiskBlobs,
    network::PlatformNetwork,
    settings::{AllowedHost, FetchSettings, HostSettings, MediaSettings},
    worker::Worker,
};

/// The machine, for the bot whose home folder is `home`. Media lies in `blobs`, or else in the folder `media` there.
///
/// Nothing is opened, created or connected before it is first used.
pub fn host(settings: &HostSettings, home: &Path, blobs: Option<Arc<dyn Blobs>>) -> io::Result<Host> {
    let home = std::path::absolute(home)?;
    let fetcher = Arc::new(GuardedFetcher::new(&settings.fetch));
    let blobs = blobs.unwrap_or_else(|| Arc::new(DiskBlobs::new(home.join("media"))));
    let media = Arc::new(MediaStore::new(settings.media.clone(), fetcher.clone(), blobs));
    let documents = Arc::new(Reader::new(settings.worker.clone()));
    let figures = Arc::new(Drawer::new(settings.worker.clone()));
    Ok(Host { fetcher, media, documents, figures, sandbox: Arc::new(Workspace::new(&home, &settings.private_files)) })
}
