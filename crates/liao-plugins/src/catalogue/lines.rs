//! The replies to commands, and what a reminder adds to its text.

use jiff::civil::DateTime;
use liao_core::{
    catalogue::{Language, Localize},
    ids::GroupId,
    plugin::CommandSpec,
    settings::Mode,
};

use crate::local_time;

const DAY_AND_TIME: &str = "%m-%d %H:%M";

/// Something that a plugin says. Times are on the clocks of the bot's zone.
pub(crate) enum Line<'a> {
    // `/help`, `/why` and `/usage`
    Help(&'a CommandSpec),
    NoSuchMessage,
    AtFirst {
        explanation: &'a str,
    },
    Until(DateTime),
    Setting(&'a str),
    Usage {
        of: UsageOf,
        calls: u64,
        tokens: u64,
        cached: u64,
        micros: i64,
    },

    // A plugin's status
    NoModelSeesStickers,

    // `/reset`, `/stop` and `/quiet`
    ResetNeedsAdmin,
    ResetDone,
    NotYourAnswer,
    Stopped,
    QuietNeedsAdmin,
    HowToQuiet,
    QuietUntil(DateTime),
    QuietEnded,

    // `/mode` and `/model`
    HowToSetMode,
    Mode(Mode),
    Model(&'a str),
    NoSuchModel,
    Choices(&'a [String]),

    // `/memory` and `/forget`
    NoNotes,
    NotesHeading,
    Note {
        id: &'a str,
        text: &'a str,
        other_group: Option<&'a GroupId>,
    },
    MoreNotes {
        command: &'a str,
        page: usize,
        pages: usize,
    },
    NotesOfThisChat,
    NotesOfAllChats {
        chats: usize,
    },
    NoWays,
    WaysHeading,
    HowToForgetWays,
    OptedOut,
    OptedIn,
    HowToUseMemory,
    HowToForget,
    NotesErased,
    NoSuchNote,
    AllErased,
    StillErasing,

    /// Follows the text of a schedule that fires late.
    WasDue(DateTime),
}

/// Whose usage a line of `/usage` sums up.
#[derive(Clone, Copy)]
pub(crate) enum UsageOf {
    Chat,
    Sender,
    AllChats,
}

impl Localize for Line<'_> {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Self::Help(spec) => format!("/{} {}", spec.name, language.pick(&spec.help_zh, &spec.help_en)),
            Self::NoSuchMessage => fixed("我没有这条消息的记录。", "I have no record of that message."),
            Self::AtFirst { explanation } => fixed("起初：", "At first: ") + explanation,
            Self::Until(time) => format!("{} {}", language.pick("等到", "Until"), time.strftime(DAY_AND_TIME)),
            Self::Setting(setting) => fixed("相关设置：", "Setting: ") + setting,
            Self::Usage { of, calls, tokens, cached, micros } => {
                let whose = match of {
                    UsageOf::Chat => language.pick("这里今天", "This chat today"),
                    UsageOf::Sender => language.pick("其中你", "Of that, you"),
                    UsageOf::AllChats => language.pick("今天总计", "All chats today"),
                };
                let mut line = language.pick(
                    format!("{whose}：{calls} 次调用，{tokens} tokens（缓存命中 {cached}）"),
                    format!("{whose}: {calls} calls, {tokens} tokens ({cached} cached)"),
                );
                if *micros > 0 {
                    line += &format!("{} {:.4}", language.pick("，费用", ", cost"), *micros as f64 / 1e6);
                } else if *tokens > 0 && matches!(of, UsageOf::AllChats) {
                    line += language.pick("。给模型填上价格，就能看到费用", ". Give the models prices to see the cost");
                }
                line
            }

            Self::NoModelSeesStickers => fixed(
                "没有能看图的模型，所以群里常用的表情没有被收集。请设置 `tasks.vision`。",
                "No model takes pictures, so the stickers that groups use are not collected. Set `tasks.vision`.",
            ),

            Self::ResetNeedsAdmin => fixed(
                "只有群主和机器人的管理员能重置群里的对话。",
                "Only the group's owner and the bot's admins can reset its conversation.",
            ),
            Self::ResetDone => fixed("好的，我们重新开始。", "Done. We start afresh."),
            Self::NotYourAnswer => {
                fixed("只能取消只回答你一个人的回复。", "You can only cancel an answer that is for you alone.")
            }
            Self::Stopped => fixed("已停止。", "Stopped."),
            Self::QuietNeedsAdmin => fixed(
                "只有群管理员或机器人的管理员能让我安静。",
                "Only the group's or the bot's admins can ask for quiet.",
            ),
            Self::HowToQuiet => fixed(
                "请写成 /quiet 30m、/quiet 2h 或 /quiet off，最长 30 天。",
                "Write /quiet 30m, /quiet 2h or /quiet off; 30 days at most.",
            ),
            Self::QuietUntil(time) => {
                let time = time.strftime(DAY_AND_TIME);
                language.pick(format!("好的，我安静到 {time}。"), format!("I will keep quiet until {time}."))
            }
            Self::QuietEnded => fixed("好的，我回来了。", "I am back."),

            Self::HowToSetMode => {
                fixed("请写 /mode assistant 或 /mode companion。", "Write /mode assistant or /mode companion.")
            }
            Self::Mode(Mode::Assistant) => {
                fixed("当前模式：assistant（叫到我才回答）", "Mode: assistant (answers when addressed)")
            }
            Self::Mode(Mode::Companion) => {
                fixed("当前模式：companion（自己决定何时说话）", "Mode: companion (decides when to speak)")
            }
            Self::Model(model) => fixed("当前模型：", "Model: ") + model,
            Self::NoSuchModel => fixed("没有这个模型。", "There is no such model."),
            Self::Choices(choices) => {
                let choices: Vec<_> = choices.iter().map(String::as_str).chain(["default"]).collect();
                fixed("可选：", "Choices: ") + &choices.join(", ")
            }

            Self::NoNotes => fixed("没有关于你的笔记。", "I have no notes about you."),
            Self::NotesHeading => fixed("关于你的笔记：", "My notes about you:"),
            Self::Note { id, text, other_group: None } => format!("{id} {text}"),
            Self::Note { id, text, other_group: Some(group) } => {
                let group = group.native();
                language.pick(format!("{id} {text}（群 {group}）"), format!("{id} {text} (group {group})"))
            }
            Self::MoreNotes { command, page, pages } => language.pick(
                format!("第 {page}/{pages} 页。用 {command} {} 查看下一页。", page + 1),
                format!("Page {page} of {pages}. {command} {} shows more.", page + 1),
            ),
            Self::NotesOfThisChat => fixed(
                "只列出了这里的，私聊我可以看全部。你的发言也有保存。/memory group 看群里的说法，/memory off 不再记。用 /forget 删除。",
                "That is for this chat; ask in private for all. Your messages are kept too. \
                 /memory group lists slang, /memory off opts out, /forget erases.",
            ),
            Self::NotesOfAllChats { chats } => language.pick(
                format!("你在 {chats} 个聊天里的发言也有保存。/memory off 不再记。用 /forget 删除。"),
                format!("Your messages in {chats} chat(s) are kept too. /memory off opts out, /forget erases."),
            ),
            Self::NoWays => fixed("还没有学到这里的说法。", "I have not learned any of this chat's ways yet."),
            Self::WaysHeading => fixed("我学到的这里的说法：", "What I have learned of this chat's ways:"),
            Self::HowToForgetWays => fixed(
                "说这句话的人和管理员可以用 /forget <编号> 删除。",
                "Whoever said it, or an admin, can erase one with /forget <id>.",
            ),
            Self::OptedOut => fixed(
                "关于你的笔记已删除，我在所有聊天里都不再记你的事，/memory on 恢复。你的发言仍有保存，/forget all 删除。",
                "My notes about you are erased, and I keep none in any chat until you send /memory on. \
                 Your messages are still kept; /forget all erases them.",
            ),
            Self::OptedIn => {
                fixed("好的，从现在起我会记下你说的关于自己的事。", "From now on I keep what you say about yourself.")
            }
            Self::HowToUseMemory => fixed(
                "/memory：查看关于你的笔记\n/memory group：查看我学到的群里的说法\n\
                 /memory off：删除关于你的笔记，以后也不再记\n/memory on：恢复",
                "/memory: list my notes about you\n/memory group: list what I have learned of the group's ways\n\
                 /memory off: erase the notes about you, and keep none from now on\n/memory on: keep them again",
            ),
            Self::HowToForget => fixed(
                "/forget <编号>：删除 /memory 列出的一条笔记\n/forget notes：删除 /memory 列出的所有笔记\n\
                 /forget all：删除你在所有聊天里的发言、笔记和提醒，无法恢复",
                "/forget <id>: erase one note that /memory lists\n/forget notes: erase all notes that /memory lists\n\
                 /forget all: erase your messages, notes and schedules in every chat, for good",
            ),
            Self::NotesErased => fixed("已删除。", "Erased."),
            Self::NoSuchNote => {
                fixed("没有这样的笔记。用 /memory 查看关于你的笔记。", "There is no such note. /memory lists yours.")
            }
            Self::AllErased => {
                fixed("你的发言、笔记和提醒都已删除。", "Your messages, notes and schedules are erased.")
            }
            Self::StillErasing => fixed(
                "还在删除，会自动继续，删完我再告诉你。",
                "I am still erasing. That goes on by itself, and I will say when it is done.",
            ),

            Self::WasDue(time) => {
                let time = time.strftime(local_time::FORMAT);
                language.pick(format!("（原定于 {time}）"), format!(" (was due {time})"))
            }
        }
    }
}
