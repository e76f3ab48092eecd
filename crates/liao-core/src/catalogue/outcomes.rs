//! The words for outcomes.

use crate::{
    catalogue::{Language, Localize},
    outcome::Outcome,
};

impl Outcome {
    /// One line that anyone may read.
    pub fn summary(&self, language: Language) -> &'static str {
        use Outcome::*;
        let (chinese, english) = match self {
            Received | Waiting => ("正在处理", "Being handled"),
            Unsure { .. } => ("正在判断是不是在对我说话", "Judging whether it is meant for me"),
            NotAddressed => ("没有叫到我", "Not addressed to me"),
            ChatNotAllowed { .. } => ("不在允许的范围内", "This chat or sender is not allowed"),
            Consumed { .. } => ("已由命令或插件处理", "Handled by a command or plugin"),
            AnsweredBy { .. } => ("已由下游机器人回复", "Answered by a bot behind liao"),
            LeftTo { .. } => {
                ("已交给下游机器人，它还没有回复", "Left to a bot behind liao, which has not answered yet")
            }
            TakenBack => ("消息已撤回", "Recalled by its sender"),
            Merged { .. } => ("和另一条消息一起处理了", "Handled together with another message"),
            Declined { .. } => ("判断后决定不插话", "Decided not to join in"),
            JoinedIn { .. } => ("判断后决定插话", "Decided to join in"),
            CoolingDown { .. } => ("休息中，稍后处理", "Resting; it will be handled afterwards"),
            Delayed { .. } => ("消息太频繁，稍后处理", "Too many messages, too quickly; it is handled afterwards"),
            RateLimited { .. } | Flooded => ("消息太频繁", "Too many messages, too quickly"),
            OverBudget { .. } => ("今天的额度用完了", "Today's budget is spent"),
            Muted => ("我被禁言了", "Muted in this group"),
            Quiet => ("有人让我安静一会儿", "Asked to keep quiet"),
            Expired => ("消息太久远，不再回复", "Too old to answer"),
            Passed => ("模型看过了，选择不回复", "The model read it and chose not to speak"),
            Acted => {
                ("没有说话，用表情回应或别的动作代替了", "Answered with a reaction or another action, and no words")
            }
            NotPosted => (
                "模型写了回复，但没有调用 send_text，所以没有发出",
                "The model wrote something without calling send_text, so it was not posted",
            ),
            Reconsidered => (
                "本来想插话，看了新消息后决定不说了",
                "It had a remark ready, and dropped it after reading the newer messages",
            ),
            Repeated => ("想说的话刚刚说过，没有再发", "It had just said the same, so it did not say it again"),
            Shadowed => (
                "影子模式：想好了要说的话，但只显示在控制台里",
                "Shadow mode: it had a remark, which appears only in the dashboard",
            ),
            ShadowRemark => {
                ("影子发言：没有发出，群里看不到", "Shadow remark: not sent, and nobody in the chat saw it")
            }
            ProviderFailed { .. } => ("模型调用失败", "The model call failed"),
            Refused => ("被模型服务的内容审核拒绝", "Refused by the provider's content filter"),
            TooManySteps => ("步骤太多，没有做完", "It took too many steps"),
            Aborted { .. } => ("处理被中止", "The run was ended early"),
            Sending => ("回复等待发送", "The answer is about to be sent"),
            Postponed => (
                "平台不允许在这里主动发消息，等有人再发消息时发出",
                "The platform allows only replies here, so it waits for the next message",
            ),
            Sent => ("已发送", "Sent"),
            SendUnconfirmed => ("已发出，但没有收到确认", "Sent, but never confirmed"),
            SendFailed { .. } => ("发送被平台拒绝", "The platform refused the answer"),
            Blocked => ("回复含有屏蔽词，没有发送", "The answer held a blocked word"),
        };
        language.pick(chinese, english)
    }

    /// Causes and numbers. They can quote a provider, so only admins should see them.
    pub fn detail(&self, language: Language) -> Option<String> {
        use Outcome::*;
        match self {
            Consumed { by } => Some(by.signature().to_owned()),
            AnsweredBy { bot } | LeftTo { bot } => Some(bot.clone()),
            Declined { reason, .. } | JoinedIn { reason } => Some(reason.localize(language)),
            ProviderFailed { cause } | SendFailed { cause } => Some(cause.localize(language)),
            Aborted { by, reason } => Some(format!("{by}: {}", reason.localize(language))),
            _ => None,
        }
    }
}
