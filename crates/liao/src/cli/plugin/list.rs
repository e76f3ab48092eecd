//! `liao plugin list`.

use std::io::{self, Write};

use liao::{
    BUILT_IN, Home,
    config::Config,
    mcp::External,
    plugin::{Configurable, PluginStatus},
};
use serde::Serialize;

use crate::cli::{language, listeners::ask};

#[derive(Serialize)]
struct Row {
    name: String,
    /// That of an external plugin.
    version: Option<String>,
    state: &'static str,
    problem: Option<String>,
    components: Vec<String>,
}

pub async fn run(home: &Home, json: bool) -> anyhow::Result<()> {
    let config = Config::load(home)?;
    let language = language::of(home);
    let mut rows = installed(home, &config)?;
    match ask::<Vec<PluginStatus>>(&config, &liao::host::host(&config.host, home.path(), None)?, "plugins").await {
        Ok(statuses) => statuses.into_iter().for_each(|status| add_status(&mut rows, status)),
        Err(error) => {
            let note = format!("liao does not answer, so this is what the files say: {error}");
            writeln!(io::stderr(), "{}", language.translate(&note))?;
        }
    }
    rows.sort_by(|left, right| left.name.cmp(&right.name));
    let mut out = io::stdout();
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&rows)?)?);
    }
    for Row { name, version, state, problem, components } in rows {
        let state = language.translate(state);
        let problem = problem.map(|problem| language.translate(&problem));
        writeln!(out, "{name}{}: {state}", version.map(|version| format!(" {version}")).unwrap_or_default())?;
        problem.iter().flat_map(|problem| problem.lines()).try_for_each(|line| writeln!(out, "  ! {line}"))?;
        components.iter().try_for_each(|signature| writeln!(out, "    {signature}"))?;
    }
    Ok(())
}

/// The plugins that the settings and the folders name.
fn installed(home: &Home, config: &Config) -> anyhow::Result<Vec<Row>> {
    let row = |name: &str, is_on| {
        let state = if is_on { "not running" } else { "off" };
        Row { name: name.into(), version: None, state, problem: None, components: Vec::new() }
    };
    let mut rows: Vec<_> = BUILT_IN.iter().map(|kind| row(kind.name, config.is_on(kind.name))).collect();
    for (label, manifest) in config.external_settings().installed(home.path())? {
        rows.push(match manifest {
            Ok(manifest) => {
                let is_off = config.external.get(&manifest.name).is_some_and(|table| table["enable"] == false);
                let row = row(&manifest.name, config.is_on(External::NAME) && !is_off);
                Row { components: manifest.signatures(), version: Some(manifest.version), ..row }
            }
            Err(error) => Row { state: "failed", problem: Some(format!("{error:#}")), ..row(&label, false) },
        });
    }
    Ok(rows)
}

fn add_status(rows: &mut Vec<Row>, PluginStatus { name, loaded, problem, components }: PluginStatus) {
    let version = rows.iter().position(|row| row.name == name).and_then(|place| rows.remove(place).version);
    let state = match (loaded, &problem) {
        (true, None) => "running",
        (true, Some(_)) => "troubled",
        (false, _) => "failed",
    };
    rows.push(Row { name, version, state, problem, components });
}
