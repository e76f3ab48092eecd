//! `liao plugin`.

mod list;
mod new;

use liao::Home;

#[derive(clap::Subcommand)]
pub enum Args {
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
        Args::New { name } => new::run(home, &name),
        Args::List { json } => list::run(home, json).await,
    }
}
