//! Tasks and their models.

use std::{collections::BTreeMap, sync::Arc};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use liao_core::{
    host::{Media, MediaKind, MediaRef},
    model::{CallObserver, Embeddings, ModelError, ModelInfo, ModelRequest, Models, PictureRequest, Reply, Task},
};

use crate::{
    attempts,
    bad_provider::BadProvider,
    complete::Complete,
    embed::Embed,
    generate::{Draw, Speak, drawers},
    http::Clients,
    provider::{Model, Provider},
    rerank::Rerank,
    settings::{ProviderSettings, TaskSettings},
    transcribe::Transcribe,
    validate::validate,
};

/// The models of the settings, by task. Building one does no I/O.
pub struct Router {
    routes: ArcSwap<Routes>,
    media: Arc<dyn Media>,
}

impl Router {
    /// Routes by these settings, and reads the media of requests from `media`.
    pub fn new(
        providers: &[ProviderSettings],
        tasks: &TaskSettings,
        media: Arc<dyn Media>,
    ) -> Result<Self, BadProvider> {
        Ok(Self { routes: ArcSwap::from_pointee(Routes::default().changed(providers, tasks)?), media })
    }

    /// Applies new settings, or none of them. Calls in flight finish as they began, and an unchanged provider keeps
    /// what has been learned about it.
    pub fn reconfigure(&self, providers: &[ProviderSettings], tasks: &TaskSettings) -> Result<(), BadProvider> {
        self.routes.store(Arc::new(self.routes.load().changed(providers, tasks)?));
        Ok(())
    }

    /// The models to try for a task. Those that are resting come last.
    fn candidates(&self, task: &Task) -> Result<Vec<Arc<Model>>, ModelError> {
        let mut models = self.routes.load().for_task(task);
        models.sort_by_cached_key(|model| model.is_resting());
        if models.is_empty() { Err(ModelError::NoModel(task.clone())) } else { Ok(models) }
    }
}

#[async_trait]
impl Models for Router {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        Some(self.candidates(task).ok()?[0].current_info())
    }

    async fn complete(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        attempts::run(&self.candidates(&request.task)?, Complete::new(request, &self.media, observer), observer).await
    }

    async fn embed(&self, texts: &[String], observer: &dyn CallObserver) -> Result<Embeddings, ModelError> {
        attempts::run(&self.candidates(&Task::Embedding)?, Embed::new(texts), observer).await
    }

    async fn rerank(&self, query: &str, texts: &[String], observer: &dyn CallObserver) -> Result<Vec<f32>, ModelError> {
        attempts::run(&self.candidates(&Task::Rerank)?, Rerank { query, texts }, observer).await
    }

    async fn transcribe(&self, voice: &MediaRef, observer: &dyn CallObserver) -> Result<String, ModelError> {
        let models = self.candidates(&Task::Voice)?;
        let audio = self.media.for_model(voice).await.map_err(|error| ModelError::Failed(error.to_string()))?;
        attempts::run(&models, Transcribe::new(audio)?, observer).await
    }

    async fn draw(&self, request: &PictureRequest, observer: &dyn CallObserver) -> Result<MediaRef, ModelError> {
        let models = drawers(self.candidates(&Task::Image)?, !request.originals.is_empty())?;
        let mut originals = Vec::new();
        for picture in &request.originals {
            originals.push(self.media.for_model(picture).await.map_err(|error| ModelError::Failed(error.to_string()))?);
        }
        let made = attempts::run(&models, Draw { prompt: &request.prompt, originals: &originals }, observer).await?;
        made.store(&*self.media, MediaKind::Image).await
    }

    async fn speak(
        &self,
        text: &str,
        voice: Option<&str>,
        observer: &dyn CallObserver,
    ) -> Result<MediaRef, ModelError> {
        let made = attempts::run(&self.candidates(&Task::Speech)?, Speak::new(text, voice), observer).await?;
        made.store(&*self.media, MediaKind::Audio).await
    }
}

#[derive(Default)]
pub(crate) struct Routes {
    models: Vec<Arc<Model>>,
    tasks: BTreeMap<Task, Vec<Arc<Model>>>,
    clients: Arc<Clients>,
}

impl Routes {
    pub(crate) fn changed(&self, providers: &[ProviderSettings], tasks: &TaskSettings) -> Result<Self, BadProvider> {
        validate(providers, tasks)?;
        let mut routes = Self { clients: self.clients.clone(), ..Self::default() };
        for settings in providers {
            let provider = match self.models.iter().find(|model| model.provider.settings == *settings) {
                Some(unchanged) => unchanged.provider.clone(),
                None => Arc::new(Provider::new(settings, self.clients.clone())?),
            };
            for model in &settings.models {
                let info = Model::describe(settings, model, tasks.lists(&Task::Vision, &settings.full_name(model)));
                let old =
                    self.named(&info.name).filter(|old| Arc::ptr_eq(&old.provider, &provider) && *old.info == info);
                routes.models.push(match old {
                    Some(unchanged) => unchanged.clone(),
                    None => Arc::new(Model::new(provider.clone(), model, info)?),
                });
            }
        }
        let mut lists = tasks.0.clone();
        lists.insert(Task::Actor, tasks.actors(providers));
        for (task, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            let models = names.iter().filter_map(|name| routes.named(name).cloned()).collect();
            routes.tasks.insert(task, models);
        }
        Ok(routes)
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Arc<Model>> {
        self.models.iter().find(|model| model.info.name == name)
    }

    fn for_task(&self, task: &Task) -> Vec<Arc<Model>> {
        if let Some(models) = self.tasks.get(task) {
            return models.clone();
        }
        match task {
            Task::Actor | Task::Vision | Task::Voice | Task::Embedding | Task::Rerank | Task::Image | Task::Speech => {
                Vec::new()
            }
            Task::Gate | Task::Worker | Task::Utility => self.for_task(&Task::Actor),
            Task::Learning => self.for_task(&Task::Utility),
            Task::Named(name) => self.named(name).map_or_else(Vec::new, |chosen| {
                let fallbacks = self.for_task(&Task::Actor).into_iter().filter(|model| !Arc::ptr_eq(model, chosen));
                std::iter::once(chosen.clone()).chain(fallbacks).collect()
            }),
        }
    }
}
