//! What is said about newcomers, requests and moderation.

use liao_core::{
    catalogue::{Language, Localize},
    message::RequestKind,
    outcome::Cause,
    platform::PlatformError,
};

pub(crate) enum GroupLine {
    /// In place of a name that is not known.
    Newcomer,
    ThisGroup,
    BetweenNames,
    /// These four follow an @ of the member.
    ConfirmRemoval,
    ConfirmMute(u32),
    ConfirmUnmute,
    ConfirmTakeBack,
    HowToConfirm,
    Done,
    Cancelled,
    Unconfirmed,
    NotDone,
}

impl Localize for GroupLine {
    fn localize(&self, language: Language) -> String {
        let (chinese, english) = match self {
            Self::Newcomer => ("新朋友", "newcomer"),
            Self::ThisGroup => ("本群", "the group"),
            Self::BetweenNames => ("、", ", "),
            Self::ConfirmRemoval => (" 将被移出本群。", " will be removed from the group. "),
            Self::ConfirmMute(minutes) => {
                let (count, chinese, english) = match minutes {
                    _ if minutes % 1440 == 0 => (minutes / 1440, "天", "d"),
                    _ if minutes % 60 == 0 => (minutes / 60, "小时", "h"),
                    _ => (*minutes, "分钟", "min"),
                };
                return language
                    .pick(format!(" 将被禁言 {count} {chinese}。"), format!(" will be muted for {count} {english}. "));
            }
            Self::ConfirmUnmute => (" 将被解除禁言。", " will be unmuted. "),
            Self::ConfirmTakeBack => (" 的这条消息将被撤回。", " will have this message taken back. "),
            Self::HowToConfirm => {
                ("请在两分钟内回复「确认」或「取消」。", "Reply \"confirm\" or \"cancel\" within two minutes.")
            }
            Self::Done => ("已执行。", "Done."),
            Self::Cancelled => ("已取消。", "Cancelled."),
            Self::Unconfirmed => ("平台没有确认，请看一下是否生效。", "The platform did not confirm it. Please check."),
            Self::NotDone => (
                "没有执行：我可能已不是管理员，或者平台拒绝了。",
                "Not done: I may no longer be an admin, or the platform refused.",
            ),
        };
        language.pick(chinese, english).to_owned()
    }
}

pub(crate) enum RequestLine<'a> {
    Asks { id: &'a str, asks: RequestKind, person: &'a str, group: &'a str },
    Comment(&'a str),
    GroupNotAllowed,
    HowToDecide(&'a str),
    HowToChoose,
    More(usize),
    TooMany,
    NoneWaiting,
    NotFound,
    OnlyInPrivate,
    Accepted(&'a str),
    Rejected(&'a str),
    Failed(&'a PlatformError),
}

impl Localize for RequestLine<'_> {
    fn localize(&self, language: Language) -> String {
        let fixed = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Self::Asks { id, asks: RequestKind::Friend, person, .. } => {
                language.pick(format!("[{id}] {person} 想加我为好友"), format!("[{id}] {person} wants to be my friend"))
            }
            Self::Asks { id, asks: RequestKind::Join, person, group } => language
                .pick(format!("[{id}] {person} 申请加入群 {group}"), format!("[{id}] {person} asks to join {group}")),
            Self::Asks { id, asks: RequestKind::Invitation, person, group } => language.pick(
                format!("[{id}] {person} 邀请我加入群 {group}"),
                format!("[{id}] {person} invites me to {group}"),
            ),
            Self::Comment(comment) => language.pick(format!("留言：{comment}"), format!("They wrote: {comment}")),
            Self::GroupNotAllowed => fixed(
                "这个群不在 limits.allow_groups 里，加进去之前我不会在那里说话。",
                "That group is not in limits.allow_groups, so I will be silent there until you add it.",
            ),
            Self::HowToDecide(id) => language.pick(
                format!("同意请发 /accept {id}，拒绝请发 /reject {id}"),
                format!("Send /accept {id} or /reject {id}"),
            ),
            Self::HowToChoose => fixed(
                "发 /accept 或 /reject，后面加方括号里的编号。",
                "Send /accept or /reject with the id in brackets.",
            ),
            Self::More(count) => {
                language.pick(format!("还有 {count} 条，见控制台。"), format!("The dashboard shows {count} more."))
            }
            Self::TooMany => fixed(
                "申请有点多，接下来十分钟不再逐条通知。发 /requests 或到控制台查看。",
                "Many requests are coming, so for ten minutes I will not tell you of each. See /requests or the dashboard.",
            ),
            Self::NoneWaiting => fixed("没有待处理的申请。", "No request is waiting."),
            Self::NotFound => fixed(
                "没有这条申请，可能已经处理过了。发 /requests 查看。",
                "There is no such request; it may have been decided. See /requests.",
            ),
            Self::OnlyInPrivate => fixed("请私聊我处理申请。", "Requests are decided in a private chat."),
            Self::Accepted(id) => language.pick(format!("已同意 {id}。"), format!("Accepted {id}.")),
            Self::Rejected(id) => language.pick(format!("已拒绝 {id}。"), format!("Rejected {id}.")),
            Self::Failed(PlatformError::NotConnected) => fixed(
                "收到这条申请的账号现在没有连接，请稍后再试。",
                "The account that got this request is not connected. Try again later.",
            ),
            Self::Failed(error) => language.pick(
                format!(
                    "没有成功（{}）。如果它已过期或已在别处处理，拒绝即可把它从列表里去掉。",
                    Cause::from(*error).localize(language)
                ),
                format!(
                    "That did not work ({error}). If it has expired or was decided elsewhere, reject it to drop it."
                ),
            ),
        }
    }
}
