//! The built-in commands, as `/help` lists them.

use liao_core::{permissions::Level, plugin::CommandSpec};

#[derive(Clone, Copy)]
pub(crate) enum BuiltInCommand {
    Help,
    Why,
    Usage,
    Reset,
    Stop,
    Quiet,
    Mode,
    Model,
    Persona,
    Memory,
    Forget,
    Requests,
    Accept,
    Reject,
}

impl BuiltInCommand {
    pub(crate) fn spec(self, default_level: Level) -> CommandSpec {
        let (name, chinese, english) = match self {
            Self::Help => ("help", "列出命令", "list the commands"),
            Self::Why => ("why", "引用的或最近一条消息是怎么处理的", "what became of the quoted or latest message"),
            Self::Usage => ("usage", "今天的用量", "what today has cost"),
            Self::Reset => ("reset", "重新开始对话", "start the conversation afresh"),
            Self::Stop => ("stop", "取消正在进行的回答", "cancel the answer in progress"),
            Self::Quiet => (
                "quiet",
                "安静一段时间，如 /quiet 1h；/quiet off 恢复",
                "keep quiet, as in /quiet 1h; /quiet off ends it",
            ),
            Self::Mode => {
                ("mode", "查看或切换模式：assistant 或 companion", "show or set the mode: assistant or companion")
            }
            Self::Model => ("model", "查看或切换这里用的模型", "show or set this chat's model"),
            Self::Persona => (
                "persona",
                "列出人设；加上名字或一段描述则切换，/persona default 恢复",
                "list the personas, or switch to one by its name or a description; /persona default goes back",
            ),
            Self::Memory => (
                "memory",
                "查看我记下的关于你的事；/memory off 不再记",
                "List what I keep about you; /memory off opts out",
            ),
            Self::Forget => ("forget", "删除我记下的关于你的事", "Erase what I keep about you"),
            Self::Requests => (
                "requests",
                "列出待处理的好友申请、邀请和入群申请",
                "list the friend requests, invitations and requests to join",
            ),
            Self::Accept => ("accept", "同意一条申请，如 /accept r1234", "accept a request, as in /accept r1234"),
            Self::Reject => ("reject", "拒绝一条申请", "reject a request"),
        };
        CommandSpec { name: name.into(), help_zh: chinese.into(), help_en: english.into(), default_level }
    }
}
