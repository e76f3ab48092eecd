//! `packaging/install.sh`, against a release on loopback.

use std::fs;

use axum::{Router, routing::get};
use liao_testkit::serve;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::process::Command;

use crate::live::Output;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/install.sh");

/// Installs over an older liao from a release whose list has `checksum`, or else the right one. Returns how that went,
/// and what liao is afterwards.
async fn install(checksum: Option<&str>) -> (Output, String) {
    let folder = TempDir::new().unwrap();
    let name = format!("liao-1.2.3-{}-unknown-linux-gnu", std::env::consts::ARCH);
    fs::create_dir(folder.path().join(&name)).unwrap();
    fs::write(folder.path().join(&name).join("liao"), "new").unwrap();
    let archive = Command::new("tar").args(["-czf", "-", &name]).current_dir(&folder).output().await.unwrap().stdout;
    let checksum = checksum.map_or_else(|| hex::encode(Sha256::digest(&archive)), str::to_owned);
    let list = format!("{checksum}  {name}.tar.gz\r\n{}  liao-1.2.3-x86_64-pc-windows-gnu.zip\r\n", "1".repeat(64));
    let release = Router::new().route("/SHA256SUMS", get(async || list));
    let address = serve(release.route(&format!("/{name}.tar.gz"), get(async || archive))).await;

    let programs = folder.path().join("my programs");
    fs::create_dir(&programs).unwrap();
    fs::write(programs.join("liao"), "old").unwrap();
    let mut script = Command::new("sh");
    script.args([SCRIPT, &format!("{address}/")]).env("LIAO_INSTALL_DIR", &programs).env("no_proxy", "*");
    (Output::of(&mut script, "").await, fs::read_to_string(programs.join("liao")).unwrap())
}

#[tokio::test]
async fn it_installs_only_an_archive_whose_checksum_holds() {
    let (output, liao) = install(None).await;
    assert!(output.success && liao == "new", "{output:?}");
    let (output, liao) = install(Some(&"0".repeat(64))).await;
    assert!(!output.success && output.stderr.contains("the checksum is wrong") && liao == "old", "{output:?}");
}
