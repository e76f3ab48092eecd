//! The default system prompt. Nothing in it changes from turn to turn, and every word is paid for on each.

use liao_core::{
    Timestamp,
    bot::Clock,
    ids::UserId,
    message::{LINE_LEGEND, clip},
    pipeline::{Scope, Section},
    session::PromptAdapter,
};

const COMPANION_CONDUCT: &str = "You are one member of this chat. Only send_text is posted; your plain text is not. \
    Always answer when you are addressed. Otherwise speak only if you have something to add, in a short message or two. \
    Finish with pass_and_wait, or with stop_conversation when the talk is over.";
const NEVER_LIST_CHARS: usize = 300;

pub struct DefaultPrompt {
    pub clock: Clock,
}

impl PromptAdapter for DefaultPrompt {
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
            Section::new("account", account_details(scope, self.clock.now())),
        ];
        sections.into_iter().filter(|section| !section.text.is_empty()).collect()
    }

    fn never_list(&self, scope: &Scope) -> Option<String> {
        let never: Vec<_> =
            scope.options.negative_behaviors.iter().chain(&scope.options.persona.never).map(String::as_str).collect();
        (!never.is_empty()).then(|| clip(&never.join("; "), NEVER_LIST_CHARS).into_owned())
    }
}

fn account_details(scope: &Scope, now: Timestamp) -> String {
    let bot = &scope.settings.bot;
    let aliases =
        if bot.aliases.is_empty() { String::new() } else { format!(" Also called {}.", bot.aliases.join(", ")) };
    let admin = |id: &UserId| match bot.admin_nicknames.get(id) {
        Some(name) => format!("{name}({})", id.short()),
        None => id.short().to_string(),
    };
    // An admin of another platform has no id here.
    let realm = scope.chat.account.realm();
    let admins: Vec<_> = bot.admins.iter().filter(|id| id.realm() == realm).map(admin).collect();
    let admins = if admins.is_empty() { String::new() } else { format!(" Your admins: {}.", admins.join(", ")) };
    let platform = if scope.platform.is_empty() { String::new() } else { format!("{} ", scope.platform) };
    let place =
        if scope.chat.key.is_group() { format!("a {platform}group") } else { format!("a private {platform}chat") };
    let zone = &scope.settings.time_zone;
    // A name, unlike an offset, stays the same all year.
    let zone = zone.iana_name().map_or_else(|| format!("UTC{}", zone.to_offset(now)), str::to_owned);
    format!(
        "You are {}({}).{aliases}{admins} Time zone: {zone}. This is {place}.",
        bot.name,
        scope.chat.account.short()
    )
}
