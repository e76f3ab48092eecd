//! Settings and permissions, as far as [`editable`] lists them.

use std::collections::BTreeMap;

use axum::{Json, response::NoContent};
use liao_core::{
    ids::ChatId,
    routes::{ApiError, Nothing},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::personas::PersonaForm;
use crate::{
    Edit, SettingsProblems,
    editable::{self, Field, Permission},
    error::Result,
    routes::Context,
};

const MAX_EDITS: usize = 100;

/// The settings of the bot or of one chat.
#[derive(Serialize, JsonSchema)]
pub(super) struct Form {
    fields: Vec<Field>,
    #[serde(flatten)]
    persona: PersonaForm,
    /// What `actor_task_name` may be.
    models: Vec<String>,
    /// The plugins that are installed, running or not, and whether each is switched on.
    plugins: BTreeMap<String, bool>,
    /// Why `liao.toml`, as it is on disk, is not in force.
    problem: Option<String>,
}

pub(super) async fn get(context: Context, _: Nothing, _: Nothing) -> Result<Json<Form>> {
    let settings = context.bot().settings();
    let view = context.shared.parts.operator.settings();
    let own_persona = settings.bot.persona_file.is_some() || settings.chat.persona_file.is_some();
    let personas = context.shared.parts.operator.personas().await;
    Ok(Json(Form {
        fields: editable::fields(&settings, &view),
        persona: PersonaForm::new(&settings, &settings.chat, own_persona, personas),
        models: context.editor()?.model_choices(),
        plugins: view.installed,
        problem: mistake(&context),
    }))
}

pub(super) async fn of_chat(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Form>> {
    let settings = context.bot().settings();
    let own = settings.for_chat(&chat.key);
    let inherited =
        if chat.key.thread().is_some() { settings.for_chat(&chat.key.without_thread()) } else { &settings.chat };
    let personas = context.editor()?.persona_choices(&chat.key).await;
    Ok(Json(Form {
        fields: editable::chat_fields(&settings, &chat.key),
        persona: PersonaForm::new(&settings, own, own.persona_file != inherited.persona_file, personas),
        models: context.editor()?.model_choices(),
        plugins: BTreeMap::new(),
        problem: mistake(&context),
    }))
}

fn mistake(context: &Context) -> Option<String> {
    context.shared.parts.operator.problems().mistake.map(|mistake| context.translate(&mistake))
}

pub(super) async fn problems(context: Context, _: Nothing, _: Nothing) -> Result<Json<SettingsProblems>> {
    let mut problems = context.shared.parts.operator.problems();
    for problem in problems.mistake.iter_mut().chain(&mut problems.warnings) {
        *problem = context.translate(problem);
    }
    Ok(Json(problems))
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

pub(super) async fn permissions(context: Context, _: Nothing, _: Nothing) -> Result<Json<Vec<Permission>>> {
    Ok(Json(editable::permissions(context.bot(), context.language)))
}
