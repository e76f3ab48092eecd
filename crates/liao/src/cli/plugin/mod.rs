//! `liao plugin`.

mod install;
mod list;
mod new;

use liao::Home;

use self::install::{InstallArgs, Plugins, RemoveArgs, UpdateArgs};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Install a plugin from a git address or a folder, after showing what it asks for
    Install(InstallArgs),
    /// Fetch a plugin's newest version from where it came
    Update(UpdateArgs),
    /// Remove a plugin
    Remove(RemoveArgs),
    /// Make a Python plugin with a tool, a hook and a command
    New {
        /// The name of the plugin and of its folder
        name: String,
    },
    /// Show every plugin's state and components
    List {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(home: &Home, args: Args) -> anyhow::Result<()> {
    match args {
        Args::Install(args) => Plugins::of(home)?.install(args),
        Args::Update(args) => Plugins::of(home)?.update(args),
        Args::Remove(args) => Plugins::of(home)?.remove(args).await,
        Args::New { name } => new::run(home, &name),
        Args::List { json } => list::run(home, json).await,
    }
}
