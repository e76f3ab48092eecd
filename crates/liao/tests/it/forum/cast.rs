//! Who plays in the sim on the forum. Its `GROUP` is a thread.

use liao_core::{
    bot::Clock,
    ids::{AccountId, ChatId, ChatKey, GroupId, ThreadId, UserId},
};
use liao_testkit::sim::Forum;

pub const BOT: AccountId = AccountId::from_static("forum:0B7C51E2A94D4F6E8C13D5F7092A4B6C");
pub const ADMIN: UserId = UserId::from_static("forum:AD31F08E6B2C47D59A0E7C1B3F5D8246");
pub const LIN: UserId = UserId::from_static("forum:E4F5A1B2C3D4E5F60718293A4B5C6D7E");
pub const ZHOU: UserId = UserId::from_static("forum:@zhou:example.org");
pub const GROUP: ChatId = ChatId {
    account: BOT,
    key: ChatKey::Thread(GroupId::from_static("forum:lounge"), ThreadId::from_static("general")),
};

pub const ON_QQ: bool = false;

pub type CastPlatform = Forum;

pub fn new_platform(clock: Clock) -> CastPlatform {
    Forum::new(clock)
}

/// Another account of the bot's.
pub fn account(number: i64) -> AccountId {
    AccountId::new(&Forum::realm(), &format!("bot.{number}")).unwrap()
}

/// Anybody else.
pub fn person(number: i64) -> UserId {
    UserId::new(&Forum::realm(), &format!("member.{number}")).unwrap()
}

/// Another group.
pub fn group(number: i64) -> ChatId {
    ChatId::group(BOT, GroupId::new(&Forum::realm(), &format!("board.{number}")).unwrap())
}
