//! `[plugins.system_tools]`.

use schemars::JsonSchema;
use serde::Deserialize;

/// `[plugins.system_tools]`: the limits of each `bash` command.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SystemToolsSettings {
    /// Whether it may use the network, this machine's own ports included.
    pub network: bool,
    /// How long it may run when the model does not say.
    pub timeout_seconds: u32,
    /// The longest that the model may ask for.
    pub max_timeout_seconds: u32,
    /// The most memory of all its processes together, in megabytes.
    pub max_memory_mb: u32,
    /// The most processes and threads that it may have at once.
    pub max_processes: u32,
    /// It is ended when it has written more than this many kilobytes. The model sees only the start and the end.
    pub max_output_kb: u32,
}

impl Default for SystemToolsSettings {
    fn default() -> Self {
        Self {
            network: false,
            timeout_seconds: 30,
            max_timeout_seconds: 300,
            max_memory_mb: 256,
            max_processes: 64,
            max_output_kb: 1000,
        }
    }
}
