//! The persona of the bot or of a chat, and the library in `personas/`.

use std::path::Path;

use axum::{Json, response::NoContent};
use base64::{Engine, engine::general_purpose::STANDARD};
use liao_core::{
    ids::ChatId,
    routes::{ApiError, Name, Nothing, Text},
    services::PersonaChoice,
    settings::{ChatSettings, Settings},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PersonaSource, error::Result, routes::Context};

/// A file of 20 MB as base64.
pub(super) const UPLOAD_BODY: usize = 27 << 20;

/// The persona in force, and what could take its place.
#[derive(Serialize, JsonSchema)]
pub(super) struct PersonaForm {
    /// The text of the persona in force.
    persona: String,
    /// Whether it is its own, rather than its group's, the bot's or the built-in one.
    own_persona: bool,
    /// Its own name, if it has one.
    persona_name: Option<String>,
    /// Its own aliases.
    persona_aliases: Vec<String>,
    /// Its voice, if it names one.
    persona_voice: Option<String>,
    /// Whether it is read from a character card.
    persona_is_card: bool,
    /// Its file, if it is one of `personas`.
    persona_file: Option<String>,
    /// What can be chosen.
    personas: Vec<PersonaChoice>,
}

impl PersonaForm {
    pub fn new(settings: &Settings, table: &ChatSettings, own_persona: bool, personas: Vec<PersonaChoice>) -> Self {
        let path = table.persona_file.as_ref().or(settings.bot.persona_file.as_ref());
        let is_in_force = |file: &&String| path.is_some_and(|path| path.ends_with(Path::new("personas").join(file)));
        Self {
            persona: table.persona_text(settings.bot.language).to_owned(),
            own_persona,
            persona_name: table.persona.name.clone(),
            persona_aliases: table.persona.aliases.clone(),
            persona_voice: table.persona.voice.clone(),
            persona_is_card: table.persona.card.is_some(),
            persona_file: personas.iter().map(|choice| &choice.file).find(is_in_force).cloned(),
            personas,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewPersona {
    /// Null goes back to the bot's persona, or for the bot, to the built-in one.
    #[serde(deserialize_with = "Option::deserialize")]
    text: Option<Text<50_000>>,
    /// Its own name, in place of the bot's.
    name: Option<Text<32>>,
    /// Other names that people call it.
    #[serde(default)]
    aliases: Vec<Text<32>>,
    /// The name of its voice at the provider of the `speech` task.
    voice: Option<Text<200>>,
}

impl NewPersona {
    fn content(&self, context: &Context) -> Option<String> {
        let name = self.name.as_ref().map_or("", |name| &name.0);
        let aliases: Vec<_> = self.aliases.iter().map(|alias| alias.0.as_str()).collect();
        let voice = self.voice.as_ref().map_or("", |voice| &voice.0);
        Some(context.shared.parts.operator.persona_with_names(name, &aliases, voice, &self.text.as_ref()?.0))
    }
}

pub(super) async fn set(context: Context, _: Nothing, persona: NewPersona) -> Result<NoContent> {
    let content = persona.content(&context);
    context.shared.parts.operator.set_persona(content.as_deref()).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn set_in_chat(context: Context, chat: ChatId, persona: NewPersona) -> Result<NoContent> {
    let content = persona.content(&context);
    context.editor()?.set_persona(&chat.key, content.as_deref()).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ChosenPersona {
    /// The name of a file in `personas/`.
    file: Text<255>,
}

pub(super) async fn choose(context: Context, _: Nothing, chosen: ChosenPersona) -> Result<NoContent> {
    context.shared.parts.operator.choose_persona(&chosen.file.0).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn choose_in_chat(context: Context, chat: ChatId, chosen: ChosenPersona) -> Result<NoContent> {
    context.editor()?.choose_persona(&chat.key, &chosen.file.0).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn list(context: Context, _: Nothing, _: Nothing) -> Result<Json<Vec<PersonaChoice>>> {
    Ok(Json(context.shared.parts.operator.personas().await))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PersonaUpload {
    /// The file's name. It only helps to name a persona that has no name of its own.
    name: Option<Name>,
    /// A character card as PNG or JSON, or a text, of at most 20 MB, in base64.
    data: String,
}

pub(super) async fn add(context: Context, _: Nothing, upload: PersonaUpload) -> Result<Json<PersonaChoice>> {
    let bytes =
        STANDARD.decode(upload.data).map_err(|error| ApiError::bad(format!("`data` is not base64: {error}")))?;
    let name = upload.name.map(|name| name.0).unwrap_or_default();
    add_from(&context, PersonaSource::Upload { name, bytes }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CardCopy {
    /// The file of a character card in `personas/`.
    file: Text<255>,
    /// The copy's name, in place of the card's.
    name: Option<Text<32>>,
    /// The copy's aliases.
    #[serde(default)]
    aliases: Vec<Text<32>>,
    /// The copy's voice. If unset, the card's own.
    voice: Option<Text<200>>,
}

pub(super) async fn copy(context: Context, _: Nothing, copy: CardCopy) -> Result<Json<PersonaChoice>> {
    let name = copy.name.map(|name| name.0).unwrap_or_default();
    let aliases = copy.aliases.into_iter().map(|alias| alias.0).collect();
    let voice = copy.voice.map(|voice| voice.0).unwrap_or_default();
    add_from(&context, PersonaSource::RenamedCard { file: copy.file.0, name, aliases, voice }).await
}

async fn add_from(context: &Context, source: PersonaSource) -> Result<Json<PersonaChoice>> {
    context.shared.parts.operator.add_persona(source, context.language).await.map(Json).map_err(ApiError::rejected)
}
