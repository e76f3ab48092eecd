//! `liao plugin install`, `update` and `remove`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use liao::{
    Home,
    catalogue::{Language, Localize},
    config::Config,
    host::HostSettings,
    mcp::{ExternalSettings, Fetched, Installed, Installer, Origin, Wish, erase_stored},
    store::{self, Role},
};

use super::new::is_built_in;
use crate::cli::{
    consent::{self, show},
    language,
};

#[derive(clap::Args)]
pub struct InstallArgs {
    /// A git address, or a folder
    source: String,
    /// The plugin's folder within the source
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// The branch or tag to clone
    #[arg(long)]
    branch: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The plugin [default: all that `install` brought]
    name: Option<String>,
    /// Replace the plugin even if you have edited its files
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// The plugin
    name: String,
    /// Also delete what it has stored
    #[arg(long)]
    data: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// The plugins of a home, which may have no settings yet.
pub struct Plugins<'a> {
    home: &'a Home,
    config: Option<Config>,
    language: Language,
    installer: Installer,
}

impl<'a> Plugins<'a> {
    pub fn of(home: &'a Home) -> anyhow::Result<Self> {
        let config = home.settings_file().exists().then(|| Config::load(home)).transpose()?;
        let language = language::of(home);
        let settings = config.as_ref().map_or_else(ExternalSettings::default, Config::external_settings);
        Ok(Self { home, config, language, installer: Installer::new(home.path(), &settings) })
    }

    pub fn install(&self, InstallArgs { source, path, branch, yes }: InstallArgs) -> anyhow::Result<()> {
        let language = self.language;
        let origin = Origin::new(&source, path.unwrap_or_default(), branch)?;
        self.home.prepare()?;
        let plugin = self.installer.fetch(origin.clone())?;
        let name = plugin.manifest.name.clone();
        ensure!(!is_built_in(&name), "`{name}` is the name of a built-in plugin");
        let folder = self.installer.folder_for(&name);
        ensure!(
            !folder.exists() && self.installer.installed()?.iter().all(|other| other.name != name),
            "{name} is installed already; see `liao plugin update {name}`"
        );
        show(&format!("{name} {} ({origin}) {}", plugin.manifest.version, plugin.manifest.description))?;
        self.show_wishes(&plugin, None)?;
        consent::require(yes, language)?;
        self.put(plugin, &folder)?;
        let rule = format!("\"{name}__*\" = \"anyone\"");
        Ok(show(&language.pick(
            format!("如果它有给模型用的工具，在 liao.toml 的 [permissions] 下写 {rule}"),
            format!("If it has tools for the model, add {rule} under [permissions] in liao.toml"),
        ))?)
    }

    /// One plugin's failure does not keep the others from being updated.
    pub fn update(&self, args: UpdateArgs) -> anyhow::Result<()> {
        if let Some(name) = &args.name {
            return self.update_one(&self.named(name)?, &args);
        }
        let mut plugins = self.installer.installed()?;
        plugins.retain(|plugin| plugin.origin().is_some());
        if plugins.is_empty() {
            show(
                self.language
                    .pick("没有用 `liao plugin install` 安装的插件", "No plugin came from `liao plugin install`"),
            )?;
        }
        let failure =
            |plugin: &Installed| Some(format!("{}: {:#}", plugin.name, self.update_one(plugin, &args).err()?));
        let failures: Vec<_> = plugins.iter().filter_map(failure).collect();
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }

    fn update_one(&self, old: &Installed, args: &UpdateArgs) -> anyhow::Result<()> {
        let language = self.language;
        let name = &old.name;
        let origin = old.origin().context("it did not come from `liao plugin install`, so its source is unknown")?;
        let new = self.installer.fetch(origin.clone())?;
        ensure!(new.manifest.name == *name, "its source now holds another plugin, {}", new.manifest.name);
        if old.is_up_to(&new) && !args.force {
            return Ok(show(&format!("{name} {}", language.pick("已是最新", "is up to date")))?);
        }
        ensure!(
            args.force || !old.is_edited(),
            "its files were edited after it was installed. To lose those edits, add --force"
        );
        let old_version = old.manifest.as_ref().map_or("?", |manifest| &manifest.version);
        show(&format!("{name} {old_version} → {} ({origin})", new.manifest.version))?;
        self.show_wishes(&new, Some(&old.wishes()))?;
        consent::require(args.yes, language)?;
        self.put(new, &old.folder)
    }

    pub async fn remove(&self, RemoveArgs { name, data, yes }: RemoveArgs) -> anyhow::Result<()> {
        let language = self.language;
        let plugin = self.named(&name)?;
        let folder = plugin.folder.display();
        show(&match data {
            true => {
                language.pick(format!("将删除 {folder} 和它保存的数据"), format!("This removes {folder} and its data"))
            }
            false => language.pick(
                format!("将删除 {folder}。它保存的数据会留下，除非加上 --data"),
                format!("This removes {folder}. Its data stays, unless you add --data"),
            ),
        })?;
        consent::require(yes, language)?;
        self.installer.remove(&plugin)?;
        if data {
            self.erase_data(&plugin).await?;
        }
        show(&language.pick(format!("已删除 {name}"), format!("Removed {name}")))?;
        if self.config.as_ref().is_some_and(|config| config.external.contains_key(&name)) {
            show(&language.pick(
                format!("它的设置还在 liao.toml 的 [plugins.{name}] 里"),
                format!("Its settings are still under [plugins.{name}] in liao.toml"),
            ))?;
        }
        Ok(())
    }

    async fn erase_data(&self, plugin: &Installed) -> anyhow::Result<()> {
        self.installer.data_of(plugin).map_or(Ok(()), fs::remove_dir_all)?;
        // A folder that never loaded may have the name of a built-in plugin, whose values are not its own.
        let Some(config) = self.config.as_ref().filter(|_| !is_built_in(&plugin.name)) else { return Ok(()) };
        let store = store::open(&config.store, self.home.path(), Role::Visitor).await?.store();
        let erased = erase_stored(store.clone(), &plugin.name).await;
        store.close().await;
        Ok(erased?)
    }

    fn named(&self, name: &str) -> anyhow::Result<Installed> {
        let plugin = self.installer.installed()?.into_iter().find(|plugin| plugin.name == name);
        plugin.with_context(|| format!("no plugin {name} is installed; see `liao plugin list`"))
    }

    /// Marks what the version `before` did not ask for.
    fn show_wishes(&self, plugin: &Fetched, before: Option<&[Wish]>) -> anyhow::Result<()> {
        show(self.language.pick("它要求：", "It asks to:"))?;
        for wish in plugin.wishes() {
            let is_new = before.is_some_and(|before| !before.contains(&wish));
            let mark = if is_new { self.language.pick("+ 新增：", "+ NEW: ") } else { "- " };
            show(&format!("  {mark}{}", wish.localize(self.language)))?;
        }
        Ok(())
    }

    fn put(&self, plugin: Fetched, folder: &Path) -> anyhow::Result<()> {
        let settings = self.config.as_ref().map_or_else(HostSettings::default, |config| config.host.clone());
        let host = liao::host::host(&settings, self.home.path(), None)?;
        show(self.language.pick("正在安装…", "Installing…"))?;
        self.installer.install(plugin, folder, &*host.sandbox)?;
        let folder = folder.display();
        Ok(show(&self.language.pick(
            format!("已安装到 {folder}，运行中的 liao 会自动加载它"),
            format!("Installed in {folder}. A running liao loads it by itself"),
        ))?)
    }
}
