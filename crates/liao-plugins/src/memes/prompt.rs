//! What the prompt says about stickers.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    bot::Accounts,
    pipeline::{Effects, Hook, Run, Section, Update},
    search::{self, Query},
};

use super::{collection::Collection, pictures, sticker::Sticker};

const GUIDE: &str = "Archive a sticker only when asked to, or when it is a clear reaction that would suit other \
    conversations. Never archive one that shows a private person, personal details, or anything sexual or hateful. \
    Send one now and then, where it fits.";

/// The guide never changes, so it is part of the cached prefix. The choice does, so it follows the history.
pub struct StickerSections {
    pub collection: Arc<Collection>,
    pub accounts: Arc<dyn Accounts>,
}

#[async_trait]
impl Hook for StickerSections {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let mut effects = Effects::default();
        if run.scope.agent.is_some() || !pictures::can_be_sent(&*self.accounts, &run.scope) {
            return Ok(effects);
        }
        let guide = Section::new("stickers", GUIDE);
        if !run.sections.contains(&guide) {
            effects.updates.push(Update::SetSection(guide));
        }
        if self.collection.settings.listed > 0
            && run.turns == 0
            && run.tools.iter().any(|tool| tool.spec.name == super::tools::SEND)
        {
            let mut stickers = self.collection.usable(&run.scope.chat).await?;
            stickers.retain(|sticker| sticker.may_be_shown_in(&run.scope));
            let said: Vec<_> = run.scope.triggers.iter().map(|message| message.typed_text()).collect();
            let fitting = search::rank(&Query::new(&said.join("\n")).widened(), stickers.iter().map(Sticker::words));
            let is_other = |place: &usize| fitting.hits().iter().all(|hit| hit.id != *place as i64);
            let newest = (0..stickers.len()).filter(is_other).map(|place| &stickers[place]);
            let listed = fitting.pick(&stickers).chain(newest).take(self.collection.settings.listed);
            let lines: Vec<_> = listed.map(Sticker::line).collect();
            if !lines.is_empty() {
                effects.updates.push(Update::SetRunSection(Section::new("sticker_choice", lines.join("\n"))));
            }
        }
        Ok(effects)
    }
}
