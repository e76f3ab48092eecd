//! `liao plugin install`, `update` and `remove`.

use std::process::Command;

use tempfile::TempDir;

use super::*;

const ENGLISH: &str = "bot.language = 'en'";

/// A repository with the puppet in the folder `one`.
struct Repository(TempDir);

impl Repository {
    fn new() -> Self {
        let repository = Self(TempDir::new().unwrap());
        fs::create_dir(repository.folder()).unwrap();
        repository.git(&["init", "--quiet"]);
        repository.publish("first", COMMAND);
        repository
    }

    fn folder(&self) -> String {
        self.0.path().join("one").display().to_string()
    }

    fn address(&self) -> String {
        format!("file://{}", self.0.path().display())
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(Path::new(&self.folder()).join(name), text).unwrap();
    }

    fn publish(&self, version: &str, more_manifest: &str) {
        self.write("main.py", &PUPPET.replace("\"first\"", &format!("{version:?}")));
        self.write("plugin.toml", &manifest("puppet", more_manifest));
        self.git(&["add", "."]);
        self.git(&["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", version]);
    }

    fn git(&self, args: &[&str]) {
        assert!(Command::new("git").args(args).current_dir(&self.0).status().unwrap().success());
    }
}

async fn refusal(live: &Live, args: &[&str]) -> String {
    let output = live.cli(&[&["plugin"], args].concat()).await;
    assert!(!output.success, "{output:?}");
    output.stderr + &output.stdout
}

async fn success(live: &Live, args: &[&str]) -> String {
    let output = live.cli(&[&["plugin"], args].concat()).await;
    assert!(output.success, "{output:?}");
    output.stdout
}

fn is_empty(live: &Live) -> bool {
    fs::read_dir(live.home().join("plugins")).map_or(0, Iterator::count) == 0
}

async fn answers(live: &Live, text: &str) {
    eventually("it is loaded", async || status(live, "puppet").await).await;
    eventually("that version answers", async || (ask(live, "/do").await == text).then_some(())).await;
}

#[tokio::test]
async fn a_plugin_is_installed_updated_and_removed_beside_a_running_bot() {
    let live = Live::prepare(ENGLISH).await.start().await;
    let repository = Repository::new();
    let shown = refusal(&live, &["install", &repository.address(), "--path", "one"]).await;
    assert!(shown.contains("- answer the command /do") && shown.contains("--yes") && is_empty(&live), "{shown}");
    success(&live, &["install", &repository.address(), "--path", "one", "--yes"]).await;
    answers(&live, "command first").await;
    assert!(refusal(&live, &["install", &repository.folder(), "--yes"]).await.contains("installed already"));
    assert!(success(&live, &["update"]).await.contains("up to date"));

    repository.publish("second", &format!("api = ['read']\nactions = ['set_group_kick']\n{COMMAND}"));
    let shown = refusal(&live, &["update", "puppet"]).await;
    assert!(shown.contains("+ NEW: read every chat's") && shown.contains("+ NEW: call `set_group_kick`"), "{shown}");
    live.write("plugins/puppet/notes.txt", "mine");
    assert!(refusal(&live, &["update", "--yes"]).await.contains("--force"));
    success(&live, &["update", "--yes", "--force"]).await;
    answers(&live, "command second").await;

    let keeping = returning(json!({ "send": ["kept"], "state": 7 }));
    assert_eq!(ask(&live, &format!("/do {keeping}")).await, "kept");
    let states = async || live.app().store().values("external", "state/", 9).await.unwrap().len();
    assert_eq!(states().await, 1);
    assert!(refusal(&live, &["remove", "../plugin-data", "--yes"]).await.contains("no plugin"));
    success(&live, &["remove", "puppet", "--yes", "--data"]).await;
    eventually("it is unloaded", async || status(&live, "puppet").await.is_none().then_some(())).await;
    assert!(is_empty(&live) && !live.home().join(CALLS).exists() && states().await == 0);
}

#[tokio::test]
async fn a_bad_source_leaves_nothing_behind() {
    let live = Live::prepare(ENGLISH).await;
    let repository = Repository::new();
    let folder = repository.folder();
    let cases: [(&[&str], &str); 4] = [
        (&["no-such-folder"], "neither a folder nor a git address"),
        (&[&repository.address()], "add --path"),
        (&[&repository.address(), "--branch", "none"], "cannot clone"),
        (&[&folder, "--path", ".."], "within the source"),
    ];
    for (args, cause) in cases {
        let said = refusal(&live, &[&["install", "--yes"], args].concat()).await;
        assert!(said.contains(cause), "{said}");
    }
    repository.write("plugin.toml", &manifest("memory", ""));
    assert!(refusal(&live, &["install", &folder, "--yes"]).await.contains("built-in"));
    std::os::unix::fs::symlink(live.home().join("liao.toml"), Path::new(&folder).join("keys")).unwrap();
    assert!(refusal(&live, &["install", &folder, "--yes"]).await.contains("keys is a link"));
    assert!(is_empty(&live));
}

#[tokio::test]
async fn installing_packages_cannot_read_the_home_and_a_failure_keeps_the_old_version() {
    let live = Live::prepare(ENGLISH).await;
    let repository = Repository::new();
    let package = |script: String| json!({ "name": "one", "scripts": { "postinstall": script } }).to_string();
    repository
        .write("package.json", &package(format!("cat {}/liao.toml > seen; echo ran >> seen", live.home().display())));
    assert!(success(&live, &["install", &repository.folder(), "--yes"]).await.contains("the packages in package.json"));
    assert_eq!(live.read("plugins/puppet/seen"), "ran\n");

    repository.write("package.json", &package("exit 1".into()));
    assert!(refusal(&live, &["update", "--yes"]).await.contains("failed"));
    assert_eq!(live.read("plugins/puppet/seen"), "ran\n");
}
