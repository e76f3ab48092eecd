//! The kinds of questions that set-up asks at the terminal.

use dialoguer::Input;

pub fn ask<'a>(prompt: &str, default: Option<&str>) -> Input<'a, String> {
    default.into_iter().fold(Input::new().with_prompt(prompt), |input, default| input.default(default.into()))
}

/// The place in `labels` of the one that is chosen.
pub fn choose(prompt: &str, labels: &[&str]) -> anyhow::Result<usize> {
    for (number, label) in (1..).zip(labels) {
        eprintln!("{number:>4}  {label}");
    }
    let is_listed = |number: &usize| (1..=labels.len()).contains(number).then_some(()).ok_or("没有这一项 (not listed)");
    Ok(Input::new().with_prompt(prompt).default(1).validate_with(is_listed).interact_text()? - 1)
}
