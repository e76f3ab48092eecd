//! The personas, and what each chat has of its own: a persona, a model, wake words or knowledge.

use std::collections::BTreeSet;

use liao_core::{catalogue::Language, ids::ChatKey};
use serde_json::{Value, json};

use super::{
    knowledge::Bases,
    models::Models,
    sessions::{Session, Sessions},
};
use crate::{
    found::{Found, Persona},
    left::Why,
    values::Loose,
};

/// What a profile or a session has chosen.
struct Choices<'a> {
    persona: String,
    model: Option<&'a str>,
    wake_prefixes: Vec<String>,
    knowledge: Vec<&'a str>,
}

pub fn read(
    sessions: &Sessions,
    personas: &[Value],
    models: &Models,
    bases: &Bases,
    language: Language,
    found: &mut Found,
) {
    let usual = Choices::of_profile(sessions.main_profile(), models, bases);
    found.add("chat.wake_prefixes", usual.wake_prefixes.clone());
    found.add("chat.knowledge", usual.knowledge.clone());
    for row in personas {
        let name = row["persona_id"].text().to_owned();
        if !row["tools"].parsed().is_null() {
            found.leave(format!("{name}.tools"), Why::SetUpAnew("tools"));
        }
        let is_default = name == usual.persona;
        found.personas.push(Persona { name, text: text_of(row, language), is_default, chats: Vec::new() });
    }

    // One member's session does not speak for their group, and nor does one topic.
    let is_whole_chat = |session: &Session| match session.chat {
        ChatKey::Private(_) => true,
        ChatKey::Group(_) => session.person.is_none(),
        ChatKey::Thread(..) => false,
    };
    let mut seen = BTreeSet::new();
    for session in sessions.all().into_iter().filter(is_whole_chat) {
        if seen.insert(session.chat.clone()) {
            Choices::of_session(sessions, &session, models, bases).set_differences(&usual, &session.chat, found);
        }
        if sessions.preference(session.written, "session_service_config")["llm_enabled"] == false {
            found.leave(format!("{} llm_enabled", session.chat), Why::SetUpAnew("modes"));
        }
        if sessions.profile(session.written)["admins_id"] != sessions.main_profile()["admins_id"] {
            found.leave(format!("{} admins_id", session.chat), Why::NoCounterpart);
        }
    }
}

impl<'a> Choices<'a> {
    fn of_profile(profile: &Value, models: &'a Models, bases: &'a Bases) -> Self {
        let persona = &profile["agent_runner"]["config"]["persona"]["persona_id"];
        let persona = persona.or_else(&profile["provider_settings"]["default_personality"]).text();
        Self {
            persona: if persona.is_empty() { "default" } else { persona }.into(),
            model: models.talker(profile),
            wake_prefixes: wake_prefixes(profile),
            knowledge: bases.folders("kb_name", &profile["kb_names"]),
        }
    }

    fn of_session(sessions: &Sessions, session: &Session, models: &'a Models, bases: &'a Bases) -> Self {
        let mut choices = Self::of_profile(sessions.profile(session.written), models, bases);
        let stored = |key| sessions.preference(session.written, key);
        let of_conversation = sessions.conversations(session).1.map_or(&Value::Null, |it| &it["persona_id"]);
        let services = stored("session_service_config");
        if let Some(persona) = services["persona_id"].or_else(of_conversation).as_str().filter(|it| !it.is_empty()) {
            choices.persona = persona.into();
        }
        choices.model = models.name(&stored("provider_perf_chat_completion")).or(choices.model);
        if let Some(ids) = stored("kb_config").get("kb_ids") {
            choices.knowledge = bases.folders("kb_id", ids);
        }
        choices
    }

    fn set_differences(self, usual: &Self, chat: &ChatKey, found: &mut Found) {
        if self.persona != usual.persona {
            match found.personas.iter_mut().find(|persona| persona.name == self.persona) {
                Some(persona) => persona.chats.push(chat.clone()),
                None => found.leave(format!("{chat} persona_id {}", self.persona), Why::SetUpAnew("personas")),
            }
        }
        if self.model.is_some() && self.model != usual.model {
            found.set_in(chat, "actor_task_name", json!(self.model));
        }
        if self.wake_prefixes != usual.wake_prefixes {
            found.set_in(chat, "wake_prefixes", json!(self.wake_prefixes));
        }
        if self.knowledge != usual.knowledge {
            found.set_in(chat, "knowledge", json!(self.knowledge));
        }
    }
}

/// The model may need a prefix of its own, after the bot's.
fn wake_prefixes(profile: &Value) -> Vec<String> {
    let prefixes = profile["wake_prefix"].texts();
    let for_model = profile["provider_settings"]["wake_prefix"].text();
    let for_model = prefixes.iter().find_map(|prefix| for_model.strip_prefix(prefix)).unwrap_or(for_model);
    prefixes.iter().map(|prefix| format!("{prefix}{for_model}")).collect()
}

/// The prompt, and then the talk that AstrBot puts before each conversation.
fn text_of(persona: &Value, language: Language) -> String {
    let mut text = persona["system_prompt"].text().to_owned();
    let dialogue = persona["begin_dialogs"].parsed();
    if !dialogue.items().is_empty() {
        text += language.pick("\n\n## 对话示例\n", "\n\n## Examples\n");
    }
    let speakers = language.pick(["对方：", "你："], ["Them: ", "You: "]);
    for (line, speaker) in dialogue.items().iter().zip(speakers.into_iter().cycle()) {
        text.extend(["\n", speaker, line.text()]);
    }
    text + "\n"
}
