//! `[plugins.mcp]`, and the `mcpServers` file that other MCP clients use.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use liao_core::host::Sandbox;
use reqwest::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Position, Url};

use super::confinement::Folders;
use crate::{
    client::{Dialer, Endpoint, Secrets, command},
    text::read_text,
};

/// `[plugins.mcp]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    /// A JSON file with an `mcpServers` object, as other MCP clients use.
    pub servers_file: Option<PathBuf>,
    /// Servers by name. One that the file has too replaces the file's.
    pub servers: BTreeMap<String, ServerSettings>,
}

/// One MCP server: a `command` or a `url`. In `args`, `env`, `url` and `headers`, `${NAME}` stands for a variable of
/// liao's environment.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// Whether it is used.
    pub enable: bool,
    /// The program of a stdio server.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its environment variables, beside the few such as `PATH` that it inherits.
    pub env: BTreeMap<String, String>,
    /// The folder that it starts in. If unset, `mcp-data/NAME` in liao's home.
    pub cwd: Option<PathBuf>,
    /// More folders that it may read and write, such as `workspace`.
    pub writable: Vec<PathBuf>,
    /// Whether it is kept out of liao's home, and from writing outside its folders.
    #[schemars(extend("default" = true))]
    pub confine: bool,
    /// The address of a streamable HTTP server.
    pub url: Option<String>,
    /// The headers of each request to it.
    pub headers: BTreeMap<String, String>,
    /// How long a call may take.
    #[schemars(extend("default" = DEFAULT_TIMEOUT_SECONDS))]
    pub timeout_seconds: u16,
}

const DEFAULT_TIMEOUT_SECONDS: u16 = 60;

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            enable: true,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            writable: Vec::new(),
            confine: true,
            url: None,
            headers: BTreeMap::new(),
            timeout_seconds: DEFAULT_TIMEOUT_SECONDS,
        }
    }
}

#[derive(Deserialize)]
struct ServersFile {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, FileEntry>,
}

/// Each client adds keys of its own, so unknown ones are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FileEntry {
    disabled: bool,
    #[serde(rename = "type")]
    transport: String,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "baseUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

/// A server that is in use.
#[derive(Clone)]
pub struct Server {
    settings: ServerSettings,
    folders: Folders,
    /// Whether a file marks it with the HTTP+SSE transport of 2024. That fails this server and no other.
    is_sse: bool,
}

/// The servers in use, from the file and the tables.
pub fn servers(
    tables: BTreeMap<String, ServerSettings>,
    file: Option<&Path>,
    home: &Path,
) -> anyhow::Result<BTreeMap<String, Server>> {
    let server = |name: String, settings, is_sse| {
        let folders = Folders::of(&name, home);
        (name, Server { settings, folders, is_sse })
    };
    let mut servers = BTreeMap::new();
    if let Some(file) = file {
        let parsed: ServersFile = serde_json::from_str(&read_text(file)?)
            .with_context(|| format!("{} must be plain JSON, with no comments", file.display()))?;
        for (name, FileEntry { disabled, transport, command, args, env, cwd, url, headers }) in parsed.servers {
            let enable = !disabled;
            let settings =
                ServerSettings { enable, command, args, env, cwd, url, headers, ..ServerSettings::default() };
            servers.extend([server(name, settings, transport == "sse")]);
        }
    }
    servers.extend(tables.into_iter().map(|(name, settings)| server(name, settings, false)));
    servers.retain(|_, server| server.settings.enable);
    for (name, Server { settings, .. }) in &servers {
        let has_one = settings.command.is_some() != settings.url.is_some();
        ensure!(has_one, "the server `{name}` needs either a `command` or a `url`");
        ensure!(settings.timeout_seconds > 0, "`timeout_seconds` of the server `{name}` must be at least 1");
    }
    Ok(servers)
}

impl Server {
    /// How long a call may take.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout_seconds.into())
    }
}

/// Starts or dials a server.
pub struct Launcher {
    pub server: Server,
    pub sandbox: Arc<dyn Sandbox>,
}

#[async_trait]
impl Dialer for Launcher {
    async fn endpoint(&self) -> anyhow::Result<(Endpoint, Secrets)> {
        let Server { settings, folders, is_sse } = &self.server;
        ensure!(!is_sse, "the HTTP+SSE transport is not supported; use the server's streamable HTTP address");
        let mut named = Vec::new();
        let mut in_url = Vec::new();
        let endpoint = match (&settings.command, &settings.url) {
            (Some(program), _) => {
                let args: Vec<_> = settings.args.iter().map(|arg| expand(arg, &mut named)).collect::<Result<_, _>>()?;
                let mut command = command(program, &args, &folders.start(settings.cwd.as_deref())?);
                if settings.confine {
                    folders.confine(&mut command, &settings.writable, &*self.sandbox)?;
                }
                for (name, value) in &settings.env {
                    let value = expand(value, &mut named)?;
                    command.env(name, &value);
                    named.push((name.clone(), value));
                }
                Endpoint::Stdio { command, lease: None }
            }
            (None, Some(url)) => {
                let url = Url::parse(&expand(url, &mut named)?).context("`url`")?;
                ensure!(matches!(url.scheme(), "http" | "https"), "`url` must start with http:// or https://");
                // Hosted servers put the key into the path or the query.
                in_url.push(url[Position::BeforePath..].to_owned());
                named.extend(url.password().map(|password| ("password".to_owned(), password.to_owned())));
                named.extend(url.query_pairs().into_owned());
                let mut headers = HashMap::new();
                for (name, value) in &settings.headers {
                    let value = expand(value, &mut named)?;
                    let bad = || format!("the header `{name}`");
                    let header = HeaderName::try_from(name).with_context(bad)?;
                    headers.insert(header, HeaderValue::try_from(&value).with_context(bad)?);
                    named.push((name.clone(), value));
                }
                Endpoint::Http { url, headers }
            }
            (None, None) => bail!("there is neither a `command` nor a `url`"),
        };
        Ok((endpoint, Secrets::new(&named, in_url.iter().map(String::as_str))))
    }
}

/// `text` with each `${NAME}` replaced by that variable, which joins those `used`.
fn expand(mut text: &str, used: &mut Vec<(String, String)>) -> anyhow::Result<String> {
    let mut expanded = String::new();
    while let Some((before, (name, after))) = text.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?))) {
        let value = env::var(name).ok().with_context(|| format!("the environment variable `{name}` is not set"))?;
        expanded.extend([before, &value]);
        used.push((name.into(), value));
        text = after;
    }
    Ok(expanded + text)
}
