//! Asks the operator before a command goes ahead with what it has shown.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use liao::catalogue::Language;

/// Whether there is somebody to ask.
pub fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Fails unless the operator agrees, here or with `--yes`.
pub fn require(has_agreed: bool, language: Language) -> anyhow::Result<()> {
    if has_agreed {
        return Ok(());
    }
    ensure!(is_at_terminal(), "nothing was changed. To go ahead, add --yes");
    let agrees =
        dialoguer::Confirm::new().with_prompt(language.pick("继续吗？", "Go ahead?")).default(false).interact()?;
    ensure!(agrees, "nothing was changed");
    Ok(())
}

/// Prints a line that holds other people's words, which must not steer the terminal or pass for further lines.
pub fn show(line: &str) -> io::Result<()> {
    use io::Write;
    writeln!(io::stdout(), "{}", line.replace(char::is_control, " "))
}
