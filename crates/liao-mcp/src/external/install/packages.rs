//! The Python and npm packages that a plugin needs. Installing them runs their code, so it is confined like the plugin.

use std::{env, fs, io, path::Path, process::Stdio};

use anyhow::{Context, ensure};
use liao_core::host::Sandbox;

use crate::{client::command, external::Manifest};

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const OWN_PYTHON: &str = ".venv/bin/python";

/// A list of packages among a plugin's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packages {
    Python,
    Npm,
}

impl Packages {
    /// The lists in `folder` that its plugin uses.
    pub fn of(manifest: &Manifest, folder: &Path) -> Vec<Self> {
        let uses_venv = manifest.command.iter().any(|word| word.contains(".venv"));
        let mut all = vec![Self::Python, Self::Npm];
        all.retain(|packages| folder.join(packages.file()).is_file() && (uses_venv || *packages != Self::Python));
        all
    }

    pub fn file(self) -> &'static str {
        match self {
            Self::Python => "requirements.txt",
            Self::Npm => "package.json",
        }
    }

    fn steps(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Python => &[
                (PYTHON, "-m venv .venv"),
                (OWN_PYTHON, "-m pip install --quiet --no-cache-dir --disable-pip-version-check -r requirements.txt"),
            ],
            Self::Npm => &[("npm", "install --omit=dev --no-save --no-audit --no-fund --loglevel=error")],
        }
    }

    /// Installs them into `folder`, which lies in `scratch` and will be moved to `destination`.
    pub fn install(
        self,
        scratch: &Path,
        folder: &Path,
        destination: &Path,
        sandbox: &dyn Sandbox,
    ) -> anyhow::Result<()> {
        let temporary = scratch.join("tmp");
        fs::create_dir_all(&temporary)?;
        for (program, args) in self.steps() {
            let failed = || format!("`{program} {args}` failed");
            let mut step = command(program, &Vec::from_iter(args.split(' ').map(str::to_owned)), folder);
            step.envs(env::vars_os().filter(|(name, _)| reaches_registries(&name.to_string_lossy())));
            step.env("TMPDIR", &temporary).env("npm_config_cache", temporary.join("npm"));
            sandbox.confine_plugin(&mut step, &[], &[folder.to_owned(), temporary.clone()])?;
            let status = step.stdin(Stdio::null()).stdout(io::stderr()).status().with_context(failed)?;
            ensure!(status.success(), failed());
        }
        Ok(readdress_scripts(folder, destination)?)
    }
}

/// Whether a variable names a mirror, a proxy or a certificate.
fn reaches_registries(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let is_cache = name == "NPM_CONFIG_CACHE";
    !is_cache && ["PIP_", "NPM_CONFIG_"].iter().any(|start| name.starts_with(start))
        || ["_PROXY", "_CA_BUNDLE", "_CA_CERTS"].iter().any(|end| name.ends_with(end))
}

/// The scripts of a virtual environment name its Python by an absolute path.
fn readdress_scripts(folder: &Path, destination: &Path) -> io::Result<()> {
    let old = folder.canonicalize()?.display().to_string();
    for entry in fs::read_dir(folder.join(".venv/bin")).into_iter().flatten().flatten() {
        if entry.file_type()?.is_file()
            && let Ok(script) = fs::read_to_string(entry.path())
        {
            fs::write(entry.path(), script.replace(&old, &destination.display().to_string()))?;
        }
    }
    Ok(())
}
