//! The smallest files of each format.

use std::io::{Cursor, Write};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const SCHEMAS: &str = "http://schemas.openxmlformats.org";
/// A page's content that draws a picture over all of it.
pub const SCAN: &str = "q 595 0 0 842 0 0 cm /Picture Do Q ";

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into()
}

/// A page's content that writes `text` in the font `Unicode` or `Gbk`.
pub fn writing(font: &str, text: &str) -> String {
    let bytes = if font == "Gbk" { gbk(text) } else { text.encode_utf16().flat_map(u16::to_be_bytes).collect() };
    format!("BT /{font} 12 Tf 70 700 Td <{}> Tj ET ", hex::encode(bytes))
}

/// A PDF with pages of these contents, and more entries in its trailer.
pub fn pdf(pages: &[String], trailer: &str) -> Vec<u8> {
    let font = |encoding| {
        format!(
            "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/{encoding}/DescendantFonts[<</Type/Font\
             /Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"
        )
    };
    let stream = |entries: &str, data: &str| format!("<<{entries}/Length {}>>\nstream\n{data}\nendstream", data.len());
    let picture = "/Type/XObject/Subtype/Image/Width 1000/Height 1000/ColorSpace/DeviceGray/BitsPerComponent 1";
    let kids: String = (0..pages.len()).map(|place| format!("{} 0 R ", 7 + 2 * place)).collect();
    let lock = "00".repeat(32);
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len()),
        font("UniGB-UCS2-H"),
        font("GBK-EUC-H"),
        stream(picture, &"U".repeat(125_000)),
        format!("<</Filter/Standard/V 1/R 2/P -4/O<{lock}>/U<{lock}>>>"),
    ];
    for content in pages {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {} 0 R\
             /Resources<</Font<</Unicode 3 0 R/Gbk 4 0 R>>{}>>>>",
            objects.len() + 2,
            if content.contains(SCAN) { "/XObject<</Picture 5 0 R>>" } else { "" },
        ));
        objects.push(stream("", content));
    }
    let mut file = String::from("%PDF-1.4\n");
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1);
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let size = objects.len() + 1;
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{}\n%%EOF\n", file.len()).into()
}

pub fn zip(parts: &[(&str, String)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn relations(targets: &[(&str, &str)]) -> String {
    let relation = |(n, (kind, target)): (usize, &(&str, &str))| {
        format!(r#"<Relationship Id="r{n}" Type="{RELATION}/{kind}" Target="{target}"/>"#)
    };
    let all: String = targets.iter().enumerate().map(relation).collect();
    format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{all}</Relationships>"#)
}

pub fn docx(body: &str) -> Vec<u8> {
    let namespace = format!(r#"xmlns:w="{SCHEMAS}/wordprocessingml/2006/main""#);
    zip(&[
        ("_rels/.rels", relations(&[("officeDocument", "word/document.xml")])),
        ("word/document.xml", format!("<w:document {namespace}><w:body>{body}</w:body></w:document>")),
    ])
}

/// A workbook of one sheet. A cell that reads as a number is one.
pub fn xlsx(rows: &[Vec<String>], merged: &str) -> Vec<u8> {
    let namespaces = format!(r#"xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATION}""#);
    let row = |(number, cells): (usize, &Vec<String>)| {
        let cell = |(column, text): (char, &String)| match text.parse::<f64>() {
            Ok(_) => format!(r#"<c r="{column}{number}"><v>{text}</v></c>"#),
            Err(_) => format!(r#"<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        format!(r#"<row r="{number}">{}</row>"#, ('A'..).zip(cells).map(cell).collect::<String>())
    };
    let rows: String = (1..).zip(rows).map(row).collect();
    let sheets = r#"<sheets><sheet name="成绩" sheetId="1" r:id="r0"/></sheets>"#;
    zip(&[
        ("_rels/.rels", relations(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", format!("<workbook {namespaces}>{sheets}</workbook>")),
        ("xl/_rels/workbook.xml.rels", relations(&[("worksheet", "worksheets/sheet1.xml")])),
        (
            "xl/worksheets/sheet1.xml",
            format!("<worksheet {namespaces}><sheetData>{rows}</sheetData>{merged}</worksheet>"),
        ),
    ])
}

pub fn pptx([first, second]: [&str; 2]) -> Vec<u8> {
    let namespaces = format!(
        r#"xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:r="{RELATION}""#
    );
    let slide = |text| {
        let shape = format!("<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>");
        format!("<p:sld {namespaces}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>")
    };
    let list = r#"<p:sldIdLst><p:sldId id="256" r:id="r0"/><p:sldId id="257" r:id="r1"/></p:sldIdLst>"#;
    zip(&[
        ("_rels/.rels", relations(&[("officeDocument", "ppt/presentation.xml")])),
        ("ppt/presentation.xml", format!("<p:presentation {namespaces}>{list}</p:presentation>")),
        ("ppt/_rels/presentation.xml.rels", relations(&[("slide", "slides/b.xml"), ("slide", "slides/a.xml")])),
        ("ppt/slides/b.xml", slide(first)),
        ("ppt/slides/a.xml", slide(second)),
        ("ppt/slides/_rels/b.xml.rels", relations(&[])),
        ("ppt/slides/_rels/a.xml.rels", relations(&[])),
    ])
}

pub fn epub(chapter: &str) -> Vec<u8> {
    let container = r#"<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
        <rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"#;
    let package = r#"<package xmlns="http://www.idpf.org/2007/opf"><manifest>
        <item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>
        <spine><itemref idref="one"/></spine></package>"#;
    zip(&[
        ("mimetype", "application/epub+zip".into()),
        ("META-INF/container.xml", container.into()),
        ("book.opf", package.into()),
        ("one.xhtml", format!(r#"<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapter}</body></html>"#)),
    ])
}
