//! What a chat's platform takes beside text.

use liao_core::{bot::Accounts, pipeline::Scope, platform::PartKind};

/// Whether the chat's platform takes this kind of media. While it is not connected, it counts as taken, so that an
/// outage does not change the prompt's prefix.
pub(crate) fn takes(accounts: &dyn Accounts, scope: &Scope, kind: PartKind) -> bool {
    let platform = accounts.platform(&scope.chat.account);
    platform.is_none_or(|platform| platform.capabilities().media.contains(&kind))
}
