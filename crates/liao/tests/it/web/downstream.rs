//! Bots behind liao, in the dashboard.

use liao_testkit::downstream::{Downstream, TOKEN};

use super::browser::Browser;
use crate::live::Live;

#[tokio::test]
async fn the_overview_shows_how_a_downstream_bot_is_doing() {
    let bot = Downstream::listen().await;
    let table = format!("[[onebot.downstream]]\nname = 'games'\nurl = '{}'\ntoken = '{TOKEN}'", bot.url());
    let live = Live::prepare(&table).await.start().await;
    let session = bot.accept().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    assert_eq!(browser.text(".row:has-text('games') .chip.good").await, "已连接");
    drop((bot, session));
    assert_eq!(browser.text(".row:has-text('games') .chip.bad").await, "连不上");
    browser.close().await;
}
