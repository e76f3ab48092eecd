//! The process that reads a file.

use super::*;

#[tokio::test]
async fn only_what_needs_a_process_fails_without_a_worker() {
    let absent = || Worker::program("/no/such/program");
    assert_eq!(read_with(absent(), DocumentFile::new("a.md", "words")).await.unwrap().text, "words");
    assert_eq!(read_with(absent(), DocumentFile::new("a.html", "<p>words")).await, Err(Unreadable::ReaderFailed));
}

#[tokio::test]
async fn large_text_comes_back_whole() {
    let text = "一行字\n".repeat(600_000);
    assert!(read("a.log", text.clone()).await.unwrap().text == text);
}

#[tokio::test]
async fn a_file_that_outgrows_the_memory_costs_one_error() {
    let page = "<br>".repeat(10_000_000);
    assert_eq!(read("a.html", page).await, Err(Unreadable::TooComplex));
    assert_eq!(text_of("a.html", "<p>words").await, "words");
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[tokio::test]
async fn it_is_confined_before_it_reads_a_byte() {
    use std::process::Stdio;

    use tokio::io::AsyncReadExt;

    let mut command = tokio::process::Command::new(Live::binary());
    command.args([concat!("--job-of-liao-", env!("CARGO_PKG_VERSION")), "read-document"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_u8().await.unwrap();
    let about = |file| std::fs::read_to_string(format!("/proc/{}/{file}", child.id().unwrap())).unwrap();
    assert!(about("status").contains("NoNewPrivs:\t1\nSeccomp:\t2"));
    let limits = about("limits").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(limits.contains("Max cpu time 60 60") && limits.contains("Max data size 536870912"), "{limits}");
}
