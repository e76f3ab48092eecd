//! What the engine says in a chat by itself.

use crate::{
    catalogue::{Language, Localize},
    host::MediaKind,
};

/// A line that the engine says in a chat, with no model involved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChatLine {
    /// A run failed, and is not tried again.
    Failed,
    /// A run failed, and will be tried again.
    WillRetry,
    /// A run made all the model calls that it may.
    TooManySteps,
    /// A provider's content filter refused the message.
    Filtered,
    /// A daily budget is spent.
    BudgetSpent,
    /// One person met their rate limit.
    PersonTooFast,
    /// The chat met its rate limit.
    ChatTooFast,
    /// One person sent too many commands.
    TooManyCommands,
    /// The loop guard ends an exchange that has had no pause.
    LoopGuard,
    /// A command returned an error.
    CommandFailed,
    /// Too many slow commands are still running.
    CommandsStillRunning,
    /// The sender may not use the command.
    CommandNotPermitted,
    /// Follows a refusal while the bot has no admin.
    NoAdminYet,
    /// Stands in for the end of an answer that was too long.
    RestTooLong,
    /// Stands in for media that the platform cannot show.
    MediaPlaceholder(MediaKind),
    /// Stands in for the file of this name, likewise.
    FilePlaceholder(String),
    /// Tells an admin of this problem with a provider.
    ProviderNeedsAdmin(String),
}

impl Localize for ChatLine {
    fn localize(&self, language: Language) -> String {
        use ChatLine::*;
        let pick = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Failed => pick(
                "抱歉，我这边出了点问题，请稍后再试。",
                "Sorry, something went wrong on my side. Please try again later.",
            ),
            WillRetry => pick(
                "抱歉，我这边出了点问题，恢复后会回复你。",
                "Sorry, something went wrong on my side. I will answer when it works again.",
            ),
            TooManySteps => pick("这件事步骤太多，我先停下了。", "That took too many steps, so I stopped."),
            Filtered => {
                pick("这个话题我没法回答，换一个吧。", "I can't answer that one. Let's talk about something else.")
            }
            BudgetSpent => pick("今天的额度用完了，明天再聊吧。", "Today's budget is spent. Let's talk tomorrow."),
            PersonTooFast => {
                pick("你说得太快啦，我稍后再回复。", "You are writing faster than I may answer. I will answer shortly.")
            }
            ChatTooFast => pick(
                "大家说得太快啦，我稍后一起回复。",
                "You are all writing faster than I may answer. I will answer shortly.",
            ),
            TooManyCommands => {
                pick("命令发得太快啦，请过一分钟再试。", "That is too many commands. Try again in a minute.")
            }
            LoopGuard => pick(
                "我们一口气聊了好久，先歇一分钟，之后再叫我吧。",
                "We have talked for a long time without a pause. Let's rest for a minute; then call me again.",
            ),
            CommandFailed => pick("命令没有执行成功。", "The command failed."),
            CommandsStillRunning => {
                pick("之前的命令还没做完，请稍后再试。", "Earlier commands are still running. Try again later.")
            }
            CommandNotPermitted => pick("你没有权限使用这个命令。", "You may not use this command."),
            NoAdminYet => pick(
                "现在还没有管理员：把 liao 启动时显示的一次性口令私聊发给我，或者在 liao.toml 里填写 bot.admins。",
                " There is no admin yet: send me, in private, the one-time code that liao printed when it started, \
                 or set bot.admins in liao.toml.",
            ),
            RestTooLong => pick("（后面的内容太长，没有发出）", "(The rest was too long to send.)"),
            MediaPlaceholder(MediaKind::Image) => pick("[图片]", "[image]"),
            MediaPlaceholder(MediaKind::Audio) => pick("[语音]", "[voice]"),
            MediaPlaceholder(MediaKind::Video) => pick("[视频]", "[video]"),
            FilePlaceholder(name) => pick("[文件：", "[file: ") + name + "]",
            ProviderNeedsAdmin(problem) => {
                pick("模型服务需要处理：", "A model provider needs you: ") + &language.translate(problem)
            }
        }
    }
}
