//! `liao plugin new`.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
};

use anyhow::{Context, ensure};
use liao::{
    BUILT_IN, Home,
    catalogue::Language,
    config::Config,
    mcp::{ExternalSettings, Manifest, check_plugin_name},
    plugin::RESERVED_PLUGINS,
};

use crate::cli::language;

const REQUIREMENTS: &str = "mcp>=2.4,<3\n";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const OWN_PYTHON: &str = if cfg!(windows) { ".venv/Scripts/python.exe" } else { ".venv/bin/python" };

pub fn is_built_in(name: &str) -> bool {
    RESERVED_PLUGINS.contains(&name) || BUILT_IN.iter().any(|kind| kind.name == name)
}

pub fn run(home: &Home, name: &str) -> anyhow::Result<()> {
    check_plugin_name(name)?;
    ensure!(!is_built_in(name), "`{name}` is the name of a built-in plugin");
    let has_settings = home.settings_file().exists();
    let settings = if has_settings { Config::load(home)?.external_settings() } else { ExternalSettings::default() };
    let folder = home.path().join(settings.load_from).join(name);
    ensure!(!folder.exists(), "{} exists already", folder.display());
    home.prepare()?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    fs::write(folder.join("main.py"), include_str!("main.py"))?;
    fs::write(folder.join("requirements.txt"), REQUIREMENTS)?;

    let language = language::of(home);
    let python = python_with_sdk();
    let installed = if python.is_some() { Ok(()) } else { install_sdk(&folder, language) };
    let python = toml_edit::Value::from(python.as_deref().unwrap_or(OWN_PYTHON)).to_string();
    // Last, since a running bot loads the folder as soon as it has a manifest.
    let manifest = include_str!("plugin.toml").replace("NAME", name).replace("\"PYTHON\"", &python);
    fs::write(folder.join(Manifest::FILE), manifest)?;
    installed.with_context(|| {
        format!(
            "made {}, but could not install the MCP SDK, which needs Python 3.10 or later. In that folder, run \
             `{PYTHON} -m venv .venv` and `{OWN_PYTHON} -m pip install -r requirements.txt`",
            folder.display()
        )
    })?;
    let made =
        format!("Made {}\nTry /{name} in a chat. To offer its tools to the model, add to liao.toml:", folder.display());
    let made = language.translate(&made);
    Ok(writeln!(io::stdout(), "{made}\n\n[permissions]\n\"{name}__*\" = {{ level = \"anyone\" }}")?)
}

/// The path of the user's Python if it has the SDK. The bot may run with another `PATH`.
fn python_with_sdk() -> Option<String> {
    let probe = "import sys; from mcp.server import MCPServer; print(sys.executable)";
    let output = Command::new(PYTHON).args(["-c", probe]).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim_end().to_owned())
}

fn install_sdk(folder: &Path, language: Language) -> anyhow::Result<()> {
    let doing = format!("Installing the MCP SDK into {}", folder.join(".venv").display());
    writeln!(io::stderr(), "{}", language.translate(&doing))?;
    let run = |program: &Path, args: &str| {
        let what = format!("`{} {args}`", program.display());
        let status = Command::new(program).args(args.split(' ')).current_dir(folder).status().context(what.clone())?;
        ensure!(status.success(), "{what} failed");
        Ok(())
    };
    run(Path::new(PYTHON), "-m venv .venv")?;
    run(&folder.join(OWN_PYTHON), "-m pip install --quiet --disable-pip-version-check -r requirements.txt")
}
