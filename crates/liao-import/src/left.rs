//! What is not brought over, and why.

use liao_core::catalogue::{Language, Localize};

/// Something that stays behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Left {
    /// Its name in the source, or in liao's settings.
    pub what: String,
    /// Why.
    pub why: Why,
}

/// Why something stays behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Why {
    /// It is a plugin that can run behind liao.
    Plugin,
    /// It is a plugin that cannot.
    MaiBotPlugin,
    /// It is a skill, which the operator should read first.
    Skill,
    /// liao has nothing like it.
    NoCounterpart,
    /// liao has something like it, which this page describes, and which works differently.
    SetUpAnew(&'static str),
    /// So many entries of a kind that liao does not have.
    Entries(usize),
    /// It is, or belongs to, a platform or a kind of chat that is not brought over.
    OtherPlatform,
    /// It is an admin whose id would fit several platforms.
    WhichPlatform,
    /// It is a model whose API liao does not speak.
    OtherApi,
    /// It is a model or a connection that is switched off, or whose key is an example's.
    Unused,
    /// It is a server with the HTTP+SSE transport.
    Sse,
    /// It is a connection with so many chats, whose QQ number is unknown.
    NoAccount(usize),
    /// So many of these belong to no chat that is brought over.
    NoChat(usize),
    /// So many lines are newer than liao's own first one in that chat.
    Overlap(usize),
    /// So many pictures, voice messages and tool calls are in conversations.
    NotText(usize),
    /// So many are beyond liao's limit, or were refused by the person whom they are about.
    NoRoom(usize),
    /// Its file is gone, or its content cannot be read.
    Unreadable,
    /// `liao.toml` has another value.
    AlreadySet,
    /// liao does not take it, for this reason.
    Refused(String),
}

impl Localize for Left {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        let why = match &self.why {
            Why::Plugin => fixed(
                "插件。让 AstrBot 跑在 liao 后面就能继续用，见 docs/downstream.md",
                "a plugin. It goes on working if AstrBot runs behind liao; see docs/downstream.md",
            ),
            Why::MaiBotPlugin => fixed("插件，只能在 MaiBot 里运行", "a plugin, which runs only in MaiBot"),
            Why::Skill => fixed(
                "技能。确认内容后，把它的文件夹复制到 liao 的 skills/",
                "a skill. Read it, and copy its folder into liao's skills/",
            ),
            Why::NoCounterpart => fixed("liao 没有对应的设置", "liao has no such setting"),
            Why::SetUpAnew(page) => language.pick(
                format!("在 liao 里用法不同，请照 docs/{page}.md 重新设置"),
                format!("it works differently in liao; set it up as docs/{page}.md says"),
            ),
            Why::Entries(count) => language.pick(
                format!("{count} 条，liao 没有对应的数据"),
                format!("{count}, of a kind that liao does not keep"),
            ),
            Why::OtherPlatform => {
                fixed("这个平台或这类会话不能导入", "that platform, or that kind of chat, is not imported")
            }
            Why::WhichPlatform => fixed(
                "看不出这是哪个平台的账号。请照 docs/platforms.md 把它加到 bot.admins",
                "it could be on several platforms. Add it to bot.admins, as docs/platforms.md says",
            ),
            Why::OtherApi => fixed("liao 不支持这种接口", "liao does not speak its API"),
            Why::Unused => fixed("没有启用，或者密钥还是示例", "it is switched off, or its key is the example's"),
            Why::Sse => fixed(
                "liao 不支持 SSE，请改用它的 streamable HTTP 地址",
                "liao does not speak SSE; add the server with its streamable HTTP address",
            ),
            Why::NoAccount(chats) => language.pick(
                format!("{chats} 个会话。不知道机器人的 QQ 号，请加上 --account {}=QQ号 再运行一次", self.what),
                format!(
                    "{chats} chats. The bot's QQ number is unknown; run this again with --account {}=NUMBER",
                    self.what
                ),
            ),
            Why::NoChat(count) => language
                .pick(format!("{count} 条不属于任何导入的会话"), format!("{count} belong to no chat that is imported")),
            Why::Overlap(count) => language.pick(
                format!("{count} 条消息晚于 liao 自己在这个会话的记录"),
                format!("{count} messages are from after liao began its own log there"),
            ),
            Why::NotText(count) => language.pick(
                format!("对话里的 {count} 个图片、语音和工具调用；只导入文字"),
                format!("{count} pictures, voice messages and tool calls; only the text is imported"),
            ),
            Why::NoRoom(count) => language.pick(
                format!("{count} 条超出了上限，或者本人不让记"),
                format!("{count} are beyond the limit, or about someone who has opted out"),
            ),
            Why::Unreadable => fixed("文件不见了，或者内容读不了", "it is gone, or cannot be read"),
            Why::AlreadySet => fixed("liao.toml 里已有别的值，保持不变", "liao.toml has another value, which stays"),
            Why::Refused(cause) => {
                format!("{}{}", language.pick("liao 不接受：", "liao refuses it: "), language.translate(cause))
            }
        };
        format!("{}: {why}", self.what)
    }
}
