//! The numbers of slides. The library tells where a slide starts only if a link leads to it.

use std::io::{self, Cursor, Write};

use anydoc::model::Inline;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

const LINK_TO_SLIDE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide";
const END: &str = "</Relationships>";

/// The presentation with a link from each slide to itself. Its pictures and videos are emptied, to save memory.
pub fn with_anchors(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for place in 0..archive.len() {
        let part = archive.by_index(place)?;
        let name = part.name().to_owned();
        if let Some(slide) = name.strip_prefix("ppt/slides/_rels/").and_then(|rest| rest.strip_suffix(".rels")) {
            let link = format!(r#"<Relationship Id="itself" Type="{LINK_TO_SLIDE}" Target="{slide}"/>{END}"#);
            let links = io::read_to_string(part)?.replacen(END, &link, 1);
            copy.start_file(name, stored)?;
            copy.write_all(links.as_bytes())?;
        } else if name.starts_with("ppt/media/") {
            copy.start_file(name, stored)?;
        } else {
            copy.raw_copy_file(part)?;
        }
    }
    Ok(copy.finish()?.into_inner())
}

/// The number of the slide that this paragraph starts, if it stands for such a start.
pub fn number(paragraph: &[Inline]) -> Option<u32> {
    let [Inline::Anchor(anchor)] = paragraph else { return None };
    anchor.strip_prefix("slide-")?.parse().ok()
}
