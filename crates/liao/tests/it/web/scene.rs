//! A bot with a week behind it and a group in mid-conversation, for the tour of the dashboard.

use std::{io::Cursor, sync::Arc, time::Duration};

use image::{ImageFormat, Rgba, RgbaImage};
use liao_core::all::*;
use liao_testkit::model::Answer;
use serde_json::json;

use super::{CHAT, Client};
use crate::live::{BOT, GROUP, Live, USER};

const SETTINGS: &str = r#"
    bot.name = "小聊"
    limits = { enable = true, daily_cost = 5.0, chat_daily_cost = 2.0 }
    tasks.actor = ["main/big"]
    plugins.memes.enable = true
    chats.group-30001 = { enable_sub_agent_collaboration = true, persona_file = "guide.md" }

    [[providers]]
    name = "main"
    base_url = "{MODEL_URL}"
    api_key = "key"
    models = [{ name = "big", price = { input = 2.0, cached = 0.2, output = 8.0 } }]
"#;
const PERSONA: &str = "你是爬山群里的老驴友，熟悉周边的路线和天气。说话简短，先给结论，再提醒安全。";
const OTHER_GROUPS: [(&str, &str); 4] = [
    ("Rust 学习小组", "这个生命周期到底怎么标啊"),
    ("猫猫交流中心", "我家的又把水杯推下去了"),
    ("Board game night", "Who is bringing snacks on Friday?"),
    ("2019 级 3 班", "年底聚一次？"),
];
const HOUR: Duration = Duration::from_secs(3600);

pub fn group(offset: i64) -> ChatId {
    ChatId::group(AccountId::onebot(BOT), GroupId::onebot(GROUP + offset))
}

pub fn line(chat: ChatId, at: Timestamp, (id, name): (i64, &str), segments: Vec<Segment>, outcome: Outcome) -> Message {
    let seq = Seq::at(at);
    let sender = Sender { id: UserId::onebot(id), name: name.into(), role: Role::Member };
    let origin = if id == BOT { Origin::Bot } else { Origin::Person };
    Message {
        chat,
        seq,
        id: None,
        at,
        sender,
        origin,
        segments,
        addressed: false,
        outcome,
        earlier: Vec::new(),
        run: None,
        sources: Default::default(),
    }
}

pub fn log(message: Message, title: &str) -> Write {
    Write::Log { message: Arc::new(message), chat_title: Some(title.into()) }
}

/// Paints a picture whose coordinates run from 0 to 1.
async fn picture(live: &Live, width: u32, paint: impl Fn(f32, f32) -> [u8; 4]) -> MediaRef {
    let image = RgbaImage::from_fn(width, 120, |x, y| Rgba(paint(x as f32 / width as f32, y as f32 / 120.0)));
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png).unwrap();
    live.app().host().media.store(png.into_inner().into(), MediaKind::Image).await.unwrap()
}

fn hills(x: f32, y: f32) -> [u8; 4] {
    match () {
        () if y > 0.78 + (x * 5.0).cos() * 0.1 => [47, 96, 88, 255],
        () if y > 0.35 + (x - 0.38).abs() * 0.8 => [108, 146, 150, 255],
        () if ((x - 0.76) * 2.0).hypot(y - 0.32) < 0.13 => [255, 244, 214, 255],
        () => [250, 214, 170, 255],
    }
}

async fn stickers(live: &Live) {
    let kv = Kv::new(live.app().store(), "memes");
    let moods = [
        ("开心得不行", [255, 205, 80, 255], -0.08),
        ("面无表情", [150, 205, 190, 255], 0.0),
        ("委屈", [160, 180, 240, 255], 0.08),
    ];
    for (description, colour, frown) in moods {
        let face = |x: f32, y: f32| {
            let side = (x - 0.5).abs();
            let feature = (side - 0.15).hypot(y - 0.4) < 0.04
                || side < 0.2 && (y - 0.65 - frown * side * side * 25.0).abs() < 0.02;
            if feature {
                [60, 50, 40, 255]
            } else if side.hypot(y - 0.5) < 0.45 {
                colour
            } else {
                [0; 4]
            }
        };
        let hash = picture(live, 120, face).await.hash;
        let mut sticker = json!({
            "hash": hash, "description": description, "tags": ["圆脸", "心情"], "chat": group(0), "sender": USER,
            "shared": true, "added": Timestamp::now(),
        });
        let mut owner = "all";
        if description == "委屈" {
            let posted = |sender: i64, name: &str| json!({ "seq": sender, "at": Timestamp::now(), "sender": sender, "name": name });
            sticker["sources"] = json!([posted(USER, "林小满"), posted(20002, "<b>老周"), posted(20003, "阿杰")]);
            sticker["tags"] = json!(["圆脸", "难过"]);
            sticker["collected"] = true.into();
            sticker["shared"] = false.into();
            owner = "10001:group-30001";
        }
        kv.put(&format!("sticker:{owner}:{hash}"), &sticker).await.unwrap();
    }
}

