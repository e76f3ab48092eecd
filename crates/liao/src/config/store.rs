//! `[store]` alone. Data must stay within reach while the rest of the settings are wrong or lack their keys.

use std::path::Path;

use anyhow::bail;
use liao_store::StoreSettings;

use super::{Problem, SettingsFile, problem::table, set_key};
use crate::Home;

fn store_of(file: &SettingsFile) -> Result<StoreSettings, Problem> {
    table(&file.tree, "store").map_err(|fault| file.locate(fault))
}

/// A home's `[store]`.
pub fn read_store(home: &Home) -> Result<StoreSettings, Problem> {
    store_of(&SettingsFile::read(&home.settings_file())?)
}

/// Readies the settings in the folder `restored` for `home`, and returns the database that they then name.
///
/// A home that has settings keeps its `[store]`, so that a restore goes where its operator points. `url` overrides.
pub fn adopt_store(restored: &Path, home: &Home, url: Option<&str>) -> anyhow::Result<StoreSettings> {
    let path = Home::at(restored)?.settings_file();
    let own = home.settings_file();
    let own = match own.exists().then(|| SettingsFile::read(&own)).transpose() {
        Ok(own) => own,
        Err(_) if url.is_some() => None,
        Err(problem) => bail!("{problem}\nThat file names the database to restore into; move it away, or pass --store"),
    };
    let file = SettingsFile::read(&path)?;
    let mut tree = file.tree.clone();
    if let Some(own) = &own {
        set_key(&mut tree, &["store"], own.tree["store"].clone())?;
    }
    if let Some(url) = url {
        set_key(&mut tree, &["store", "url"], url.into())?;
    }
    let adopted = file.with_tree(&tree)?;
    if own.is_some_and(|own| own.tree == adopted.tree) {
        std::fs::remove_file(path)?;
    } else if adopted.tree != file.tree {
        adopted.save()?;
    }
    Ok(store_of(&adopted)?)
}
