//! The port through which an external plugin gets its way into the HTTP API.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The signature under which the web server registers its [`ApiAccessService`].
pub const API_ACCESS: &str = "web:service:api_access";

/// The type of the service [`API_ACCESS`].
pub type ApiAccessService = Arc<dyn ApiAccess>;

/// A part of the API that a plugin's manifest can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApiScope {
    /// Reading accounts, chats, messages, runs, usage, notes, schedules, plugins and the stream of events.
    Read,
    /// Sending a message.
    Send,
    /// Waking a chat, and pinning text to its prompt.
    Wake,
    /// The plugin's own key-value store.
    Kv,
    /// Sessions on chats of its own.
    Sessions,
    /// Asking a model, with no history and no tools.
    Model,
    /// The chat platform's own actions, as far as [`ApiAccess::allow_actions`] names them.
    Platform,
}

/// Hands out tokens for the API.
pub trait ApiAccess: Send + Sync {
    /// Where the API is, such as `http://127.0.0.1:6701/api/v1`.
    fn url(&self) -> String;

    /// A new token that acts as `plugin`, within `scopes`.
    fn grant(&self, plugin: &str, scopes: &[ApiScope]) -> String;

    /// Gives a token the scope `platform`, for these actions alone.
    fn allow_actions(&self, token: &str, actions: &[String]);

    /// Ends a token.
    fn revoke(&self, token: &str);
}