/// A week of talk and model calls in the other groups.
fn week(now: Timestamp) -> Vec<Write> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut writes = Vec::new();
    for hours_ago in (1..7 * 24).rev() {
        let busy = 1.15 + (f64::from(hours_ago) * std::f64::consts::TAU / 24.0 - 0.8).cos();
        for turn in 0..(busy * (2.0 + 2.0 * rng.f64())) as u32 + 1 {
            let which = rng.usize(..4).min(rng.usize(..4));
            let chat = group(which as i64 + 1);
            let (title, text) = OTHER_GROUPS[which];
            let at = |second| now - HOUR * hours_ago + Duration::from_secs(u64::from(turn) * 60 + second);
            let said = |second, who, outcome| {
                log(line(chat.clone(), at(second), who, vec![Segment::text(text)], outcome), title)
            };
            writes.push(said(0, (BOT, "小聊"), Outcome::Sent));
            writes.extend((1..rng.u64(3..7)).map(|second| said(second, (USER + 5, "阿木"), Outcome::NotAddressed)));
            let usage = Usage { input: 9000, cached: rng.u64(6200..8900), output: rng.u64(60..400) };
            let amount = Price { input: 2.0, cached: Some(0.2), output: 8.0, ..Price::default() }.of(usage);
            let payer = Payer { chat: chat.clone(), person: None };
            let model = "main/big".into();
            let micros = amount.micros;
            writes.push(Write::RecordUsage(UsageRecord {
                at: at(0),
                payer,
                task: Task::Actor,
                model,
                usage,
                micros,
                failed: false,
            }));
            let day = at(0).to_zoned_datetime(jiff::tz::TimeZone::system()).date();
            writes.push(Write::Spend { day, budget_scopes: vec![BudgetScope::All, BudgetScope::Chat(chat)], amount });
        }
    }
    let cause = "main/big: HTTP 429: Rate limit reached for requests".into();
    let failures =
        [(2, Outcome::ProviderFailed { cause }), (9, Outcome::OverBudget { setting: "limits.user_daily_cost".into() })];
    writes.extend(failures.map(|(hours_ago, outcome)| {
        let at = now - HOUR * hours_ago;
        Write::Trace(Box::new(RunTrace { chat: group(1), id: Seq::at(at), at, ms: 80, outcome, steps: Vec::new() }))
    }));
    writes
}

pub async fn busy_bot() -> Live {
    let live = Live::prepare(SETTINGS).await.file("guide.md", PERSONA).start().await;
    let now = Timestamp::now();
    live.gateway.heartbeat(true);
    stickers(&live).await;
    let photo = Segment::Media(Attachment { stored: Some(picture(&live, 240, hills).await), ..Attachment::default() });
    let declined = Outcome::Declined { reason: "the judge said no (chance to skip it: 0.15)".into(), setting: None };
    let talk = [
        ((USER + 1, "山风"), vec![Segment::text("上周在北峰拍的日出"), photo], Outcome::NotAddressed),
        (
            (USER + 2, "豆包不吃辣"),
            vec![Segment::text("好看！这周还去吗"), Segment::Face { name: "期待".into() }],
            declined,
        ),
    ];
    let mut writes = week(now);
    for (minutes_ago, (who, segments, outcome)) in [9, 7].into_iter().zip(talk) {
        writes.push(log(line(group(0), now - HOUR / 60 * minutes_ago, who, segments, outcome), "周末爬山群"));
    }
    live.app().store().commit(None, writes).await.unwrap();

    let errands = Answer::call("schedule", json!({ "when": "30 6 * * 6", "text": "出发啦，记得带头灯" }))
        .and_call("remember", json!({ "about": USER, "text": "膝盖不好，下山要用登山杖" }))
        .and_call("create_agent", json!({ "name": "routes", "system_prompt": "比较三条缓坡路线" }));
    live.model.push(errands.usage(2400, 1900, 90));
    live.model.script(|request| match request.system().contains("三条缓坡") {
        true => Answer::hang(),
        false => Answer::text("好，每周六 6:30 叫大家。走东线吧，坡缓，对膝盖友好。").usage(2600, 2400, 40),
    });
    let ask = live.gateway.group(GROUP, USER).at(BOT).text("以后每周六早上叫我们起床，我膝盖不好，挑条缓点的路");
    ask.with("sender.card", "老周").with("sender.role", "owner").with("group_name", "周末爬山群").push();
    live.gateway.next_sent().await;
    Client::operator(&live).until(&format!("{CHAT}/messages"), "/1/outcome/kind", "sent").await;
    live
}
