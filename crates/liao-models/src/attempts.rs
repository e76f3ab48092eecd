//! Retry and fallback: one job, tried on a task's models and their keys until it is done.

use std::{sync::Arc, time::Duration};

use liao_core::model::{Attempt, CallObserver, ModelError, ModelInfo, Usage};
use tokio::time::Instant;

use crate::{
    fault::{Fault, Kind},
    http::SentFlag,
    provider::{Key, Model},
};

/// How long a model or key is passed over after a fault that may pass, and after one that needs the admin.
const SHORT_REST: Duration = Duration::from_secs(60);
const LONG_REST: Duration = Duration::from_secs(600);
/// The longest wait for a retry, and the longest while another model stands ready.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT_WITH_FALLBACK: Duration = Duration::from_secs(2);

/// Work that any model of a task can do.
pub(crate) trait Job: Send {
    type Output: Send;

    /// Forgets what was particular to the model before.
    fn change_model(&mut self) {}

    fn attempt(
        &mut self,
        model: &Model,
        key: &Key,
        sent_flag: &SentFlag,
    ) -> impl Future<Output = Result<(Self::Output, Option<Usage>), Fault>> + Send;

    /// Changes the request so that it may avoid `fault`, if there is a change that it has not yet tried.
    fn adapt(&mut self, _fault: &Fault, _model: &Model) -> bool {
        false
    }
}

pub(crate) async fn run<J: Job>(
    models: &[Arc<Model>],
    mut job: J,
    observer: &dyn CallObserver,
) -> Result<J::Output, ModelError> {
    let mut failures = Vec::new();
    let mut rejections = 0;
    for (position, model) in models.iter().enumerate() {
        let has_fallback = models[position + 1..].iter().any(|next| !next.is_resting());
        job.change_model();
        match (ModelAttempts { model, observer, has_fallback }).run(&mut job).await {
            Err(ModelError::Failed(why)) => failures.push(why),
            Err(ModelError::Rejected(why)) => {
                failures.push(why);
                rejections += 1;
            }
            outcome => return outcome,
        }
    }
    let why = failures.join("; ");
    Err(if rejections == failures.len() { ModelError::Rejected(why) } else { ModelError::Failed(why) })
}

/// A job's attempts on one model.
struct ModelAttempts<'a> {
    model: &'a Model,
    observer: &'a dyn CallObserver,
    has_fallback: bool,
}

