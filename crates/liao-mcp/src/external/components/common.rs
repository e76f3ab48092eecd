//! What all external plugins have in common, and which outlasts their versions.

use liao_core::plugin::{Kv, PluginContext, RegisterError};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{slow::SlowCommands, states::States};

#[derive(Clone)]
pub struct Common {
    /// That of the plugin `external`, which no plugin's token reaches.
    pub(super) kv: Kv,
    pub(super) states: States,
    pub(super) slow: SlowCommands,
    pub(super) is_visitor: bool,
    stopped: CancellationToken,
}

impl Common {
    /// `context` is that of the plugin `external`.
    pub fn register(context: &PluginContext, is_visitor: bool) -> Result<Self, RegisterError> {
        let stopped = CancellationToken::new();
        let states = States::new(context.kv.clone());
        context.registrar.eraser(states.clone())?;
        let slow = SlowCommands::register(context, stopped.clone())?;
        Ok(Self { kv: context.kv.clone(), states, slow, is_visitor, stopped })
    }

    /// Runs `work` to its end, also if its plugin is reloaded meanwhile.
    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<Option<()>> {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(work))
    }

    /// Ends all work that is under way.
    pub fn stop(&self) {
        self.stopped.cancel();
    }
}
