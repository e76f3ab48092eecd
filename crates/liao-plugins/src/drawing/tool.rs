//! The tool `draw`.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use liao_core::{
    async_trait,
    bot::{Accounts, Bot, MeteredModels},
    host::{Media, MediaKind, MediaRef},
    ids::{Seq, ShortId},
    message::Message,
    model::{ModelError, PictureRequest, Task},
    permissions::Rule,
    pipeline::Scope,
    platform::PartKind,
    store::Log,
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::jobs::{Job, Jobs};
use crate::{fresh_media, platform_media, requester};

const PROMPT_CHARS: usize = 2000;
/// Qwen and SiliconFlow take no more.
const MOST_ORIGINALS: usize = 3;
const PICTURE_WORDS: &[&str] =
    &["画", "畫", "绘", "繪", "图", "圖", "照片", "头像", "draw", "paint", "pic", "image", "photo"];
const DESCRIPTION: &str = "When asked: draw a picture, or change one of this chat (seen or not), and post it.";
const STARTED: &str = "Drawing has begun. The picture is posted by itself when ready, so do not wait or call again.";

pub struct Draw {
    models: Arc<dyn MeteredModels>,
    accounts: Arc<dyn Accounts>,
    log: Arc<dyn Log>,
    media: Arc<dyn Media>,
    jobs: Jobs,
}

#[derive(Deserialize, JsonSchema)]
pub struct DrawArgs {
    /// The whole scene, or the change to make
    prompt: String,
    /// Only to change a picture: the message that has it
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    message_id: Value,
}

impl DrawArgs {
    fn original(&self) -> anyhow::Result<Option<ShortId>> {
        let id = &self.message_id;
        // Models fill optional fields with zeros and empty strings.
        if id.is_null() || id == 0 || id == "0" || id == "" {
            return Ok(None);
        }
        ShortId::deserialize(id).map(Some).context("`message_id` is not a message's id")
    }
}

impl Draw {
    pub fn new(bot: &Bot, media: Arc<dyn Media>, jobs: Jobs) -> Self {
        Self { models: bot.models.clone(), accounts: bot.accounts.clone(), log: bot.log.clone(), media, jobs }
    }

    /// The pictures of a message of this chat, or else of the one that it quotes, and where the log has them.
    async fn originals(&self, scope: &Scope, id: ShortId) -> anyhow::Result<(Vec<MediaRef>, Seq)> {
        let logged = self.log.message_called(&scope.chat, id).await?;
        // A message from before the bot came is known only as a quote.
        let quoting = || scope.triggers.iter().find(|it| it.quote().is_some_and(|quote| quote.id.short() == id));
        let message = logged.as_ref().or_else(|| quoting().map(|it| &**it)).filter(|it| it.is_visible());
        let message = message.with_context(|| format!("there is no message #{id} in this chat"))?;
        let mut originals = Vec::new();
        for picture in message.attachments().filter(|it| it.kind == MediaKind::Image).take(MOST_ORIGINALS) {
            let stored = fresh_media::obtain(&*self.accounts, &*self.media, &scope.chat, picture).await;
            originals.push(stored.context("cannot get the picture")?);
        }
        ensure!(!originals.is_empty(), "message #{id} has no picture; for a new one, leave `message_id` out");
        Ok((originals, message.seq))
    }
}

#[async_trait]
impl Tool for Draw {
    type Args = DrawArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<DrawArgs>("draw", DESCRIPTION).kind(ToolKind::Action).allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none()
            && self.models.model(&Task::Image).is_some()
            && platform_media::takes(&*self.accounts, scope, PartKind::Picture)
    }

    async fn call(&self, scope: &Scope, args: DrawArgs) -> anyhow::Result<ToolOutput> {
        let prompt = args.prompt.trim();
        ensure!(!prompt.is_empty(), "`prompt` is empty");
        ensure!(prompt.chars().nth(PROMPT_CHARS).is_none(), "`prompt` is longer than {PROMPT_CHARS} characters");
        ensure!(!scope.settings.limits.blocks([prompt]), "`prompt` holds a word that you may not use");
        ensure!(self.jobs.has_room(), "too many pictures are being drawn; it can be asked for again in a minute");
        let asked = request(scope, prompt).context("nobody is there to draw for")?;
        let (originals, original) = match args.original()? {
            Some(id) => self.originals(scope, id).await.map(|(pictures, at)| (pictures, Some(at)))?,
            None => (Vec::new(), None),
        };
        // A run may answer several people, and the picture is counted for the one who asked.
        let mut payer = scope.payer();
        payer.person = asked.authority().sole().cloned().or(payer.person);
        let picture = match self.models.draw(payer, PictureRequest { prompt: prompt.into(), originals }).await {
            Err(ModelError::OverBudget { .. }) => bail!("today's pictures are used up; there are more tomorrow"),
            ordered => ordered?,
        };
        self.jobs.start(scope, Job { asked: asked.clone(), prompt: prompt.into(), original }, picture).await?;
        Ok(ToolOutput::new(STARTED))
    }
}

/// The message that asked for the picture. A prompt is often in other words, or in another language.
fn request<'a>(scope: &'a Scope, prompt: &str) -> Option<&'a Message> {
    let triggers = || scope.triggers.iter().map(|trigger| &**trigger);
    let is_about_picture = |message: &&Message| {
        let text = message.typed_text().to_lowercase();
        message.addressed
            && (message.attachments().next().is_some() || PICTURE_WORDS.iter().any(|word| text.contains(word)))
    };
    requester::likeliest(triggers().filter(is_about_picture), prompt, None)
        .or_else(|| requester::request(scope, prompt, None))
        .or_else(|| triggers().next_back())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message, run};

    #[test]
    fn a_picture_is_not_counted_for_a_bystander() {
        let scope = run(vec![message(1, LIN, "画狗"), message(2, ZHOU, "你好")], Vec::new()).scope;
        assert_eq!(request(&scope, "a happy dog").unwrap().sender.id, LIN);
    }
}
