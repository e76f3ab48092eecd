//! Where stickers are of use.

use liao_core::{bot::Accounts, pipeline::Scope, platform::PartKind};

use crate::platform_media;

/// Whether the chat's platform takes pictures.
pub fn can_be_sent(accounts: &dyn Accounts, scope: &Scope) -> bool {
    platform_media::takes(accounts, scope, PartKind::Picture)
}
