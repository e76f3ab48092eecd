//! The knowledge bases that the settings name.

use liao_core::settings::Settings;
use liao_plugins::knowledge::{FOLDER, attached};

use super::problem::Fault;
use crate::Home;

/// Those that have no folder. With PostgreSQL another node may have it, so do not ask then.
pub(super) fn missing(settings: &Settings, home: &Home) -> Vec<Fault> {
    let missing = attached(settings).into_iter().filter(|base| !home.path().join(FOLDER).join(base).is_dir());
    let doubt = |base: String| {
        let language = settings.bot.language;
        let problem =
            language.pick(format!("没有 {FOLDER}/{base} 这个文件夹"), format!("there is no folder {FOLDER}/{base}"));
        let way = language.pick("这样添加文件：", "add files with ");
        let table = if settings.chat.knowledge.contains(&base) { "chat.knowledge" } else { "chats" };
        Fault::at(table, problem).suggest(format!("{way}`liao knowledge add {base} FILE`"))
    };
    missing.map(doubt).collect()
}
