//! Files between QQ and the workspace. They travel as bytes, since the gateway is often in another container.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    host::{FetchError, Host},
    message::{OutFile, OutPart, Outgoing, Segment},
    permissions::Rule,
    pipeline::Scope,
    platform::FileSource,
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    access::{ChatAccess, Destination, is_in_qq, may_act},
    messages::MessageArgs,
};

const DEADLINE: Duration = Duration::from_secs(300);
const RECEIPT_WAIT: Duration = Duration::from_secs(240);
const TOO_LARGE: &str = "the file is larger than `plugins.qq_tools.max_file_mb`";

#[derive(Clone)]
pub struct Files {
    pub access: ChatAccess,
    pub host: Host,
    pub max_bytes: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct SendArgs {
    path: String,
    #[serde(flatten)]
    to: Destination,
}

pub struct SendFile(pub Files);

#[async_trait]
impl Tool for SendFile {
    type Args = SendArgs;

    fn spec(&self) -> ToolSpec {
        let spec =
            ToolSpec::new::<SendArgs>("send_file_to_qq", "Send a workspace file when someone wants the file itself.");
        spec.kind(ToolKind::Action).allowed(Rule::ADMIN_IN_PRIVATE).deadline(DEADLINE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        may_act(scope)
    }

    async fn call(&self, scope: &Scope, SendArgs { path, to }: SendArgs) -> anyhow::Result<ToolOutput> {
        let Files { access, host, max_bytes } = &self.0;
        let chat = to.resolve(scope)?;
        let content = host.sandbox.read(&path, *max_bytes).await.with_context(|| format!("cannot read {path}"))?;
        let name = path.rsplit(['/', '\\']).next().unwrap_or(&path);
        ensure!(!is_blocked(scope, name, &content).await?, "the file's name or text holds a blocked word");
        let hash = host.media.store_file(content).await.with_context(|| format!("cannot send {path}"))?;
        let file = OutPart::File(OutFile { name: name.into(), hash });
        access.send(&chat, Outgoing { reply_to: None, parts: vec![file] }, RECEIPT_WAIT).await
    }
}

/// The outbox does not look inside a file.
async fn is_blocked(scope: &Scope, name: &str, content: &Bytes) -> anyhow::Result<bool> {
    let settings = scope.settings.clone();
    let name = name.to_owned();
    let content = content.clone();
    let check = move || {
        let text = str::from_utf8(&content).unwrap_or_default();
        settings.limits.blocks([name.as_str(), "\n", text])
    };
    Ok(tokio::task::spawn_blocking(check).await?)
}

pub struct DownloadFile(pub Files);

#[async_trait]
impl Tool for DownloadFile {
    type Args = MessageArgs;

    fn spec(&self) -> ToolSpec {
        let spec = ToolSpec::new::<MessageArgs>(
            "download_qq_file",
            "Save a message's file into the workspace when you need to open it.",
        );
        spec.kind(ToolKind::Changes).allowed(Rule::ADMIN_IN_PRIVATE).deadline(DEADLINE)
    }

    fn applies(&self, scope: &Scope) -> bool {
        is_in_qq(scope)
    }

    async fn call(&self, scope: &Scope, args: MessageArgs) -> anyhow::Result<ToolOutput> {
        let Files { access, host, max_bytes } = &self.0;
        let message_id = args.id();
        let found = access.find(scope, &scope.chat, &message_id).await?;
        let file = found.message.segments.into_iter().find(|segment| matches!(segment, Segment::File { .. }));
        let Some(Segment::File { name, id, url, size }) = file else { bail!("message #{message_id} has no file") };
        ensure!(size.unwrap_or_default() <= *max_bytes as u64, TOO_LARGE);
        // A handle is used only where the message is known to be from a chat that the run may reach.
        let id = id.as_deref().filter(|_| found.chat.is_some());
        let source = FileSource { chat: found.chat.as_ref().unwrap_or(&scope.chat.key), id, url: url.as_deref() };
        let platform = access.platform(scope).ok();
        let content = match source.download(platform.as_deref(), &*host.fetcher, *max_bytes).await {
            Err(error) if matches!(error.downcast_ref(), Some(FetchError::TooLarge(_))) => bail!(TOO_LARGE),
            downloaded => downloaded?,
        };
        let path = format!("downloads/{message_id}/{}", file_name(&name));
        let bytes = content.len();
        host.sandbox.write(&path, content).await.with_context(|| format!("cannot write {path}"))?;
        Ok(ToolOutput::new(json!({"path": path, "bytes": bytes})))
    }
}

/// A name that its sender chose, as one harmless part of a path. Its end is kept, for the extension.
fn file_name(name: &str) -> String {
    let name = name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_");
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(200))..].trim_matches(['.', ' ']);
    if name.is_empty() { "file".into() } else { name.into() }
}
