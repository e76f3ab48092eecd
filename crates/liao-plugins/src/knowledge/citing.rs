//! Passages with their sources, as a model and people read them.

use liao_core::{message::safe_label, store::StoredPassage};

use crate::{passages::SEPARATOR, prompt_text::fenced};

const SOURCE_CHARS: usize = 300;

/// Where a passage stands: the address or the file, then its headings and its page.
pub(super) fn source_of(passage: &StoredPassage) -> String {
    let mut source = passage.file.address.as_ref().unwrap_or(&passage.file.name).clone();
    if !passage.words.heading.is_empty() {
        source = format!("{source}{SEPARATOR}{}", passage.words.heading);
    }
    match passage.words.page {
        Some(page) => format!("{source}, p. {page}"),
        None => source,
    }
}

/// Those of one source share its line and keep the order of their file. The source of the best comes first.
pub(super) fn for_model(best_first: &[&StoredPassage]) -> String {
    let mut sources: Vec<(String, Vec<&StoredPassage>)> = Vec::new();
    for passage in best_first {
        let source = source_of(passage);
        match sources.iter_mut().find(|(known, _)| *known == source) {
            Some((_, passages)) => passages.push(passage),
            None => sources.push((source, vec![passage])),
        }
    }
    let cite = |(source, mut passages): (String, Vec<&StoredPassage>)| {
        passages.sort_by_key(|passage| passage.id);
        let runs = passages.chunk_by(|earlier, later| earlier.id + 1 == later.id);
        let runs: Vec<_> =
            runs.map(|run| run.iter().map(|it| &*it.words.text).collect::<Vec<_>>().join("\n")).collect();
        // A crawled page is a stranger's text.
        format!("Source: {}{}", safe_label(&source, SOURCE_CHARS), fenced(&format!("\n{}", runs.join("\n…\n"))))
    };
    sources.into_iter().map(cite).collect::<Vec<_>>().join("\n")
}
