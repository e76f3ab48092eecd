//! The language of the command line.
//!
//! Help and errors are written in English, and put into Chinese on their way out by `Language::translate`.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
};

use liao::{Home, catalogue::Language, config::written_language};

/// `LIAO_LANGUAGE`, else the home's `bot.language`, else Chinese.
pub fn of(home: &Home) -> Language {
    from_variable().or_else(|| written_language(home)).unwrap_or_default()
}

/// The same, for when the arguments may not have been understood.
pub fn of_this_call() -> Language {
    let home = home_argument().or_else(|| env::var_os("LIAO_HOME")).map_or_else(Home::standard, Home::at);
    home.map_or_else(|_| from_variable().unwrap_or_default(), |home| of(&home))
}

fn from_variable() -> Option<Language> {
    serde_json::from_value(env::var("LIAO_LANGUAGE").ok()?.get(..2)?.into()).ok()
}

fn home_argument() -> Option<OsString> {
    let joined = env::args_os().find_map(|argument| Some(argument.to_str()?.strip_prefix("--home=")?.into()));
    joined.or_else(|| env::args_os().skip_while(|argument| argument != "--home").nth(1))
}

/// Prints the help or the complaint that reading the arguments led to.
pub fn print_usage(usage: &clap::Error) -> ExitCode {
    if of_this_call() == Language::En {
        usage.exit();
    }
    let english = usage.render().to_string();
    let mut chinese: String = english.lines().map(|line| translate_line(line) + "\n").collect();
    if usage.kind() == clap::error::ErrorKind::DisplayHelp {
        chinese += "\nFor English, set LIAO_LANGUAGE=en.\n";
    }
    // A reader such as `head` may have had enough.
    let _ = match usage.use_stderr() {
        true => io::stderr().write_all(chinese.as_bytes()),
        false => io::stdout().write_all(chinese.as_bytes()),
    };
    ExitCode::from(u8::try_from(usage.exit_code()).unwrap_or(u8::MAX))
}

/// A line of help is an indent, perhaps a name and a gap, the words, and notes such as `[default: 200]`.
fn translate_line(line: &str) -> String {
    let words = line.rsplit("  ").next().unwrap_or(line).trim_start();
    let name = &line[..line.len() - words.len()];
    let note = ["[default: ", "[env: ", "[possible values: "].iter().filter_map(|start| words.find(start)).min();
    let (words, notes) = words.split_at(note.unwrap_or(words.len()));
    let mut parts = vec![Language::Zh.translate(words.trim_end())];
    let notes = notes.trim_start_matches('[').trim_end_matches(']').split("] [").filter(|note| !note.is_empty());
    parts.extend(notes.map(|note| format!("[{}]", Language::Zh.translate(note))));
    format!("{name}{}", parts.join(" ").trim_start())
}
