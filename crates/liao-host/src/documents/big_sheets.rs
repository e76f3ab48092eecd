//! Large Excel workbooks, cell by cell. The library that shows numbers as Excel does builds a tree, which takes about
//! 2 kB for each cell.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use liao_core::host::{MAX_DOCUMENT_TEXT_BYTES, Unreadable};
use zip::ZipArchive;

use super::table::Table;

/// The size of a workbook's sheets and strings, unpacked, from which it counts as large: about 100,000 cells.
const BIG_BYTES: u64 = 5_000_000;
/// Excel has no more.
const MAX_COLUMNS: usize = 16_384;

pub fn is_big(bytes: &[u8]) -> bool {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return false };
    let sizes = (0..archive.len()).filter_map(|place| {
        let part = archive.by_index_raw(place).ok()?;
        (part.name().starts_with("xl/") && part.name().ends_with(".xml")).then(|| part.size())
    });
    sizes.fold(0, u64::saturating_add) > BIG_BYTES
}

pub fn read(bytes: &[u8]) -> Result<String, Unreadable> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|_| Unreadable::Damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut out = String::new();
    for sheet in sheets {
        out.push_str(&format!("\n## {}\n\n", sheet.name));
        write_sheet(&mut workbook, &sheet.name, &mut out).map_err(|_| Unreadable::Damaged)?;
    }
    Ok(out)
}

fn write_sheet(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str, out: &mut String) -> Result<(), XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(name)?;
    let mut table = Table::new(out);
    let mut row = Vec::new();
    let mut row_number = 0;
    while let Some(cell) = cells.next_cell()?.filter(|_| table.bytes() <= MAX_DOCUMENT_TEXT_BYTES) {
        let (number, column) = cell.get_position();
        if std::mem::replace(&mut row_number, number) != number {
            table.row(row.drain(..));
        }
        row.resize((column as usize).min(MAX_COLUMNS), String::new());
        row.push(text(cell.get_value()));
    }
    table.row(row);
    table.finish();
    Ok(())
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        // Like Excel, this shows 15 digits, so that 0.1 + 0.2 is 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as u64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let text = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            text.trim_end_matches(" 00:00:00").into()
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
