//! What `kill -9` leaves of a backup, a restore or a save.

use std::{fs, path::Path, process::Stdio};

use tempfile::TempDir;

use crate::live::{Live, Process};

fn temporary(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with("liao-backup-") || name.starts_with('.') || name.contains(".new")).collect()
}

/// A stopped bot with a file that takes a while to pack but no room on the disk.
async fn bulky(bytes: u64) -> Live {
    let mut live = Live::prepare("").await.spawn().await;
    live.stop().await;
    fs::File::create(live.home().join("bulk")).unwrap().set_len(bytes).unwrap();
    live
}

/// Starts a command, and freezes it at a stage.
async fn frozen(live: &Live, args: &[&str], stage: &str) -> Process {
    let process = Process::spawn(live.command(args).stdin(Stdio::null()));
    process.logged(stage).await;
    let id = process.child.id().unwrap().to_string();
    assert!(std::process::Command::new("sh").args(["-c", "kill -STOP $0", &id]).status().unwrap().success());
    process
}

#[tokio::test]
async fn a_killed_backup_is_cleared_away_by_the_next_run_and_one_at_work_is_not() {
    let live = bulky(1 << 30).await;
    let folder = TempDir::new().unwrap();
    let archive = folder.path().join("liao.tar").display().to_string();
    let mut backup = frozen(&live, &["backup", &archive], "writing the database").await;
    let mut live = live.spawn().await;
    live.stop().await;
    assert_eq!(temporary(folder.path()).len(), 1);

    backup.kill().await;
    fs::create_dir(folder.path().join("liao-backup-260101")).unwrap();
    let live = live.spawn().await;
    assert_eq!(temporary(folder.path()), ["liao-backup-260101"]);
    assert_eq!(temporary(live.home()), [""; 0]);
}

#[tokio::test]
async fn a_killed_restore_and_a_killed_save_are_cleared_away_and_not_backed_up() {
    let live = bulky(20 << 20).await;
    let folder = TempDir::new().unwrap();
    let archive = folder.path().join("liao.tar").display().to_string();
    assert!(live.cli(&["backup", &archive]).await.success);
    frozen(&live, &["restore", &archive, "--force"], "unpacking").await.kill().await;
    for left in [".liao-draft-a1B2c3", "personas/.liao-draft-a1B2c3", "liao.db.new.bak"] {
        live.write(left, "half of it");
    }

    let backup = live.cli(&["backup", &archive, "--force"]).await;
    assert!(backup.stdout.contains("2 files"), "{backup:?}");
    assert_eq!([temporary(live.home()), temporary(&live.home().join("personas"))].concat(), [""; 0]);
}

#[tokio::test]
async fn the_copy_from_before_an_upgrade_goes_after_a_week() {
    let live = Live::prepare("").await.file("liao.db.v1.bak", "words that were erased since");
    let copy = live.home().join("liao.db.v1.bak");
    let mut live = live.spawn().await;
    live.stop().await;
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(8 * 24 * 3600);
    fs::File::open(&copy).unwrap().set_modified(long_ago).unwrap();

    let _live = live.spawn().await;
    crate::live::eventually("it is removed", async || (!copy.exists()).then_some(())).await;
}
