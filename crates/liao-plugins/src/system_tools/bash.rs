//! The tool `bash`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    host::{Sandbox, ShellCommand, ShellLimit},
    permissions::Rule,
    pipeline::Scope,
    plugin::Registry,
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::settings::SystemToolsSettings;
use crate::skills;

/// How much of each end of a long output the model reads.
const SHOWN_BYTES: usize = 4000;
/// Covers the sandbox's short wait for a turn, and leaves time to report a timeout before the engine's deadline would.
const MARGIN: Duration = Duration::from_secs(10);

pub struct Bash {
    pub sandbox: Arc<dyn Sandbox>,
    pub registry: Registry,
    pub limits: SystemToolsSettings,
}

#[derive(Deserialize, JsonSchema)]
pub struct BashArgs {
    cmd: String,
    /// Seconds.
    timeout: Option<f64>,
}

#[async_trait]
impl Tool for Bash {
    type Args = BashArgs;

    fn spec(&self) -> ToolSpec {
        let network = if self.limits.network { "" } else { " No network." };
        let description = format!(
            "To compute or process files: run a command in the sandboxed workspace. Only its files outlast the call.{network}"
        );
        ToolSpec::new::<BashArgs>("bash", description)
            .kind(ToolKind::Changes)
            .repeatable()
            .allowed(Rule::ADMIN_IN_PRIVATE)
            .deadline(Duration::from_secs(self.limits.max_timeout_seconds.into()) + MARGIN)
    }

    async fn call(&self, scope: &Scope, args: BashArgs) -> anyhow::Result<ToolOutput> {
        let limits = &self.limits;
        let asked = args.timeout.filter(|&seconds| seconds > 0.0).unwrap_or(limits.timeout_seconds.into());
        let seconds = asked.min(limits.max_timeout_seconds.into());
        let command = ShellCommand {
            script: args.cmd,
            timeout: Duration::from_secs_f64(seconds),
            network: limits.network,
            readable: skills::folders_for(&self.registry, scope),
            max_memory: u64::from(limits.max_memory_mb) * 1_000_000,
            max_processes: limits.max_processes,
            max_output: limits.max_output_kb as usize * 1000,
        };
        let ran = self.sandbox.shell(command).await?;
        let output = both_ends(ran.output);
        let limit = match ran.exceeded {
            None => return Ok(ToolOutput::new(json!({ "exit_code": ran.exit_code, "output": output }))),
            Some(ShellLimit::Time) => format!("{seconds} seconds"),
            Some(ShellLimit::Memory) => format!("{} MB of memory", limits.max_memory_mb),
            Some(ShellLimit::Processes) => format!("{} processes", limits.max_processes),
            Some(ShellLimit::Output) => format!("{} kB of output", limits.max_output_kb),
        };
        anyhow::bail!("ended at the limit of {limit}. Output so far:\n{output}")
    }
}

/// A command says what it does at the start, and what went wrong at the end.
fn both_ends(output: String) -> String {
    if output.len() <= 2 * SHOWN_BYTES {
        return output;
    }
    let head = output.floor_char_boundary(SHOWN_BYTES);
    let tail = output.ceil_char_boundary(output.len() - SHOWN_BYTES);
    format!("{}\n[{} bytes left out]\n{}", &output[..head], tail - head, &output[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_is_cut_between_characters() {
        let shown = "长".repeat(1333);
        assert_eq!(both_ends("长".repeat(3000)), format!("{shown}\n[1002 bytes left out]\n{shown}"));
    }
}
