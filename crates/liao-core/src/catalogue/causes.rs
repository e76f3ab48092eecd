//! The words for causes.

use std::fmt;

use crate::{
    catalogue::{Language, Localize},
    outcome::Cause,
};

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.localize(Language::En))
    }
}

impl Localize for Cause {
    fn localize(&self, language: Language) -> String {
        use Cause::*;
        let pick = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Addressed => pick("叫到了我", "addressed"),
            NoOpenTalk => pick("只有表情和笑声，或者是在对别人说话", "only stickers, laughter or talk aimed at others"),
            QuietHours { hours } => language.pick(format!("安静时段是 {hours}"), format!("quiet hours are {hours}")),
            HourlyCap { said, allowed } => language.pick(
                format!("最近一小时已主动发言 {said} 条，上限是 {allowed} 条"),
                format!("{said} unprompted messages in the last hour, of {allowed} allowed"),
            ),
            ShareCap { own, of, max_share } => language.pick(
                format!("最近 {of} 条消息里有 {own} 条是机器人主动说的，占比上限是 {max_share}"),
                format!("{own} of the last {of} messages are the bot's own remarks; its share may be {max_share}"),
            ),
            BackingOff { ignored, seconds_left } => language.pick(
                format!("最近 {ignored} 次发言没人理会，再等 {seconds_left} 秒"),
                format!("its last {ignored} remarks were ignored; backing off for another {seconds_left} s"),
            ),
            BudgetLow => {
                pick("额度快用完了，留给主动提问的人", "the budget is nearly spent, and is kept for those who ask")
            }
            BudgetSpent => pick("额度用完了", "the budget is spent"),
            LetThrough { chance, rolled } => language.pick(
                format!("没有经过判断模型，直接放行（概率 {chance:.2}，随机数 {rolled:.2}）"),
                format!("let through without a judge (chance {chance:.2}, rolled {rolled:.2})"),
            ),
            AfterRoll { cause, chance, rolled } => {
                let cause = cause.localize(language);
                language.pick(
                    format!("{cause}（跳过判断的概率 {chance:.2}，随机数 {rolled:.2}）"),
                    format!("{cause} (chance to skip the judge {chance:.2}, rolled {rolled:.2})"),
                )
            }
            FollowUp => pick("接着它的话在说", "it goes on from what the bot said"),
            CanAnswer => pick("有人在问它答得上来的问题", "someone asks what it can answer"),
            AfterEstimate { cause, for_bot } => {
                let cause = cause.localize(language);
                language.pick(
                    format!("{cause}（是在对我说话的概率 {for_bot:.2}）"),
                    format!("{cause} (chance that it is meant for the bot {for_bot:.2})"),
                )
            }
            LongExchange => pick(
                "已经连续聊了很多轮，请 @ 我，或者歇一分钟再聊",
                "after so many turns without a break, it takes an @ or a minute's pause",
            ),
            Judged { reason } => language.pick(format!("判断模型：{reason}"), format!("judge: {reason}")),
            JudgeFailed => pick("判断模型调用失败", "the judge's model call failed"),
            NoVerdict => pick("判断模型没有给出结论", "the judge's answer was not a verdict"),
            GateFailed { error } => pick("判断是否插话时出错：", "the gate ") + &language.translate(error),
            MovedOn { waiting } => language.pick(
                format!("群里已经聊到别处了：有超过 {waiting} 条消息在等待"),
                format!("the group has moved on: over {waiting} messages wait"),
            ),
            RunUnfinished => pick("读到它的那次处理没有完成", "the run that read it did not finish"),
            Stopped => pick("对话被叫停或重置了", "the chat was told to stop, or was reset"),
            Reset => pick("对话被重置了", "the chat was reset"),
            Restarted => pick("还没轮到它发送，liao 就重启了", "liao was restarted before its turn came"),
            StoreFailed => pick("数据库出错", "the store failed"),
            Unreadable => pick("保存的处理结果无法读取", "the stored outcome cannot be read"),
            NoModel { task } => {
                language.pick(format!("任务 `{task}` 没有设置模型"), format!("no model is set for the task `{task}`"))
            }
            ContextTooLong { words } => pick("上下文太长：", "the context is too long: ") + words,
            GatewayRefused { words } => pick("网关拒绝了：", "the gateway refused: ") + words,
            Unsupported => pick("这个平台不支持", "this platform cannot do that"),
            Other(words) => language.translate(words),
        }
    }
}
