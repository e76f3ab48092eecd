//! The plugins that come with liao.

use super::plugins::PluginKind;

/// The built-in plugins, in the order in which they load, which breaks ties between their hooks.
pub const BUILT_IN: &[PluginKind] = &[
    // Talking.
    PluginKind::of::<liao_plugins::actions::Actions>(),
    PluginKind::of::<liao_plugins::commands::Commands>(),
    PluginKind::of::<liao_plugins::agents::SubAgents>(),
    PluginKind::of::<liao_plugins::drawing::Drawing>(),
    PluginKind::of::<liao_plugins::speech::Speech>(),
    // Remembering.
    PluginKind::of::<liao_plugins::compaction::Compaction>(),
    PluginKind::of::<liao_plugins::memory::Memory>(),
    PluginKind::of::<liao_plugins::history::History>(),
    PluginKind::of::<liao_plugins::knowledge::Knowledge>(),
    PluginKind::of::<liao_plugins::intents::Intents>(),
    PluginKind::of::<liao_plugins::schedules::Scheduling>(),
    // Reaching the web and the machine.
    PluginKind::of::<liao_plugins::media::MediaPlugin>(),
    PluginKind::of::<liao_plugins::documents::DocumentsPlugin>(),
    PluginKind::of::<liao_plugins::web_search::WebSearch>(),
    PluginKind::of::<liao_plugins::system_tools::SystemTools>(),
    PluginKind::of::<liao_plugins::skills::Skills>(),
    // Looking after a group.
    PluginKind::of::<liao_plugins::welcome::WelcomePlugin>(),
    PluginKind::of::<liao_plugins::requests::Requests>(),
    PluginKind::of::<liao_plugins::moderation::Moderation>(),
    PluginKind::of::<liao_plugins::reactions::Reactions>(),
    // QQ.
    PluginKind::of::<liao_onebot::qq_tools::QqTools>(),
    PluginKind::of::<liao_plugins::memes::Memes>(),
    // For the operator.
    PluginKind::of::<crate::alerts::Alerts>(),
    // Other people's code.
    PluginKind::of::<liao_mcp::Mcp>(),
    PluginKind::of::<liao_mcp::External>(),
];
