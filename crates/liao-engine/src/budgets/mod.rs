//! Budgets and books. Each attempt at a model call reserves the most that it may cost, and is then booked as it was.

mod allowance;
mod budget;
mod learning;
mod meter;

use std::{sync::Arc, time::Duration};

use liao_core::{
    async_trait,
    bot::PendingPicture,
    host::MediaRef,
    ids::ChatId,
    model::{ModelError, ModelRequest, Models, Output, Payer, PictureRequest, Reply, Task, estimate_tokens},
    store::StoreError,
};
use tokio::sync::mpsc;

use self::allowance::Allowance;
pub use self::meter::{Alert, Meter};
use crate::{outbox::Voice, services::Services};

/// From this share of a budget on, the bot no longer joins in unprompted.
const NEAR_LIMIT: f64 = 0.8;
/// A chat's later messages wait behind one that is being spoken.
const SPEECH_PATIENCE: Duration = Duration::from_secs(25);

pub struct Budgets {
    services: Arc<Services>,
    pub models: Arc<dyn Models>,
    alerts: mpsc::UnboundedSender<Alert>,
}

impl Budgets {
    /// What a provider needs of the admins is sent to `alerts`.
    pub fn new(services: Arc<Services>, models: Arc<dyn Models>, alerts: mpsc::UnboundedSender<Alert>) -> Self {
        Self { services, models, alerts }
    }

    /// A meter for one call of about `input` tokens.
    pub fn meter(&self, payer: Payer, task: Task, input: u64) -> Meter {
        Meter::new(self.services.clone(), self.alerts.clone(), payer, task, input)
    }

    pub async fn complete(&self, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError> {
        self.complete_as(request.task.clone(), payer, request).await
    }

    /// Like [`complete`](Self::complete), booked under the task `booked`.
    pub async fn complete_as(
        &self,
        booked: Task,
        payer: Payer,
        mut request: ModelRequest,
    ) -> Result<Reply, ModelError> {
        request.chat = Some(payer.chat.clone());
        let meter = self.meter(payer, booked, request.estimated_tokens());
        self.models.complete(&request, &meter).await
    }

    /// Like [`complete`](Self::complete), booked as learning and held to its share.
    pub async fn learn(&self, payer: Payer, mut request: ModelRequest) -> Result<Reply, ModelError> {
        let model = self.models.model(&request.task).ok_or_else(|| ModelError::NoModel(request.task.clone()))?;
        let input = request.estimated_tokens();
        learning::check_share(&self.services, &payer, &model, input, NEAR_LIMIT).await?;
        request.chat = Some(payer.chat.clone());
        self.models.complete(&request, &self.meter(payer, Task::Learning, input)).await
    }

    pub async fn draw(&self, payer: Payer, request: PictureRequest) -> Result<PendingPicture, ModelError> {
        let allowance = Allowance::take(&self.services, &payer, Output::Picture).await?;
        let meter = self.meter(payer, Task::Image, estimate_tokens(&request.prompt)).making(Output::Picture);
        let models = self.models.clone();
        Ok(Box::pin(allowance.spend_on(async move { models.draw(&request, &meter).await })))
    }

    /// The setting of a budget that is nearly spent for this chat, if one is.
    pub async fn nearly_spent(&self, chat: &ChatId) -> Result<Option<&'static str>, StoreError> {
        let services = &self.services;
        for budget in budget::all_of(services, &Payer { chat: chat.clone(), person: None }) {
            let spent = services.store.spent(services.today(), &budget.budget_scope).await?;
            if let Some(setting) = budget.passed_by(spent, NEAR_LIMIT) {
                return Ok(Some(setting));
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Voice for Budgets {
    async fn speak(&self, payer: Payer, text: &str) -> Result<MediaRef, ModelError> {
        let settings = self.services.settings();
        let voice = settings.for_chat(&payer.chat.key).persona.voice.as_deref();
        let output = Output::Speech(text.chars().count() as u64);
        let allowance = Allowance::take(&self.services, &payer, output).await?;
        let meter = self.meter(payer, Task::Speech, estimate_tokens(text)).making(output);
        let in_time = async {
            let spoken = tokio::time::timeout(SPEECH_PATIENCE, self.models.speak(text, voice, &meter)).await;
            spoken.map_err(|_| ModelError::Failed(format!("no speech within {SPEECH_PATIENCE:?}")))?
        };
        allowance.spend_on(in_time).await
    }
}