impl ModelAttempts<'_> {
    async fn run<J: Job>(&self, job: &mut J) -> Result<J::Output, ModelError> {
        let Self { model, observer, .. } = *self;
        let keys = &model.provider.keys;
        let name = model.info.name.as_str();
        let mut untried: Vec<_> = (0..keys.len()).collect();
        untried.sort_by_cached_key(|key| keys[*key].health.is_resting());
        let mut untried = untried.into_iter().peekable();
        let mut key = untried.next().expect("a provider has a key");
        let mut retries = 0;
        loop {
            observer.before_attempt(&model.info).await?;
            let mut report = AttemptReport::new(&model.info, observer);
            let fault = match job.attempt(model, &keys[key], &report.sent_flag).await {
                Ok((output, usage)) => {
                    report.usage = usage;
                    report.error = None;
                    model.health.recover(name);
                    keys[key].health.recover(name);
                    return Ok(output);
                }
                Err(fault) => fault,
            };
            let why = model.redact(&fault.message);
            tracing::warn!(model = name, kind = ?fault.kind, "model call failed: {why}");
            report.usage = fault.usage;
            report.error = Some(why.clone());
            report.refused = fault.status.is_some();
            // A call that timed out while it waited its turn says nothing about the model.
            if fault.kind == Kind::TimedOut && report.sent_flag.is_set() {
                model.health.rest(SHORT_REST);
            }
            drop(report);
            if job.adapt(&fault, model) {
                continue;
            }
            self.note_trouble(&fault, key, &why);
            let may_do_better = |next: &usize| match fault.kind {
                Kind::BadKey | Kind::NoCredit => true,
                Kind::RateLimited => !keys[*next].health.is_resting(),
                _ => false,
            };
            if let Some(next) = untried.next_if(may_do_better) {
                key = next;
                continue;
            }
            let why = format!("{name}: {why}");
            match fault.kind {
                Kind::Overflow => return Err(ModelError::Overflow(why)),
                Kind::Filtered => return Err(ModelError::Filtered(why)),
                Kind::Rejected => return Err(ModelError::Rejected(why)),
                Kind::Passing | Kind::RateLimited => match self.wait_before_retry(&fault, retries) {
                    Some(wait) => {
                        tokio::time::sleep(wait).await;
                        retries += 1;
                        continue;
                    }
                    None => model.health.rest(rest_after(&fault)),
                },
                _ => {}
            }
            return Err(ModelError::Failed(why));
        }
    }

    /// Rests the key or model that is to blame, and tells the admin of what only they can mend.
    fn note_trouble(&self, fault: &Fault, key: usize, why: &str) {
        let model = self.model;
        let provider = &self.model.provider;
        let name = &model.info.name;
        let key_health = &provider.keys[key].health;
        let which_key = || match provider.keys.len() {
            1 => format!("The key of the provider `{}`", provider.settings.name),
            _ => format!("Key {} of the provider `{}`", key + 1, provider.settings.name),
        };
        let (health, problem) = match fault.kind {
            Kind::BadKey => (key_health, format!("{} was refused; check `api_key`", which_key())),
            Kind::NoCredit => (key_health, format!("{} is out of credit", which_key())),
            Kind::NoSuchModel => (&model.health, format!("`{name}` is not available; check its name and `base_url`")),
            Kind::RateLimited if provider.keys.len() > 1 => return key_health.rest(rest_after(fault)),
            _ => return,
        };
        health.rest(LONG_REST);
        if self.observer.takes_alerts() && health.report(name) {
            self.observer.alert(&format!("{problem}. ({why})"));
        }
    }

    fn wait_before_retry(&self, fault: &Fault, retries: u32) -> Option<Duration> {
        let settings = &self.model.provider.settings;
        let (allowed, longest) = match self.has_fallback {
            true => (settings.retries.min(1), LONGEST_WAIT_WITH_FALLBACK),
            false => (settings.retries, LONGEST_WAIT),
        };
        let backoff = Duration::from_millis(settings.retry_delay_ms << retries).mul_f64(0.75 + fastrand::f64() / 2.0);
        let wait = fault.retry_after.unwrap_or_default().max(backoff.min(longest));
        (retries < allowed && wait <= longest).then_some(wait)
    }
}

fn rest_after(fault: &Fault) -> Duration {
    fault.retry_after.unwrap_or(SHORT_REST).min(LONG_REST)
}

/// Reports an attempt when dropped, so that a cancelled call is reported too.
struct AttemptReport<'a> {
    model: &'a Arc<ModelInfo>,
    observer: &'a dyn CallObserver,
    began: Instant,
    usage: Option<Usage>,
    sent_flag: SentFlag,
    /// Whether the provider answered with an error, for which it charges nothing.
    refused: bool,
    error: Option<String>,
}

impl<'a> AttemptReport<'a> {
    fn new(model: &'a Arc<ModelInfo>, observer: &'a dyn CallObserver) -> Self {
        Self {
            model,
            observer,
            began: Instant::now(),
            usage: None,
            sent_flag: SentFlag::default(),
            refused: false,
            error: Some("cancelled".into()),
        }
    }
}

impl Drop for AttemptReport<'_> {
    fn drop(&mut self) {
        let model = self.model.clone();
        let elapsed = self.began.elapsed();
        self.observer.after_attempt(Attempt {
            model,
            usage: self.usage,
            billable: self.sent_flag.is_set() && !self.refused,
            elapsed,
            error: self.error.take(),
        });
    }
}
