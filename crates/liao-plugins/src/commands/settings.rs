//! `/mode`, `/model` and `/persona`, which change the chat's table in the settings file.

use std::path::Path;

use anyhow::Context;
use liao_core::{
    bot::MeteredModels,
    message::clip,
    plugin::Registry,
    services::{CHAT_EDITOR, ChatEditorService},
    settings::{LiveSettings, Mode},
};
use serde_json::Value;

use super::call::Call;
use crate::catalogue::Line;

const PERSONA_CHARS: usize = 1000;
/// The endings that make a file's name of several words, or of words that are not ASCII.
const FILE_ENDINGS: [&str; 14] =
    ["md", "markdown", "txt", "json", "yaml", "yml", "toml", "png", "jpg", "webp", "charx", "doc", "docx", "pdf"];

fn editor(registry: &Registry) -> anyhow::Result<ChatEditorService> {
    registry.snapshot().service(CHAT_EDITOR).context("the settings cannot be edited here")
}

fn wants_default(call: &Call) -> bool {
    matches!(call.args, "default" | "reset" | "默认")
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

pub(super) async fn persona(call: &Call<'_>, registry: &Registry) -> anyhow::Result<String> {
    let key = &call.message.chat.key;
    if call.args.is_empty() {
        return Ok(
            clip(call.settings.for_chat(key).persona_text(call.settings.bot.language), PERSONA_CHARS).into_owned()
        );
    }
    let editor = editor(registry)?;
    let choices: Vec<_> = editor.persona_choices(key).await.into_iter().map(|choice| choice.file).collect();
    if wants_default(call) {
        editor.set_persona(key, None).await?;
    } else if let Some(name) = named_among(call.args, &choices) {
        editor.choose_persona(key, name).await?;
        return Ok(call.say(Line::PersonaChosen(name)));
    } else if is_file_name(call.args) {
        return Ok(call.say_all([Line::NoSuchPersona, Line::Choices(&choices)]));
    } else {
        editor.set_persona(key, Some(call.args)).await?;
    }
    Ok(call.say(Line::PersonaChanged))
}

/// The file that `written` names, with or without its folder and its ending.
fn named_among<'a>(written: &str, files: &'a [String]) -> Option<&'a String> {
    let name = written.strip_prefix("personas/").unwrap_or(written);
    let has_stem = |file: &&String| Path::new(file).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name));
    let exact = files.iter().find(|file| *file == name);
    exact.or_else(|| files.iter().find(|file| file.eq_ignore_ascii_case(name))).or_else(|| files.iter().find(has_stem))
}

/// Whether `written` is meant as a file or an address, and not as the description of a character.
fn is_file_name(written: &str) -> bool {
    let ending = written.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
    let has_ending = ending.is_some_and(|ending| FILE_ENDINGS.contains(&ending.as_str()));
    let is_path =
        written.bytes().all(|byte| byte.is_ascii_graphic()) && written.trim_end_matches('.').contains(['.', '/', '\\']);
    !written.contains('\n') && (has_ending || is_path || written.starts_with("personas/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persona_is_named_with_or_without_its_folder_and_ending() {
        let files = ["Otter.md".to_owned(), "otter.md".to_owned(), "猫娘.txt".to_owned()];
        for (written, file) in [("otter.md", "otter.md"), ("personas/猫娘.txt", "猫娘.txt"), ("猫娘", "猫娘.txt")]
        {
            assert_eq!(named_among(written, &files).unwrap(), file);
        }
        assert_eq!(named_among("../otter.md", &files), None);
    }

    #[test]
    fn a_file_name_is_not_a_description() {
        for name in ["card.json", "我的 角色.PNG", "personas/猫", "https://example.org/card"] {
            assert!(is_file_name(name), "{name}");
        }
        for description in ["一只海獭", "You are an otter.", "Grumpy."] {
            assert!(!is_file_name(description), "{description}");
        }
    }
}
