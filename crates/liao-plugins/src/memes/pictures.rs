//! Where stickers are of use.

use liao_core::{bot::Accounts, pipeline::Scope, platform::PartKind};

/// Whether the chat's platform takes pictures. While it is not connected, they count as taken, so that an outage does
/// not change the prompt's prefix where stickers are in use.
pub fn can_be_sent(accounts: &dyn Accounts, scope: &Scope) -> bool {
    let platform = accounts.platform(&scope.chat.account);
    platform.is_none_or(|platform| platform.capabilities().media.contains(&PartKind::Picture))
}
