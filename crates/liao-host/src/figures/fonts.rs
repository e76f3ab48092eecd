//! The outlines of characters: from KaTeX's fonts for maths, and from the system's for all else.

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use fontdb::{Database, FaceInfo, Style, Weight};
use ratex_font::{FontId, katex_ttf_glyph_char};
use ttf_parser::{Face, OutlineBuilder};
use zeno::Command;

/// These come first, since a Japanese font has most Chinese characters too, in other forms.
const PREFERRED: &str = "Noto Sans CJK SC,Source Han Sans SC,Source Han Sans CN,Noto Sans SC,PingFang SC,\
                         Hiragino Sans GB,Microsoft YaHei,WenQuanYi Micro Hei,WenQuanYi Zen Hei,DejaVu Sans";

/// The system's upright fonts, best first. They are mapped, so only the glyphs in use are ever read.
pub struct SystemFonts(Vec<(FontFile, u32)>);

type FontFile = Arc<dyn AsRef<[u8]> + Send + Sync>;

impl SystemFonts {
    pub fn open() -> Self {
        let mut database = Database::new();
        database.load_system_fonts();
        let rank = |face: &FaceInfo| {
            let has_name = |name: &str| face.families.iter().any(|(family, _)| family == name);
            let preference = PREFERRED.split(',').position(has_name).unwrap_or(usize::MAX);
            (preference, face.weight.0.abs_diff(Weight::NORMAL.0), face.monospaced)
        };
        // Apple's font of last resort has a box for every character.
        let is_usable = |face: &&FaceInfo| face.style == Style::Normal && !face.post_script_name.contains("LastResort");
        let mut faces: Vec<_> = database.faces().filter(is_usable).map(|face| (rank(face), face.id)).collect();
        faces.sort_by_key(|&(rank, _)| rank);
        #[expect(unsafe_code, reason = "a Chinese font has 20 MB, and mapping a file has no safe interface")]
        // SAFETY: fonts are replaced, not rewritten. Should one change all the same, only this child is lost.
        Self(faces.into_iter().filter_map(|(_, id)| unsafe { database.make_shared_face_data(id) }).collect())
    }
}

/// A character's shape in ems, with its origin on the baseline and y growing downwards.
pub struct Glyph {
    pub outline: Vec<Command>,
    pub advance: f32,
    pub height: f32,
    pub depth: f32,
}

pub struct Fonts {
    system: SystemFonts,
    found: RefCell<HashMap<char, Option<Rc<Glyph>>>>,
}

impl Fonts {
    pub fn new(system: SystemFonts) -> Self {
        Self { system, found: RefCell::default() }
    }

    /// A character of ordinary text, if any font has it.
    pub fn text(&self, character: char) -> Option<Rc<Glyph>> {
        let find = || {
            let mut faces = self.system.0.iter();
            let of_system = faces.find_map(|(file, index)| glyph((**file).as_ref(), *index, character));
            let built_in = [FontId::SansSerifRegular, FontId::MainRegular, FontId::MathItalic];
            of_system.or_else(|| built_in.into_iter().find_map(|font| of_katex(font, character))).map(Rc::new)
        };
        self.found.borrow_mut().entry(character).or_insert_with(find).clone()
    }

    /// A character that RaTeX has set in `font`.
    pub fn maths(&self, font: &str, code: u32) -> Option<Rc<Glyph>> {
        let font = FontId::parse(font)?;
        let character = char::from_u32(code)?;
        let built_in = of_katex(font, katex_ttf_glyph_char(font, code));
        built_in.or_else(|| of_katex(FontId::MainRegular, character)).map(Rc::new).or_else(|| self.text(character))
    }
}

fn of_katex(font: FontId, character: char) -> Option<Glyph> {
    let file = ratex_katex_fonts::ttf_bytes(&format!("KaTeX_{}.ttf", font.as_str()))?;
    glyph(&file, 0, character)
}

fn glyph(file: &[u8], index: u32, character: char) -> Option<Glyph> {
    let face = Face::parse(file, index).ok()?;
    let id = face.glyph_index(character).filter(|id| id.0 != 0)?;
    let scale = 1.0 / f32::from(face.units_per_em());
    let mut pen = Pen { outline: Vec::new(), scale };
    let (top, bottom) = match face.outline_glyph(id, &mut pen) {
        Some(bounds) => (bounds.y_max, bounds.y_min),
        None if character.is_whitespace() => (0, 0),
        // Coloured emoji are bitmaps.
        None => return None,
    };
    Some(Glyph {
        outline: pen.outline,
        advance: f32::from(face.glyph_hor_advance(id)?) * scale,
        height: f32::from(top) * scale,
        depth: -f32::from(bottom) * scale,
    })
}

struct Pen {
    outline: Vec<Command>,
    scale: f32,
}

impl Pen {
    fn point(&self, x: f32, y: f32) -> [f32; 2] {
        [x * self.scale, -y * self.scale]
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.outline.push(Command::MoveTo(self.point(x, y).into()));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.outline.push(Command::LineTo(self.point(x, y).into()));
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.outline.push(Command::QuadTo(self.point(x1, y1).into(), self.point(x, y).into()));
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [first, second, end] = [self.point(x1, y1), self.point(x2, y2), self.point(x, y)];
        self.outline.push(Command::CurveTo(first.into(), second.into(), end.into()));
    }

    fn close(&mut self) {
        self.outline.push(Command::Close);
    }
}
