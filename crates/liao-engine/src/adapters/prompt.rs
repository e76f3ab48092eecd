//! The default system prompt. Nothing in it changes from turn to turn, and every word is paid for on each.

use liao_core::{ChatKey, LINE_LEGEND, PromptAdapter, Scope, Section, Timestamp, clip};

use super::BuiltIn;

const COMPANION_CONDUCT: &str = "You are one member of this chat. Only send_text is posted; your plain text is not. \
    Always answer when you are addressed. Otherwise speak only if you have something to add, in a short message or two. \
    Finish with pass_and_wait, or with stop_conversation when the talk is over.";
const REMINDER_CHARS: usize = 300;

impl PromptAdapter for BuiltIn {
    fn system_prompt(&self, scope: &Scope) -> Vec<Section> {
        let options = &scope.options;
        let guide = if scope.chat.key.is_group() { &options.theme_guide.group } else { &options.theme_guide.private };
        let conduct = if options.policies().plain_text_answers { "" } else { COMPANION_CONDUCT };
        // What all chats share comes first, so that they share the provider's cache of it.
        let sections = [
            Section::new("persona", &options.persona.text),
            Section::new("never", options.negative_behaviors.join("; ")),
            Section::new("format", LINE_LEGEND),
            Section::new("conduct", conduct),
            Section::new("theme_guide", guide),
            Section::new("account", account_details(scope, self.0.clock.now())),
        ];
        sections.into_iter().filter(|section| !section.text.is_empty()).collect()
    }

    fn negative_reminder(&self, scope: &Scope) -> Option<String> {
        let never: Vec<_> =
            scope.options.negative_behaviors.iter().chain(&scope.options.persona.never).map(String::as_str).collect();
        (!never.is_empty()).then(|| clip(&never.join("; "), REMINDER_CHARS).into_owned())
    }
}

fn account_details(scope: &Scope, now: Timestamp) -> String {
    let bot = &scope.settings.bot;
    let aliases =
        if bot.aliases.is_empty() { String::new() } else { format!(" Also called {}.", bot.aliases.join(", ")) };
    let admin = |id| bot.admin_nicknames.get(id).map_or_else(|| format!("{id}"), |name| format!("{name}({id})"));
    let admins: Vec<_> = bot.admins.iter().map(admin).collect();
    let admins = if admins.is_empty() { String::new() } else { format!(" Your admins: {}.", admins.join(", ")) };
    let place = match scope.chat.key {
        ChatKey::Group(_) => "a QQ group",
        ChatKey::Private(_) => "a private QQ chat",
    };
    let zone = &scope.settings.time_zone;
    // A name, unlike an offset, stays the same all year.
    let zone = zone.iana_name().map_or_else(|| format!("UTC{}", zone.to_offset(now)), str::to_owned);
    format!("You are {}({}).{aliases}{admins} Time zone: {zone}. This is {place}.", bot.name, scope.chat.account)
}
