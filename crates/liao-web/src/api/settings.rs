//! Settings, personas and permissions, as far as [`editable`] lists them.

use axum::{Json, http::StatusCode, response::NoContent};
use liao_core::{
    ids::ChatId,
    routes::{ApiError, Nothing, Text},
    services::{CHAT_EDITOR, ChatEditorService},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Edit,
    editable::{self, Field, Permission},
    error::Result,
    routes::Context,
};

const MAX_EDITS: usize = 100;

/// The settings of the bot or of one chat.
#[derive(Serialize, JsonSchema)]
pub(super) struct Form {
    fields: Vec<Field>,
    /// The persona in force.
    persona: String,
    /// Whether it is its own, rather than its group's, the bot's or the built-in one.
    own_persona: bool,
    /// What `actor_task_name` may be.
    models: Vec<String>,
    /// Why `liao.toml`, as it is on disk, is not in force.
    problem: Option<String>,
}

fn editor(context: &Context) -> Result<ChatEditorService> {
    let missing = || ApiError::new(StatusCode::NOT_FOUND, "the plugin `settings` is off");
    context.bot().registry.snapshot().service(CHAT_EDITOR).ok_or_else(missing)
}

pub(super) async fn get(context: Context, _: Nothing, _: Nothing) -> Result<Json<Form>> {
    let settings = context.bot().settings();
    let view = context.shared.parts.operator.settings();
    Ok(Json(Form {
        fields: editable::fields(&settings, &view),
        persona: settings.chat.persona_text(settings.bot.language).to_owned(),
        own_persona: settings.bot.persona_file.is_some() || settings.chat.persona_file.is_some(),
        models: editor(&context)?.model_choices(),
        problem: view.problem,
    }))
}

pub(super) async fn of_chat(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Form>> {
    let settings = context.bot().settings();
    let own = settings.for_chat(&chat.key);
    let inherited =
        if chat.key.thread().is_some() { settings.for_chat(&chat.key.without_thread()) } else { &settings.chat };
    Ok(Json(Form {
        fields: editable::chat_fields(&settings, &chat.key),
        persona: own.persona_text(settings.bot.language).to_owned(),
        own_persona: own.persona_file != inherited.persona_file,
        models: editor(&context)?.model_choices(),
        problem: context.shared.parts.operator.settings().problem,
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edits {
    /// All are made, or none.
    #[schemars(length(max = MAX_EDITS))]
    edits: Vec<Edit>,
}

pub(super) async fn edit(context: Context, _: Nothing, Edits { edits }: Edits) -> Result<NoContent> {
    if edits.len() > MAX_EDITS {
        return Err(ApiError::bad(format!("`edits` may have {MAX_EDITS} entries at most")));
    }
    let operator = &context.shared.parts.operator;
    if let Some(edit) = editable::refused(&edits, context.bot(), &operator.settings()) {
        return Err(ApiError::forbidden(format!("`{}` can only be set so in liao.toml", edit.path.join("."))));
    }
    operator.edit(edits).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewPersona {
    /// Null goes back to the bot's persona, or for the bot, to the built-in one.
    #[serde(deserialize_with = "Option::deserialize")]
    text: Option<Text<50_000>>,
}

impl NewPersona {
    fn text(&self) -> Option<&str> {
        self.text.as_ref().map(|text| text.0.as_str())
    }
}

pub(super) async fn set_persona(context: Context, _: Nothing, persona: NewPersona) -> Result<NoContent> {
    context.shared.parts.operator.set_persona(persona.text()).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn set_chat_persona(context: Context, chat: ChatId, persona: NewPersona) -> Result<NoContent> {
    editor(&context)?.set_persona(&chat.key, persona.text()).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn permissions(context: Context, _: Nothing, _: Nothing) -> Result<Json<Vec<Permission>>> {
    Ok(Json(editable::permissions(context.bot(), context.language)))
}
