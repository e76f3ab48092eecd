//! `liao run`.

use std::io::{self, IsTerminal, Write};

use liao::{
    App, Home,
    host::Worker,
    web::{AdminCode, dialable},
};
use secrecy::ExposeSecret;

use super::{listeners::gateway_url, progress, setup, stop::Stop, window};

pub async fn run(home: Home) -> anyhow::Result<()> {
    setup::if_needed(&home, setup::Purpose::Serving).await?;
    let mut stop = Stop::listen()?;
    let builder = App::builder(home.clone()).worker(Worker::this_program());
    let app = tokio::select! {
        app = builder.upgrade_progress(progress::bar()).start() => app?,
        () = stop.asked() => return Ok(()),
    };
    if let Err(error) = io::stdout().write_all(welcome(&app, &home).as_bytes()) {
        tracing::debug!("cannot print where liao listens: {error}");
    }
    tokio::select! {
        () = stop.asked() => {}
        never = app.release_memory() => match never {},
    }
    tracing::info!("stopping");
    tokio::select! {
        () = app.shutdown() => Ok(()),
        () = stop.asked() => anyhow::bail!("stopped at once; what was left is taken up at the next start"),
    }
}

/// What to paste into NapCat, and where the dashboard is. After a double click, this also opens the set-up page.
fn welcome(app: &App, home: &Home) -> String {
    let config = app.config();
    // Output that is no terminal ends up in a log, so it gets a secret only when there is no other way in yet.
    let at_terminal = io::stdout().is_terminal();
    let mut lines = vec![format!("liao {}  {}", env!("CARGO_PKG_VERSION"), home.settings_file().display())];
    if let Some(address) = app.onebot_addr() {
        let token = match at_terminal || app.token_is_new() {
            true => config.onebot.token.expose_secret(),
            false => "见 liao.toml (see [onebot] in liao.toml)",
        };
        lines.push("\nNapCat: 网络配置 → 新建 → WebSocket 客户端 (Network → New → WebSocket Client)".into());
        lines.push("  名称 (Name)  liao".into());
        lines.push(format!("  URL    {}", gateway_url(address)));
        lines.push(format!("  Token  {token}"));
        lines.push("  重连间隔 (Reconnect interval)  1000".into());
        let switch = "NapCat: 系统配置 → OneBot配置 → 打开「启用本地文件到URL」 \
                      (turn on enableLocalFile2Url, for pictures and voice)";
        lines.push(switch.into());
    }
    for AdminCode { realm, code } in app.admin_codes() {
        let place = realm.as_ref().map(|realm| format!("{realm}: ")).unwrap_or_default();
        let title = "还没有管理员，把这个一次性口令私聊发给机器人即可成为管理员 \
                     (No admin yet: send the bot this one-time code in private to become one)";
        lines.push(format!("\n{place}{title}\n  {code}"));
    }
    if let Some(web) = app.web() {
        let title = match config.has_model() {
            true => "控制台 (Dashboard)",
            false => "还没有模型，请打开这个一次性链接完成设置 (No model yet: open this one-time link to set one up)",
        };
        let link = match at_terminal || !config.has_model() {
            true => web.login_link(),
            false => format!("http://{}/", dialable(web.local_addr())),
        };
        lines.push(format!("\n{title}\n  {link}"));
        if !config.has_model() {
            window::show_page(&link);
        }
    }
    lines.join("\n") + "\n\n"
}
