//! Other people's programs as judges: Tencent's client of the fake QQ, and satori-python's server of liao.

use std::process::Stdio;

use liao_testkit::platforms::{FakePlatform, FakeQq, Line};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

use super::*;
use crate::{
    live::{GROUP, Process, USER},
    mcp::python,
};

fn script(name: &str) -> Command {
    let mut command = Command::new(python());
    command.arg("-u").arg(format!("{}/tests/it/dialled/{name}", env!("CARGO_MANIFEST_DIR"))).stdin(Stdio::piped());
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "WSS_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
}

#[tokio::test]
async fn tencents_client_talks_uploads_and_resumes_on_the_fake() {
    let qq = FakeQq::start().await;
    qq.world().only_mentions = true;
    qq.world().intents = u64::MAX;
    let mut client = script("tencent_client.py");
    client.env("QQ_API_BASE", qq.url()).env("QQ_TOKEN_URL", format!("{}/app/getAppAccessToken", qq.url()));
    let client = Process::spawn(client.args([FakeQq::APP_ID, FakeQq::SECRET]));
    client.printed("connected").await;

    qq.say(Line::mention(GROUP, USER, "hello"));
    let post = qq.ledger().next_post().await;
    assert_eq!((post.chat, post.text), (qq.group(GROUP), format!("{} said hello", FakeQq::openid(USER))));
    qq.close(Some(4009));
    qq.say(Line::private(USER, "upload"));
    assert_eq!(qq.ledger().next_post().await.files[0].len(), 3_000_000, "{}", client.output());
    assert_eq!((qq.ledger().calls("identify").len(), qq.ledger().calls("resume").len()), (1, 1));
}

#[tokio::test]
async fn liao_converses_through_satori_python_and_resumes_after_a_kill() {
    const ACCOUNT: &str = "satori.sandbox:bot";
    let mut server = Process::spawn(&mut script("satori_server.py"));
    let url = server.printed("\n").await;
    let live = Live::prepare(&format!("satori = [{{ url = '{}', token = 'token' }}]", url.trim())).await;
    let mut live = live.seeing().spawn().await;
    live.accounts().until_connected(ACCOUNT).await;
    let mut input = server.child.stdin.take().unwrap();
    let mut say = async |content: &str| input.write_all(format!("{content}\n").as_bytes()).await.unwrap();

    live.model.push(Answer::text(r#"<at type="all"/> & "first""#)).push(Answer::text("second"));
    say(r#"<at id="bot"/> look <img src="internal:sandbox/bot/picture"/>"#).await;
    let printed = server.printed("first").await;
    let elements: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!(elements, json!([["quote", "m0"], ["text", r#"<at type="all"/> & "first""#]]));
    assert_eq!(live.model.last().media().len(), 1);

    until_outcome(&live, ACCOUNT, "group-satori.sandbox:guild~channel", "m0", "sent").await;
    live.kill().await;
    say(r#"<at id="bot"/> while you were away"#).await;
    server.logged("posted m1").await;
    let live = live.spawn().await;
    assert_eq!(server.printed("second").await.lines().count(), 3);
    assert!(live.model.last().text().contains("while you were away"));
}
