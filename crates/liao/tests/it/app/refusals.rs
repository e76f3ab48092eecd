//! What the command line will not do, and the way out that it names.

use crate::live::Live;

#[tokio::test]
async fn a_restore_over_unreadable_settings_must_be_told_the_database() {
    let mut live = Live::prepare("").await.start().await;
    live.stop().await;
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("liao.tar");
    let archive = archive.to_str().unwrap();
    assert!(live.cli(&["backup", archive]).await.success);
    let providers = live.settings()["providers"].clone();
    live.write("liao.toml", "half = [");

    let refused = live.cli(&["restore", archive, "--force"]).await;
    assert!(!refused.success && refused.stderr.contains("--store"), "{refused:?}");
    let restored = live.cli(&["restore", archive, "--force", "--store", "sqlite://./liao.db"]).await;
    assert!(restored.success, "{restored:?}");
    assert_eq!(live.settings()["providers"], providers);
}

#[tokio::test]
async fn a_new_plugin_takes_no_name_of_liaos_own() {
    let live = Live::prepare("").await;
    for name in liao::plugin::RESERVED_PLUGINS {
        let refused = live.cli(&["plugin", "new", name]).await;
        assert!(!refused.success && !live.home().join("plugins").join(name).exists(), "{refused:?}");
    }
}
