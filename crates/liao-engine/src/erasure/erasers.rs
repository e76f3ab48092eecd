//! Calls the plugins' erasers until each has succeeded.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use liao_core::{
    erasure::{Erased, Eraser},
    plugin::{Registered, Registry},
};
use serde::{Deserialize, Serialize};

use crate::services::contain::contained;

const DEADLINE: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
/// After about a day of attempts, a plugin that is not loaded counts as removed.
const ATTEMPTS_WHILE_MISSING: u32 = 32;

/// An erasure that only some plugins have yet to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unfinished {
    erased: Erased,
    plugins: Vec<String>,
    attempts: u32,
}

/// Calls every eraser, and returns what is left to do.
pub async fn call_all(registry: &Registry, erased: &Erased) -> Option<Unfinished> {
    let plugins = failing(registry.snapshot().erasers.iter(), erased).await;
    (!plugins.is_empty()).then(|| Unfinished { erased: erased.clone(), plugins, attempts: 1 })
}

impl Unfinished {
    pub fn delay(&self) -> Duration {
        FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.attempts.saturating_sub(1))).min(LONGEST_RETRY)
    }

    pub async fn try_again(self, registry: &Registry) -> Option<Self> {
        let components = registry.snapshot();
        let eraser_of = |plugin: &String| components.erasers.iter().find(|eraser| *eraser.signature.plugin == **plugin);
        let loaded: Vec<_> = self.plugins.iter().filter_map(eraser_of).collect();
        let mut plugins = failing(loaded.into_iter(), &self.erased).await;
        if self.attempts < ATTEMPTS_WHILE_MISSING {
            plugins.extend(self.plugins.iter().filter(|plugin| eraser_of(plugin).is_none()).cloned());
        }
        (!plugins.is_empty()).then(|| Self { plugins, attempts: self.attempts + 1, ..self })
    }
}

/// Calls `erasers`, and names the plugins of those that failed.
async fn failing<'a>(erasers: impl Iterator<Item = &'a Registered<Arc<dyn Eraser>>>, erased: &Erased) -> Vec<String> {
    let mut calls = Vec::new();
    for eraser in erasers {
        calls.push(async move {
            let error = contained(DEADLINE, eraser.item.erase(erased)).await.err()?;
            tracing::error!(chat = %erased.chat, "{} failed, and will be called again: {error:#}", eraser.signature);
            Some(eraser.signature.plugin.to_string())
        });
    }
    join_all(calls).await.into_iter().flatten().collect()
}
