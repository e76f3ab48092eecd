//! The folders of plugins: what they hold, and when that changes.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::manifest::Manifest;

/// How many files and folders of a plugin are watched, those nearest its top first.
const MAX_WATCHED: usize = 2000;
const IGNORED_NAMES: [&str; 4] = ["__pycache__", "node_modules", "target", "venv"];
const IGNORED_ENDINGS: [&str; 4] = ["~", ".log", ".pyc", ".tmp"];
/// An editor or a copy takes several steps, so a change counts once the folder has been quiet for this long.
const QUIET: Duration = Duration::from_millis(100);
const QUIET_AT_LATEST: Duration = Duration::from_millis(700);
/// How often the folders are read where the system does not report changes.
const POLL: Duration = Duration::from_millis(700);

/// The size and the time of last change of each file.
pub type Stamps = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

/// All that one version of a plugin is made from.
#[derive(PartialEq)]
pub struct Source {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub stamps: Stamps,
    /// Its table, less `enable` and with the defaults of its manifest.
    pub settings: JsonObject,
}

/// A folder that has a manifest.
pub struct Found {
    pub folder: PathBuf,
    pub manifest: anyhow::Result<Manifest>,
    pub stamps: Stamps,
}

/// Reads the folder of plugins, and watches what it has read. It watches folder by folder, because a recursive watch
/// would take in `node_modules` and exhaust the system's limit.
pub struct Scanner {
    root: PathBuf,
    changed: Arc<Notify>,
    /// Made when there first is a folder to watch.
    watcher: Mutex<Option<RecommendedWatcher>>,
    is_watching_all: AtomicBool,
    had_root: AtomicBool,
}

impl Scanner {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            changed: Arc::default(),
            watcher: Mutex::default(),
            is_watching_all: false.into(),
            had_root: false.into(),
        }
    }

    /// The plugins, in the order of their folders' names.
    pub fn scan(&self) -> io::Result<Vec<Found>> {
        self.is_watching_all.store(true, Relaxed);
        self.watch(&self.root);
        let folders = subfolders(&self.root)?;
        let mut found = Vec::new();
        self.had_root.store(!folders.is_empty() || self.root.exists(), Relaxed);
        for folder in folders {
            // One without a manifest may get one.
            self.watch(&folder);
            if has_manifest(&folder) {
                found.push(Found { stamps: self.stamps(&folder), manifest: Manifest::read(&folder), folder });
            }
        }
        Ok(found)
    }

    /// Waits until there may be a change. A caller that gives up waiting should scan all the same.
    pub async fn changed(&self) {
        if !self.is_watching_all.load(Relaxed) {
            sleep(POLL).await;
            // Most bots have no such folder, and need no scan until there is one.
            while !self.had_root.load(Relaxed) && !self.root.exists() {
                sleep(POLL).await;
            }
            return;
        }
        self.changed.notified().await;
        let quiet = async { while timeout(QUIET, self.changed.notified()).await.is_ok() {} };
        let _ = timeout(QUIET_AT_LATEST, quiet).await;
    }

    fn stamps(&self, folder: &Path) -> Stamps {
        let mut stamps = Stamps::new();
        let mut folders = VecDeque::from([folder.to_owned()]);
        let mut room = MAX_WATCHED;
        while let Some(folder) = folders.pop_front().filter(|_| room > 0) {
            self.watch(&folder);
            for (path, metadata) in entries(&folder).unwrap_or_default().into_iter().take(room) {
                room -= 1;
                if metadata.is_dir() {
                    folders.push_back(path);
                } else {
                    stamps.insert(path, (metadata.len(), metadata.modified().ok()));
                }
            }
        }
        stamps
    }

    /// Call this before reading `folder`, so that no change falls in between.
    fn watch(&self, folder: &Path) {
        let mut watcher = self.watcher.lock();
        if watcher.is_none() && folder.is_dir() {
            let changed = self.changed.clone();
            let on_event = move |event: notify::Result<Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    changed.notify_one();
                }
            };
            *watcher = notify::recommended_watcher(on_event).ok();
        }
        let watched = watcher.as_mut().map(|watcher| watcher.watch(folder, RecursiveMode::NonRecursive));
        self.is_watching_all.fetch_and(matches!(watched, Some(Ok(()))), Relaxed);
    }
}

/// Whether `folder` is a plugin's. One whose manifest is out of reach still is.
pub fn has_manifest(folder: &Path) -> bool {
    !folder.join(Manifest::FILE).symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// The name under which a folder's problems are reported. No plugin can have it.
pub fn label(folder: &Path) -> String {
    format!("plugins/{}", folder.file_name().unwrap_or_default().display())
}

/// The folders in `root`, by name. A missing one has none.
pub fn subfolders(root: &Path) -> io::Result<Vec<PathBuf>> {
    match entries(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => Ok(entries?.into_iter().filter(|(_, metadata)| metadata.is_dir()).map(|(path, _)| path).collect()),
    }
}

/// What `folder` holds, with symlinks followed.
fn entries(folder: &Path) -> io::Result<BTreeMap<PathBuf, Metadata>> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| !is_ignored(path));
    Ok(paths.filter_map(|path| Some((path.clone(), path.metadata().ok()?))).collect())
}

fn is_ignored(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#'])
        || IGNORED_NAMES.contains(&&*name)
        || IGNORED_ENDINGS.iter().any(|it| name.ends_with(it))
}
