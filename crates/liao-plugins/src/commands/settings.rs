//! `/mode` and `/model`, which change the chat's table in the settings file.

use anyhow::Context;
use liao_core::{
    bot::MeteredModels,
    plugin::Registry,
    services::{CHAT_EDITOR, ChatEditorService},
    settings::{LiveSettings, Mode},
};
use serde_json::Value;

use super::call::Call;
use crate::catalogue::Line;

pub(super) fn editor(registry: &Registry) -> anyhow::Result<ChatEditorService> {
    registry.snapshot().service(CHAT_EDITOR).context("the settings cannot be edited here")
}

pub(super) fn wants_default(call: &Call) -> bool {
    matches!(call.args, "default" | "reset" | "unset" | "默认" | "重置")
}

pub(super) async fn mode(call: &Call<'_>, registry: &Registry) -> anyhow::Result<String> {
    let key = &call.message.chat.key;
    let mode = match call.args.to_lowercase().as_str() {
        "" => return Ok(call.say(Line::Mode(call.settings.for_chat(key).mode))),
        "assistant" | "助手" => Mode::Assistant,
        "companion" | "陪伴" | "群友" => Mode::Companion,
        _ => return Ok(call.say(Line::HowToSetMode)),
    };
    editor(registry)?.set(key, &["mode"], serde_json::to_value(mode)?).await?;
    Ok(call.say(Line::Mode(mode)))
}

pub(super) async fn model(
    call: &Call<'_>,
    registry: &Registry,
    settings: &LiveSettings,
    models: &dyn MeteredModels,
) -> anyhow::Result<String> {
    let key = &call.message.chat.key;
    let current = || {
        let task = settings.get().for_chat(key).actor_task_name.clone();
        models.model(&task).map_or_else(|| task.to_string(), |model| model.name.clone())
    };
    let editor = editor(registry)?;
    let choices = editor.model_choices();
    let is_choice = choices.iter().any(|choice| choice == call.args);
    if is_choice || wants_default(call) {
        editor.set(key, &["actor_task_name"], if is_choice { call.args.into() } else { Value::Null }).await?;
        return Ok(call.say(Line::Model(&current())));
    }
    let unknown = (!call.args.is_empty()).then_some(Line::NoSuchModel);
    Ok(call.say_all(unknown.into_iter().chain([Line::Model(&current()), Line::Choices(&choices)])))
}
