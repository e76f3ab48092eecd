//! The console window that a double click opens on Windows.

use std::io::{self, Write};

use liao::catalogue::Language;

/// Whether the console was opened for liao alone, and so closes with it. A scheduled task names a command, and has
/// nobody to wait for.
#[cfg(windows)]
pub fn is_from_double_click() -> bool {
    let mut processes = [0; 2];
    #[expect(unsafe_code, reason = "the console has no safe interface")]
    // SAFETY: it writes at most as many ids as it is told that there is room for.
    let count = unsafe { windows_sys::Win32::System::Console::GetConsoleProcessList(processes.as_mut_ptr(), 2) };
    count == 1 && std::env::args_os().len() == 1 && io::IsTerminal::is_terminal(&io::stdin())
}

#[cfg(not(windows))]
pub fn is_from_double_click() -> bool {
    false
}

/// Opens a link in the browser of someone who has double-clicked. The link is printed too.
#[cfg_attr(not(windows), expect(unused_variables))]
pub fn show_page(link: &str) {
    #[cfg(windows)]
    if is_from_double_click()
        && let Err(error) = open::that_detached(link)
    {
        tracing::warn!("cannot open a browser: {error}");
    }
}

/// Leaves time to read an error before the window closes.
pub fn keep_open(language: Language) {
    if is_from_double_click() {
        let _ =
            writeln!(io::stderr(), "\n{}", language.pick("按回车键关闭窗口。", "Press Enter to close this window."));
        let _ = io::stdin().read_line(&mut String::new());
    }
}
