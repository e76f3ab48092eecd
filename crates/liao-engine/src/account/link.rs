//! An account's connection to its platform. Being connected and being logged in are two things.

use std::sync::Arc;

use liao_core::platform::{Capabilities, Platform};
use tokio::sync::watch;

#[derive(Default)]
pub struct Link(watch::Sender<State>);

struct State {
    /// Those of the latest platform, which an answer is shaped by even while that is away.
    capabilities: Arc<Capabilities>,
    platform: Option<Arc<dyn Platform>>,
    logged_out: bool,
}

impl Default for State {
    fn default() -> Self {
        Self { capabilities: Arc::new(Capabilities::named("")), platform: None, logged_out: false }
    }
}

impl State {
    fn ready(&self) -> Option<Arc<dyn Platform>> {
        self.platform.clone().filter(|_| !self.logged_out)
    }
}

impl Link {
    pub fn attach(&self, platform: Arc<dyn Platform>) {
        let capabilities = Arc::new(platform.capabilities());
        self.0.send_replace(State { capabilities, platform: Some(platform), logged_out: false });
    }

    /// False if the account has connected anew since.
    pub fn detach(&self, gone: &Arc<dyn Platform>) -> bool {
        self.0.send_if_modified(|state| state.platform.take_if(|current| Arc::ptr_eq(current, gone)).is_some())
    }

    pub fn set_logged_in(&self, logged_in: bool) {
        self.0.send_if_modified(|state| std::mem::replace(&mut state.logged_out, !logged_in) == logged_in);
    }

    pub fn capabilities(&self) -> Arc<Capabilities> {
        self.0.borrow().capabilities.clone()
    }

    pub fn platform(&self) -> Option<Arc<dyn Platform>> {
        self.0.borrow().platform.clone()
    }

    /// The platform, while it can take a message.
    pub fn ready(&self) -> Option<Arc<dyn Platform>> {
        self.0.borrow().ready()
    }

    pub async fn until_ready(&self) -> Arc<dyn Platform> {
        let mut state = self.0.subscribe();
        loop {
            if let Some(platform) = state.borrow_and_update().ready() {
                return platform;
            }
            // The sender is in `self`, so it cannot be gone.
            let _ = state.changed().await;
        }
    }

    /// Resolves once the platform can take no message.
    pub fn until_down(&self) -> impl Future<Output = ()> + use<> {
        let mut state = self.0.subscribe();
        async move { drop(state.wait_for(|state| state.ready().is_none()).await) }
    }
}
