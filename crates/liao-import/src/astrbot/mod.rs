//! AstrBot 4: `cmd_config.json` and further profiles, `data_v4.db`, `mcp_server.json` and `knowledge_base/`.

mod chats;
mod conversations;
mod knowledge;
mod lists;
mod models;
mod platforms;
mod sessions;

use std::path::Path;

use serde_json::Value;

use self::{models::Models, sessions::Sessions};
use crate::{
    database::Database,
    found::Found,
    left::Why,
    request::Request,
    values::{self, Loose, names_in},
};

const SETTINGS: &str = "cmd_config.json";

/// Settings that are not brought over, each with the page on what liao has instead.
const OTHER_SETTINGS: [(&str, Option<&str>); 10] = [
    ("platform_settings.unique_session", None),
    ("platform_settings.reply_prefix", None),
    ("platform_settings.segmented_reply.enable", Some("modes")),
    ("provider_ltm_settings.active_reply.enable", Some("modes")),
    ("provider_settings.web_search", Some("tools")),
    ("content_safety.internal_keywords.extra_keywords", Some("modes")),
    ("content_safety.baidu_aip.enable", None),
    ("subagent_orchestrator.main_enable", Some("modes")),
    ("http_proxy", Some("models")),
    ("t2i", Some("formulas")),
];

pub fn read(request: &Request) -> anyhow::Result<Found> {
    let data = request.folder_with(SETTINGS, &["data", "."])?;
    let settings = values::read(&data.join(SETTINGS))?;
    let database = Database::open(&data.join("data_v4.db"))?;
    let sessions = Sessions::read(&data, &settings, &database)?;
    let profile = sessions.main_profile();
    let mut found = Found::default();

    platforms::read(&settings, &mut found);
    lists::read_admins(&sessions, &mut found);
    found.set("bot.time_zone", settings["timezone"].text());
    let models = Models::read(&settings, &mut found);
    let bases = knowledge::read(&data.join("knowledge_base"), &mut found)?;
    models.set_tasks(profile, &sessions.global("curr_provider"), &bases.rows, &mut found);
    chats::read(&sessions, &database.table("personas")?, &models, &bases, request.language, &mut found);
    lists::read(&sessions, &mut found);
    read_servers(&data, &mut found)?;
    conversations::read(&database, &sessions, request, &mut found)?;

    list_the_rest(&data, profile, &mut found);
    if !database.table("cron_jobs")?.is_empty() {
        found.leave("cron_jobs", Why::SetUpAnew("memory"));
    }
    if data.join("data_v3.db").exists() && !database.has("conversations")? {
        found.leave("data_v3.db", Why::Unreadable);
    }
    Ok(found)
}

fn read_servers(data: &Path, found: &mut Found) -> anyhow::Result<()> {
    let file = values::read(&data.join("mcp_server.json"))?;
    for (name, entry) in file["mcpServers"].as_object().into_iter().flatten() {
        // People paste a whole file into the form for one server.
        let pasted = entry["mcpServers"].as_object().and_then(|servers| servers.values().next());
        found.add_server(name, pasted.unwrap_or(entry), entry["active"] != false);
    }
    Ok(())
}

fn list_the_rest(data: &Path, profile: &Value, found: &mut Found) {
    if !["", "local"].contains(&profile["agent_runner"]["runner_type"].text()) {
        found.leave(profile["agent_runner"]["runner_type"].text(), Why::OtherApi);
    }
    for (key, page) in OTHER_SETTINGS {
        let value = key.split('.').fold(profile, |table, key| &table[key]);
        if value.is_on() || !value.text().is_empty() || !value.items().is_empty() {
            found.leave(key, page.map_or(Why::NoCounterpart, Why::SetUpAnew));
        }
    }
    names_in(&data.join("plugins")).into_iter().for_each(|name| found.leave(name, Why::Plugin));
    names_in(&data.join("skills")).into_iter().for_each(|name| found.leave(name, Why::Skill));
}
