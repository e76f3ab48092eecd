//! The tools that read and write the workspace's files.

use std::{num::NonZeroUsize, sync::Arc};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    host::{Media, MediaKind, Sandbox},
    message::without_bom,
    permissions::Rule,
    pipeline::Scope,
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

const MAX_TEXT_BYTES: usize = 4_000_000;
const MAX_IMAGE_BYTES: usize = 32_000_000;

pub struct Files {
    sandbox: Arc<dyn Sandbox>,
    /// Chats and sub-agents share the workspace, and none may read, or `replace` in, a file that another is writing.
    changing: Mutex<()>,
}

impl Files {
    pub fn new(sandbox: Arc<dyn Sandbox>) -> Self {
        Self { sandbox, changing: Mutex::new(()) }
    }

    async fn read(&self, path: &str, max_bytes: usize) -> anyhow::Result<Bytes> {
        self.sandbox.read(path, max_bytes).await.with_context(|| format!("cannot read `{path}` in the workspace"))
    }

    async fn text(&self, path: &str) -> anyhow::Result<String> {
        String::from_utf8(self.read(path, MAX_TEXT_BYTES).await?.into())
            .with_context(|| format!("`{path}` is not text"))
    }

    async fn write(&self, path: &str, text: String) -> anyhow::Result<()> {
        self.sandbox.write(path, text.into()).await.with_context(|| format!("cannot write `{path}` in the workspace"))
    }
}

fn spec<Args: JsonSchema>(name: &str, description: &str, kind: ToolKind) -> ToolSpec {
    let spec = ToolSpec::new::<Args>(name, description).kind(kind).allowed(Rule::ADMIN_IN_PRIVATE);
    // Putting back what was there before repeats an earlier change.
    if kind == ToolKind::Changes { spec.repeatable() } else { spec }
}

#[derive(Deserialize, JsonSchema)]
pub struct PathArgs {
    path: String,
}

pub struct ReadFile(pub Arc<Files>);

#[async_trait]
impl Tool for ReadFile {
    type Args = PathArgs;

    fn spec(&self) -> ToolSpec {
        spec::<PathArgs>("read_file", "When you need a workspace file's text.", ToolKind::Reads)
    }

    async fn call(&self, _scope: &Scope, args: PathArgs) -> anyhow::Result<ToolOutput> {
        let _whole = self.0.changing.lock().await;
        Ok(ToolOutput::new(without_bom(&self.0.text(&args.path).await?)))
    }
}

pub struct ReadImage(pub Arc<Files>, pub Arc<dyn Media>);

#[async_trait]
impl Tool for ReadImage {
    type Args = PathArgs;

    fn spec(&self) -> ToolSpec {
        spec::<PathArgs>(
            "read_image",
            "When you need to see a JPEG, PNG, GIF or WebP in the workspace.",
            ToolKind::Reads,
        )
    }

    async fn call(&self, _scope: &Scope, args: PathArgs) -> anyhow::Result<ToolOutput> {
        let Self(files, media) = self;
        let picture = media.store(files.read(&args.path, MAX_IMAGE_BYTES).await?, MediaKind::Image).await?;
        Ok(ToolOutput { attachments: media.slices(&picture).await?, ..ToolOutput::default() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct WriteArgs {
    path: String,
    content: String,
}

pub struct Write(pub Arc<Files>);

#[async_trait]
impl Tool for Write {
    type Args = WriteArgs;

    fn spec(&self) -> ToolSpec {
        spec::<WriteArgs>("write", "To create a workspace file, or overwrite all of it.", ToolKind::Changes)
    }

    async fn call(&self, _scope: &Scope, args: WriteArgs) -> anyhow::Result<ToolOutput> {
        let _alone = self.0.changing.lock().await;
        self.0.write(&args.path, args.content).await?;
        Ok(ToolOutput::default())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReplaceArgs {
    path: String,
    old_text: String,
    new_text: String,
    /// Default: all.
    count: Option<NonZeroUsize>,
}

pub struct Replace(pub Arc<Files>);

#[async_trait]
impl Tool for Replace {
    type Args = ReplaceArgs;

    fn spec(&self) -> ToolSpec {
        spec::<ReplaceArgs>("replace", "To change part of a workspace file: replaces exact text.", ToolKind::Changes)
    }

    async fn call(&self, _scope: &Scope, args: ReplaceArgs) -> anyhow::Result<ToolOutput> {
        let ReplaceArgs { path, mut old_text, mut new_text, count } = args;
        ensure!(!old_text.is_empty(), "`old_text` is empty");
        let _alone = self.0.changing.lock().await;
        let text = self.0.text(&path).await?;
        // A model writes plain line breaks, whatever the file has.
        if text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count() {
            [old_text, new_text] = [old_text, new_text].map(|it| it.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        let replaced = text.matches(&old_text).take(count.map_or(usize::MAX, NonZeroUsize::get)).count();
        ensure!(replaced > 0, "`old_text` is not in `{path}`");
        let length = text.len() - replaced * old_text.len() + replaced * new_text.len();
        ensure!(length <= MAX_TEXT_BYTES, "the file would have {length} bytes; the limit is {MAX_TEXT_BYTES}");
        self.0.write(&path, text.replacen(&old_text, &new_text, replaced)).await?;
        Ok(ToolOutput::new(json!({ "replaced": replaced })))
    }
}
