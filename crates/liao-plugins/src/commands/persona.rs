//! `/persona`, which lists the personas in `personas/`, picks one, or takes a description.

use std::path::Path;

use liao_core::{catalogue::Localize, message::clip, plugin::Registry, services::PersonaChoice};

use super::{
    call::Call,
    settings::{editor, wants_default},
};
use crate::catalogue::PersonaLine;

const PERSONA_CHARS: usize = 300;
/// Few Chinese names are longer.
const NAME_CHARS: usize = 4;
const MOST_LISTED: usize = 40;
/// The endings that make a file's name of several words, or of words that are not ASCII.
const FILE_ENDINGS: [&str; 14] =
    ["md", "markdown", "txt", "json", "yaml", "yml", "toml", "png", "jpg", "webp", "charx", "doc", "docx", "pdf"];

pub(super) async fn persona(call: &Call<'_>, registry: &Registry) -> anyhow::Result<String> {
    let key = &call.message.chat.key;
    let say = |line: PersonaLine<'_>| line.localize(call.settings.bot.language);
    if wants_listing(call.args) {
        let text = clip(call.settings.for_chat(key).persona_text(call.settings.bot.language), PERSONA_CHARS);
        let in_force = say(PersonaLine::InForce { name: call.settings.names_in(key).name, text: &text });
        let Ok(editor) = editor(registry) else { return Ok(in_force) };
        return Ok(format!("{in_force}\n\n{}", listing(call, &editor.persona_choices(key).await)));
    }
    let editor = editor(registry)?;
    if wants_default(call) {
        editor.set_persona(key, None).await?;
        return Ok(say(PersonaLine::Restored));
    }
    let choices = editor.persona_choices(key).await;
    if let Some(choice) = named_among(call.args, &choices) {
        editor.choose_persona(key, &choice.file).await?;
        return Ok(say(PersonaLine::Chosen(choice)));
    }
    if is_file_name(call.args) || call.args.parse::<usize>().is_ok() {
        return Ok(format!("{}\n{}", say(PersonaLine::NotFound), listing(call, &choices)));
    }
    // A misspelt name must not replace a persona that someone wrote.
    if is_one_word(call.args) {
        return Ok(format!("{}\n{}", say(PersonaLine::NoSuchName), listing(call, &choices)));
    }
    editor.set_persona(key, Some(call.args)).await?;
    Ok(say(PersonaLine::Described))
}

/// Other bots have `/persona list` and `/persona view NAME`.
fn wants_listing(args: &str) -> bool {
    let args = args.to_lowercase();
    matches!(&*args, "" | "list" | "ls" | "view" | "help" | "列表" | "查看" | "帮助") || args.starts_with("view ")
}

/// Whether `written` is too short to describe a character.
fn is_one_word(written: &str) -> bool {
    let is_short = written.is_ascii() || written.chars().count() <= NAME_CHARS;
    is_short && written.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) && !written.starts_with(['你', '一'])
}

fn listing(call: &Call<'_>, choices: &[PersonaChoice]) -> String {
    let own = &call.settings.for_chat(&call.message.chat.key).persona_file;
    let in_force = own.as_ref().or(call.settings.bot.persona_file.as_ref());
    let is_in_force = |name: &str| in_force.is_some_and(|file| file.ends_with(Path::new("personas").join(name)));
    let mut lines = vec![if choices.is_empty() { PersonaLine::EmptyLibrary } else { PersonaLine::HowToChoose }];
    for (number, choice) in (1..=MOST_LISTED).zip(choices) {
        lines.push(PersonaLine::Entry { number, choice, is_in_force: is_in_force(&choice.file) });
    }
    lines.extend((choices.len() > MOST_LISTED).then(|| PersonaLine::More(choices.len() - MOST_LISTED)));
    lines.iter().map(|line| line.localize(call.settings.bot.language)).collect::<Vec<_>>().join("\n")
}

/// The persona that `written` stands for: by its file, its number in the list, its name or an alias.
fn named_among<'a>(written: &str, choices: &'a [PersonaChoice]) -> Option<&'a PersonaChoice> {
    let written = written.strip_prefix("personas/").unwrap_or(written);
    let is_written = |name: &str| name.eq_ignore_ascii_case(written);
    let find = |test: &dyn Fn(&PersonaChoice) -> bool| choices.iter().find(|choice| test(choice));
    find(&|choice| choice.file == written)
        .or_else(|| find(&|choice| is_written(&choice.file)))
        .or_else(|| choices.get(written.parse::<usize>().ok()?.checked_sub(1)?))
        .or_else(|| find(&|choice| choice.file.rsplit_once('.').is_some_and(|(stem, _)| is_written(stem))))
        .or_else(|| find(&|choice| choice.name.as_deref().is_some_and(is_written)))
        .or_else(|| find(&|choice| choice.aliases.iter().any(|alias| is_written(alias))))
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
    fn a_persona_is_named_by_its_file_its_number_or_its_names() {
        let choice = |file: &str, name: Option<&str>, aliases: &[&str]| PersonaChoice {
            file: file.into(),
            name: name.map(str::to_owned),
            aliases: aliases.iter().map(ToString::to_string).collect(),
            tokens: 0,
        };
        let files =
            [choice("Otter.md", None, &[]), choice("otter.md", None, &[]), choice("猫娘.txt", Some("小橘"), &["Mimi"])];
        assert_eq!(named_among("otter.md", &files), Some(&files[1]));
        for written in ["personas/猫娘.txt", "猫娘", "小橘", "mimi", "3"] {
            assert_eq!(named_among(written, &files), Some(&files[2]), "{written}");
        }
        assert_eq!(named_among("0", &files), None);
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
