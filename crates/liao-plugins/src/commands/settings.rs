//! `/mode`, `/model` and `/persona`, which change the chat's table in the settings file.

use std::path::Path;

use anyhow::Context;
use liao_core::{CHAT_EDITOR, ChatEditorService, Mode, clip};
use serde_json::Value;

use super::Call;

const PERSONA_CHARS: usize = 1000;
/// The endings that make a file's name of several words, or of words that are not ASCII.
const FILE_ENDINGS: [&str; 14] =
    ["md", "markdown", "txt", "json", "yaml", "yml", "toml", "png", "jpg", "webp", "charx", "doc", "docx", "pdf"];

impl Call<'_> {
    fn editor(&self) -> anyhow::Result<ChatEditorService> {
        self.bot.registry.snapshot().service(CHAT_EDITOR).context("the settings cannot be edited here")
    }

    fn wants_default(&self) -> bool {
        matches!(self.args, "default" | "reset" | "默认")
    }

    pub(super) async fn mode(&self) -> anyhow::Result<String> {
        let key = &self.message.chat.key;
        let mode = match self.args.to_lowercase().as_str() {
            "" => self.settings.for_chat(key).mode,
            "assistant" | "助手" => Mode::Assistant,
            "companion" | "陪伴" | "群友" => Mode::Companion,
            _ => {
                return Ok(self
                    .words("请写 /mode assistant 或 /mode companion。", "Write /mode assistant or /mode companion."));
            }
        };
        if !self.args.is_empty() {
            self.editor()?.set(key, &["mode"], serde_json::to_value(mode)?).await?;
        }
        Ok(match mode {
            Mode::Assistant => {
                self.words("当前模式：assistant（叫到我才回答）", "Mode: assistant (answers when addressed)")
            }
            Mode::Companion => {
                self.words("当前模式：companion（自己决定何时说话）", "Mode: companion (decides when to speak)")
            }
        })
    }

    pub(super) async fn model(&self) -> anyhow::Result<String> {
        let (key, editor) = (&self.message.chat.key, self.editor()?);
        let choices = editor.model_choices();
        let is_choice = choices.iter().any(|choice| choice == self.args);
        if is_choice || self.wants_default() {
            editor.set(key, &["actor_task_name"], if is_choice { self.args.into() } else { Value::Null }).await?;
        }
        let task = self.bot.settings().for_chat(key).actor_task_name.clone();
        let model = self.bot.models.model(&task).map_or_else(|| task.to_string(), |model| model.name.clone());
        let current = self.words(format!("当前模型：{model}"), format!("Model: {model}"));
        if is_choice || self.wants_default() {
            return Ok(current);
        }
        let choices = choices.join(", ");
        let unknown = if self.args.is_empty() {
            String::new()
        } else {
            self.words("没有这个模型。\n", "There is no such model.\n")
        };
        let current = unknown + &current;
        Ok(self
            .words(format!("{current}\n可选：{choices}, default"), format!("{current}\nChoices: {choices}, default")))
    }

    pub(super) async fn persona(&self) -> anyhow::Result<String> {
        let key = &self.message.chat.key;
        if self.args.is_empty() {
            return Ok(clip(&self.settings.for_chat(key).persona.text, PERSONA_CHARS).into_owned());
        }
        let editor = self.editor()?;
        let choices = editor.persona_choices(key);
        if self.wants_default() {
            editor.set_persona(key, None).await?;
        } else if let Some(name) = named_among(self.args, &choices) {
            editor.choose_persona(key, name).await?;
            return Ok(self.words(format!("已换成人设 {name}。"), format!("The persona is now {name}.")));
        } else if is_file_name(self.args) {
            let choices = choices.iter().map(String::as_str).chain(["default"]).collect::<Vec<_>>().join(", ");
            return Ok(self.words(
                format!("personas/ 里没有这个人设（须是 UTF-8 文本文件）。\n可选：{choices}"),
                format!("There is no such persona among the UTF-8 text files in personas/.\nChoices: {choices}"),
            ));
        } else {
            editor.set_persona(key, Some(self.args)).await?;
        }
        Ok(self.words("人设已更新。", "The persona is changed."))
    }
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
