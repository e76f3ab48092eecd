//! Chinese fonts that name a standard encoding instead of mapping their codes to Unicode. Forms, invoices and official
//! papers use them, and the PDF library reads only mapped fonts.

use std::{collections::BTreeMap, fmt::Write};

use encoding_rs::{BIG5, Encoding, GB18030, UTF_16BE};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream};

/// The file with all text of such fonts in UTF-16, and a map that says so. None if it has no such font.
pub fn with_unicode_maps(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut pdf = Document::load_mem(bytes).ok()?;
    pdf.objects.values().find_map(|object| unmapped_encoding(object.as_dict().ok()?))?;
    for page in pdf.page_iter().collect::<Vec<_>>() {
        // A page that cannot be rewritten is read as it is.
        let _ = recode(&mut pdf, page);
    }
    let map = pdf.add_object(Stream::new(Dictionary::new(), identity_map().into_bytes()));
    for font in pdf.objects.values_mut().filter_map(|object| object.as_dict_mut().ok()) {
        if unmapped_encoding(font).is_some() {
            // Under `Identity-H` the whole map would be expanded anew for each page, which takes 30 times as long.
            font.set("Encoding", "UniGB-UCS2-H");
            font.set("ToUnicode", map);
        }
    }
    let mut mended = Vec::new();
    pdf.save_to(&mut mended).ok()?;
    Some(mended)
}

fn unmapped_encoding(font: &Dictionary) -> Option<&'static Encoding> {
    let name = font.get(b"Encoding").and_then(Object::as_name).ok().filter(|_| !font.has(b"ToUnicode"))?;
    match str::from_utf8(name).ok()? {
        name if name.contains("-UCS2-") || name.contains("-UTF16-") => Some(UTF_16BE),
        name if name.starts_with("GB") && (name.contains("-EUC-") || name.contains("2K")) => Some(GB18030),
        name if name.contains("B5") => Some(BIG5),
        _ => None,
    }
}

fn recode(pdf: &mut Document, page: ObjectId) -> lopdf::Result<()> {
    let fonts = pdf.get_page_fonts(page)?.into_iter();
    let fonts = fonts.filter_map(|(name, font)| Some((name, unmapped_encoding(font).filter(|&it| it != UTF_16BE)?)));
    let encodings: BTreeMap<_, _> = fonts.collect();
    if encodings.is_empty() {
        return Ok(());
    }
    let mut content = pdf.get_and_decode_page_content(page)?;
    let mut encoding = None;
    let mut saved = Vec::new();
    for operation in &mut content.operations {
        match (operation.operator.as_str(), encoding) {
            ("q", _) => saved.push(encoding),
            ("Q", _) => encoding = saved.pop().flatten(),
            ("Tf", _) => {
                encoding = operation.operands.first().and_then(|name| encodings.get(name.as_name().ok()?)).copied();
            }
            ("Tj" | "TJ" | "'" | "\"", Some(encoding)) => to_utf16(&mut operation.operands, encoding),
            _ => {}
        }
    }
    pdf.change_page_content(page, content.encode()?)
}

fn to_utf16(operands: &mut [Object], encoding: &'static Encoding) {
    for operand in operands {
        match operand {
            Object::String(bytes, _) => {
                let text = encoding.decode_without_bom_handling(bytes).0;
                *bytes = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            }
            Object::Array(parts) => to_utf16(parts, encoding),
            _ => {}
        }
    }
}

fn identity_map() -> String {
    let mut map = String::from("1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n");
    // A range may differ only in its last byte.
    for high in (0..=0xff_u8).filter(|high| !(0xd8..=0xdf).contains(high)) {
        let _ = writeln!(map, "1 beginbfrange\n<{high:02X}00> <{high:02X}FF> <{high:02X}00>\nendbfrange");
    }
    format!(
        "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n/CMapName /Identity def\n/CMapType 2 def\n\
         {map}endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n"
    )
}
