//! `liao backup` and `liao restore`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{bail, ensure};
use liao::{
    Home,
    catalogue::Language,
    config,
    host::DiskBlobs,
    store::{self, BACKUP_PREFIX, Contents, Site, StoreError, StoreSettings, Unpacked},
};

use super::{language, progress, stop::Stop};

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The archive to write [default: liao-backup-<time>.tar in the current folder]
    file: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// An archive that `liao backup` wrote
    file: PathBuf,
    /// Overwrite a database that holds data, and files that differ
    #[arg(long)]
    force: bool,
    /// Restore into this database, and make it the store.url [default: the home's, else the archive's]
    #[arg(long, value_name = "URL")]
    store: Option<String>,
}

pub async fn backup(home: Home, args: BackupArgs) -> anyhow::Result<()> {
    let named_by_time = || format!("{BACKUP_PREFIX}{}.tar", liao::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")).into();
    let file = args.file.unwrap_or_else(named_by_time);
    ensure!(!file.is_dir(), "{} is a folder; name the archive itself", file.display());
    ensure!(args.force || !file.exists(), "{} exists; add --force to replace it", file.display());
    let site = site(&home, config::read_store(&home)?);
    home.remove_drafts();
    let contents = unless_stopped(store::backup(&site, &file, progress::shown())).await?;
    let language = language::of(&home);
    contents.left_out.iter().try_for_each(|file| warn(language, &format!("left out {file}")))?;
    warn_of_damage(&contents, &file, language)?;
    let done = format!("wrote {} to {}", counts(&contents), file.display());
    Ok(writeln!(io::stdout(), "{}", language.translate(&done))?)
}

pub async fn restore(home: Home, args: RestoreArgs) -> anyhow::Result<()> {
    let unpacked = unless_stopped(Unpacked::new(&args.file, home.path(), progress::shown())).await?;
    let store = config::adopt_store(&unpacked.home(), &home, args.store.as_deref())?;
    home.prepare()?;
    home.remove_drafts();
    store::remove_leftovers(home.path(), &store);
    let contents = unpacked.restore(&site(&home, store), args.force).await?;
    let done = format!("restored {} to {}", counts(&contents), home.path().display());
    Ok(writeln!(io::stdout(), "{}", language::of(&home).translate(&done))?)
}

fn warn(language: Language, warning: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{}", language.translate(&format!("warning: {warning}")))
}

fn warn_of_damage(contents: &Contents, archive: &Path, language: Language) -> io::Result<()> {
    let Some(lost) = &contents.damage else { return Ok(()) };
    warn(language, "the database is damaged")?;
    if lost.is_empty() {
        warn(language, "but nothing was lost")?;
    }
    lost.iter().try_for_each(|table| warn(language, &table.to_string()))?;
    if let Some(earlier) = &contents.earlier_archive {
        warn(language, &format!("the earlier archive is kept as {}", earlier.display()))?;
    }
    warn(language, &format!("to replace it, stop liao and run `liao restore {} --force`", archive.display()))
}

/// Lets Ctrl-C end `work` and remove its temporary files. Afterwards Ctrl-C is ignored, which keeps a restore whole.
async fn unless_stopped<T>(work: impl Future<Output = Result<T, StoreError>>) -> anyhow::Result<T> {
    let mut stop = Stop::listen()?;
    tokio::select! {
        result = work => Ok(result?),
        () = stop.asked() => bail!("stopped; nothing has changed"),
    }
}

fn site(home: &Home, store: StoreSettings) -> Site {
    Site { home: home.path().to_owned(), store, media: Arc::new(DiskBlobs::new(home.path().join("media"))) }
}

fn counts(Contents { messages, media, files, .. }: &Contents) -> String {
    format!("{messages} messages, {media} media and {files} files")
}
