//! The knowledge bases that the settings name.

use liao_core::settings::Settings;
use liao_plugins::knowledge::{FOLDER, attached};

use super::problem::Fault;
use crate::Home;

/// Those that have no folder. With PostgreSQL another node may have it, so do not ask then.
pub(super) fn missing(settings: &Settings, home: &Home) -> Vec<Fault> {
    let missing = attached(settings).into_iter().filter(|base| !home.path().join(FOLDER).join(base).is_dir());
    let doubt = |base: String| {
        let problem = format!("there is no folder {FOLDER}/{base}");
        let table = if settings.chat.knowledge.contains(&base) { "chat.knowledge" } else { "chats" };
        Fault::at(table, problem).suggest(format!("add files with `liao knowledge add {base} FILE`"))
    };
    missing.map(doubt).collect()
}
