//! What keeps an account from working, in terms of what its operator can do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why an account does not work as it should. The catalogue has its words and its remedy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Trouble {
    /// The platform's server cannot be reached, or does not answer as it should.
    Unreachable {
        /// What happened.
        cause: String,
    },
    /// The platform does not take the token or the secret.
    BadCredentials,
    /// The platform does not take calls from this machine's address.
    AddressNotAllowed,
    /// The bot may only be used in the platform's sandbox.
    SandboxOnly,
    /// The platform has banned the bot.
    Banned,
    /// The platform ended the connection with a code that forbids trying again.
    Rejected {
        /// The code.
        close_code: u16,
    },
    /// The address for the platform's webhook cannot be listened on.
    CannotListen {
        /// Why not.
        cause: String,
    },
    /// Another program fetches this bot's events too.
    SecondPoller,
    /// The platform posts this bot's events to a webhook of another program's.
    WebhookSet,
    /// The platform hides most group messages from the bot.
    PrivacyMode,
    /// The server is reached, and no account is logged in on it.
    NoLogin,
}

impl Trouble {
    /// Whether the bot works in spite of it.
    pub fn is_warning(&self) -> bool {
        *self == Self::PrivacyMode
    }

    /// [`Unreachable`](Self::Unreachable), for this cause.
    pub fn unreachable(cause: impl ToString) -> Self {
        Self::Unreachable { cause: cause.to_string() }
    }
}
