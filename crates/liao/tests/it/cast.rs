//! Who plays in the sim on QQ. `forum::cast` has the same names for the second platform.

use liao_core::{
    bot::Clock,
    ids::{AccountId, ChatId, GroupId, UserId},
};
use liao_testkit::sim::RecordingPlatform;

pub const BOT: AccountId = AccountId::onebot(10001);
pub const ADMIN: UserId = UserId::onebot(20000);
pub const LIN: UserId = UserId::onebot(20001);
pub const ZHOU: UserId = UserId::onebot(20002);
pub const GROUP: ChatId = ChatId::group(BOT, GroupId::onebot(30001));

pub const ON_QQ: bool = true;

pub type CastPlatform = RecordingPlatform;

pub fn new_platform(_: Clock) -> CastPlatform {
    RecordingPlatform::new(liao_onebot::capabilities())
}

/// Another account of the bot's.
pub fn account(number: i64) -> AccountId {
    AccountId::onebot(number)
}

/// Anybody else.
pub fn person(number: i64) -> UserId {
    UserId::onebot(number)
}

/// Another group.
pub fn group(number: i64) -> ChatId {
    ChatId::group(BOT, GroupId::onebot(number))
}
