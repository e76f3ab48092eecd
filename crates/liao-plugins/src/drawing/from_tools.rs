//! `send_picture`, which a chat is offered only while its model has a tool's picture before it.

use std::{collections::HashMap, sync::Arc};

use anyhow::Context;
use liao_core::{
    async_trait,
    bot::Accounts,
    host::{MediaKind, MediaRef},
    ids::ChatId,
    message::{Outgoing, clip},
    model::Entry,
    permissions::Rule,
    pipeline::{Effects, Hook, Run, Scope, Section, Update},
    platform::PartKind,
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::platform_media;

const MOST_LISTED: usize = 8;
/// Forgetting them all costs nothing but another look at each one's view.
const MOST_CHATS: usize = 10_000;
const DESCRIPTION_CHARS: usize = 300;

/// The latest pictures in each chat's tool results.
#[derive(Default)]
pub struct ToolPictures(Mutex<HashMap<ChatId, Vec<MediaRef>>>);

impl ToolPictures {
    fn set(&self, chat: &ChatId, pictures: Vec<MediaRef>) {
        let mut chats = self.0.lock();
        if pictures.is_empty() {
            chats.remove(chat);
            return;
        }
        if chats.len() >= MOST_CHATS {
            chats.clear();
        }
        chats.insert(chat.clone(), pictures);
    }
}

/// The letter keeps models from sending it as a number.
fn id_of(picture: &MediaRef) -> String {
    format!("p{:.6}", picture.hash)
}

/// Names the pictures to the model.
pub struct ListPictures {
    pub pictures: Arc<ToolPictures>,
    pub accounts: Arc<dyn Accounts>,
    pub tool: ToolSpec,
}

#[async_trait]
impl Hook for ListPictures {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let scope = &run.scope;
        if scope.agent.is_some() {
            return Ok(Effects::default());
        }
        let mut found = latest_in(&run.view);
        found.retain(|_| scope.permits(&self.tool) && platform_media::takes(&*self.accounts, scope, PartKind::Picture));
        self.pictures.set(&scope.chat, found.iter().map(|(picture, _)| picture.clone()).collect());
        if found.is_empty() {
            return Ok(Effects::default());
        }
        let named: Vec<_> = found.iter().map(|(picture, tool)| format!("{} from {tool}", id_of(picture))).collect();
        let text = format!("Nobody sees these unless you call send_picture. Oldest first: {}", named.join(", "));
        Ok(Update::SetRunSection(Section::new("tool_pictures", text)).into())
    }
}

/// The last pictures in the results of `view`, oldest first, each with the name of the tool that returned it.
fn latest_in(view: &[Arc<Entry>]) -> Vec<(MediaRef, &str)> {
    let mut found: Vec<(MediaRef, &str)> = Vec::new();
    let mut calls = &[][..];
    for entry in view {
        match &**entry {
            Entry::Assistant(said) => calls = &said.calls[..],
            Entry::ToolResult(result) => {
                for picture in result.attachments.iter().filter(|it| it.kind == MediaKind::Image).map(MediaRef::whole) {
                    let call = calls.iter().find(|call| call.id == result.call_id);
                    found.retain(|(earlier, _)| *earlier != picture);
                    found.push((picture, call.map_or("a tool", |call| &call.name)));
                }
            }
            Entry::User(_) => {}
        }
    }
    found.split_off(found.len().saturating_sub(MOST_LISTED))
}

pub struct SendPicture {
    pub pictures: Arc<ToolPictures>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SendPictureArgs {
    /// From <tool_pictures>
    id: String,
    /// What it shows, in a few words
    description: String,
}

#[async_trait]
impl Tool for SendPicture {
    type Args = SendPictureArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<SendPictureArgs>("send_picture", "Post a picture that a tool returned.")
            .kind(ToolKind::Action)
            .only_updates()
            .allowed(Rule::ANYONE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none() && self.pictures.0.lock().contains_key(&scope.chat)
    }

    async fn call(&self, scope: &Scope, args: SendPictureArgs) -> anyhow::Result<ToolOutput> {
        let listed = self.pictures.0.lock().get(&scope.chat).cloned().unwrap_or_default();
        let picture = listed.into_iter().find(|picture| id_of(picture) == args.id.trim());
        let picture = picture.context("no picture in <tool_pictures> has that id")?;
        let words = clip(args.description.trim(), DESCRIPTION_CHARS);
        Ok(ToolOutput::doing(Update::Say(Outgoing::captioned(picture, words))))
    }
}
