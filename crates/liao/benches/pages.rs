//! Times each page of the dashboard, with an empty database and with a million messages. A page is all the requests
//! that it makes, sent together as a browser does, and should take under 50 ms.
//!
//! `LIAO_BENCH_MESSAGES` sets another size.

use std::{fs, time::Instant};

use futures::future::try_join_all;
use liao::{App, Home, ids::Seq, store::RunQuery};
use liao_testkit::bench::{BOT, Chatter, chat, fill, message_count};

const SETTINGS: &str = "
    onebot = { listen = '127.0.0.1:0', token = 'bench' }
    web = { listen = '127.0.0.1:0', token = 'bench' }
    limits = { trace_days = 0 }
";
const ROUNDS: usize = 21;

/// Each page with its requests. The chat is the one that holds half of all messages.
fn pages(talk: &mut Chatter, run: Seq) -> Vec<(&'static str, Vec<String>)> {
    let id = chat(0);
    let overview = |hours: u32| {
        let names = (1..7).map(|number| format!("/chats/{}", chat(number)));
        let paths = format!(
            "/status /budget /activity?hours={hours} /usage?hours={hours}&by=hour /usage?hours={hours}&by=chat&limit=6 \
             /chats?limit=6 /failures?limit=6 /runs?limit=20 /settings/problems"
        );
        names.fold(paths, |paths, name| format!("{paths} {name}"))
    };
    let beside = ["", "/messages", "/outbox", "/settings", "/notes", "/learned", "/schedules", "/agents"]
        .map(|end| format!("/chats/{id}{end}"));
    let long_ago = talk.seq().0 - 45 * 24 * 3_600_000_000;
    let pages = [
        ("overview, 24 hours", overview(24)),
        ("overview, 30 days", overview(30 * 24)),
        ("chats", "/chats?limit=200".into()),
        ("chats, filtered", "/chats?limit=200&q=3001".into()),
        ("a chat", format!("{} /budget?chat={id} /usage?chat={id}&hours=168", beside.join(" "))),
        (
            "a chat, 45 days back",
            format!("/chats/{id}/messages?before={long_ago} /chats/{id}/messages?after={long_ago}"),
        ),
        ("a chat, searched", format!("/chats/{id}/messages?q={}", talk.text(2, "+"))),
        ("a trace", format!("/chats/{id}/runs/{run}")),
        ("set-up", "/providers /gateway /status /setup /failures /chats?limit=10".into()),
        ("plugins", "/plugins /settings".into()),
        ("tools", "/permissions".into()),
        ("stickers", "/plugins /plugins/memes/kv?prefix=sticker:&limit=10000".into()),
        ("settings", "/settings /settings/problems /providers /budget /status".into()),
    ];
    pages.map(|(name, paths)| (name, paths.split(' ').map(str::to_owned).collect())).into()
}

/// The times of each page in milliseconds, in order.
async fn measure(app: &App, talk: &mut Chatter) -> anyhow::Result<Vec<(&'static str, Vec<f64>)>> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let address = app.web().expect("the bot serves").local_addr();
    let latest = app.store().runs(RunQuery { chat: Some(chat(0)), before: None, failed: false, limit: 1 }).await?;
    let run = latest.first().map(|run| run.id);
    let get = async |path: &String| {
        let response = client.get(format!("http://{address}/api/v1{path}")).bearer_auth("bench").send().await?;
        // A chat is unknown while the database is empty.
        let status = response.status();
        anyhow::ensure!(status == 200 || (status == 404 && run.is_none()), "{path}: {status}");
        Ok(response.bytes().await?)
    };
    let mut times: Vec<_> =
        pages(talk, run.unwrap_or_default()).into_iter().map(|(name, _)| (name, Vec::new())).collect();
    for _ in 0..ROUNDS {
        for ((_, paths), (_, times)) in pages(talk, run.unwrap_or_default()).iter().zip(&mut times) {
            let start = Instant::now();
            try_join_all(paths.iter().map(&get)).await?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
            times.sort_by(f64::total_cmp);
        }
    }
    Ok(times)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let messages = message_count();
    #[expect(deprecated, reason = "ring is the one provider that the binary is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    fs::write(home.path().join("liao.toml"), SETTINGS)?;
    let start = async || App::builder(Home::at(home.path())?).start().await;
    let app = start().await?;
    let mut talk = Chatter::new(messages);

    let empty = measure(&app, &mut talk).await?;
    app.store().claim(&BOT).await?;
    fill(&*app.store(), &mut talk, messages).await?;
    app.shutdown().await;
    let app = start().await?;
    let full = measure(&app, &mut talk).await?;
    app.shutdown().await;

    println!("{:<24}{:>10}{:>10}{:>10}{:>8}   (ms, with {messages} messages)", "", "empty", "median", "worst", "ratio");
    for ((name, empty), (_, full)) in empty.iter().zip(&full) {
        let empty = empty[ROUNDS / 2];
        let median = full[ROUNDS / 2];
        let worst = full[ROUNDS - 1];
        println!("{name:<24}{empty:>10.2}{median:>10.2}{worst:>10.2}{:>8.1}", median / empty);
    }
    Ok(())
}
