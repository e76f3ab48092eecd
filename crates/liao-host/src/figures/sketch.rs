//! Shapes that are laid out in ems, and the picture that they make.

use image::{ImageEncoder, Rgb, RgbImage, codecs::png::PngEncoder};
use zeno::{Command, Fill, Mask, Stroke, Style, Transform};

use super::fonts::Glyph;

/// At this size a line of [`LINE_EMS`] fills a phone's screen.
const PIXELS_PER_EM: f32 = 48.0;
/// What is wider has letters too small to read in a chat without opening the picture.
pub const LINE_EMS: f32 = 20.0;
const MARGIN_EMS: f32 = 0.6;
/// A chat scales a small picture up, so a short formula gets white space instead.
const NARROWEST_EMS: f32 = 14.0;
/// A chat crops a picture that is much wider than it is high.
const FLATTEST: f32 = 6.0;
const WIDEST_EMS: f32 = 80.0;
const MOST_PIXELS: f32 = 12e6;
const PEN_EMS: f32 = 0.04;

pub type Colour = [u8; 3];
pub const INK: Colour = [0x11; 3];

#[derive(Clone, Copy)]
pub enum Paint {
    Fill(Fill),
    Stroke,
}

#[derive(Clone)]
struct Shape {
    outline: Vec<Command>,
    transform: Transform,
    paint: Paint,
    colour: Colour,
}

/// A box whose origin is at the left end of its baseline.
#[derive(Clone, Default)]
pub struct Sketch {
    pub width: f32,
    /// Above the baseline.
    pub height: f32,
    /// Below it.
    pub depth: f32,
    shapes: Vec<Shape>,
}

impl Sketch {
    pub fn blank(width: f32, height: f32, depth: f32) -> Self {
        Self { width, height, depth, shapes: Vec::new() }
    }

    pub fn add_path(&mut self, outline: Vec<Command>, [x, y]: [f32; 2], paint: Paint, colour: Colour) {
        self.shapes.push(Shape { outline, transform: Transform::translation(x, y), paint, colour });
    }

    pub fn add_glyph(&mut self, glyph: &Glyph, [x, y]: [f32; 2], scale: f32, colour: Colour) {
        let transform = Transform::new(scale, 0.0, 0.0, scale, x, y);
        self.shapes.push(Shape {
            outline: glyph.outline.clone(),
            transform,
            paint: Paint::Fill(Fill::NonZero),
            colour,
        });
    }

    pub fn add_rectangle(&mut self, corner: [f32; 2], [width, height]: [f32; 2], colour: Colour) {
        let corners = [[width, 0.0], [width, height], [0.0, height]].map(|corner| Command::LineTo(corner.into()));
        let outline = [&[Command::MoveTo([0.0, 0.0].into())][..], &corners, &[Command::Close]].concat();
        self.add_path(outline, corner, Paint::Fill(Fill::NonZero), colour);
    }

    /// Puts the origin of `other` at this place, and grows to hold it.
    pub fn place(&mut self, other: Self, [x, y]: [f32; 2]) {
        self.width = self.width.max(x + other.width);
        self.height = self.height.max(other.height - y);
        self.depth = self.depth.max(other.depth + y);
        let moved = |shape: Shape| Shape { transform: shape.transform.then_translate(x, y), ..shape };
        self.shapes.extend(other.shapes.into_iter().map(moved));
    }

    pub fn append(&mut self, other: Self) {
        self.place(other, [self.width, 0.0]);
    }

    /// The lines one under another, each at its indent. The baseline is that of the first.
    pub fn stack(lines: impl IntoIterator<Item = (f32, Self)>, gap: f32) -> Self {
        let mut stack = Self::default();
        for (place, (indent, line)) in lines.into_iter().enumerate() {
            let baseline = if place == 0 { 0.0 } else { stack.depth + gap + line.height };
            stack.place(line, [indent, baseline]);
        }
        stack
    }

    /// The sketch in the middle of a white picture, unless it is empty or too large.
    pub fn to_png(&self) -> Option<Vec<u8>> {
        let width = (self.width + 2.0 * MARGIN_EMS).max(NARROWEST_EMS);
        let height = (self.height + self.depth + 2.0 * MARGIN_EMS).max(width / FLATTEST);
        let fits = width <= WIDEST_EMS && width * height * PIXELS_PER_EM * PIXELS_PER_EM <= MOST_PIXELS;
        if !fits || self.shapes.is_empty() {
            return None;
        }
        let pixels = |ems: f32| (ems * PIXELS_PER_EM).ceil();
        let mut picture = RgbImage::from_pixel(pixels(width) as u32, pixels(height) as u32, Rgb([0xff; 3]));
        let left = pixels((width - self.width) / 2.0);
        let baseline = pixels((height + self.height - self.depth) / 2.0);
        let to_pixels = Transform::new(PIXELS_PER_EM, 0.0, 0.0, PIXELS_PER_EM, left, baseline);
        self.shapes.iter().try_for_each(|shape| shape.paint(&mut picture, &to_pixels))?;
        let mut png = Vec::new();
        let colours = image::ExtendedColorType::Rgb8;
        PngEncoder::new(&mut png).write_image(&picture, picture.width(), picture.height(), colours).ok()?;
        Some(png)
    }
}

impl Shape {
    /// Nothing if the shape is far larger than the picture.
    fn paint(&self, picture: &mut RgbImage, to_pixels: &Transform) -> Option<()> {
        let transform = self.transform.then(to_pixels);
        let outline: Vec<_> = self.outline.iter().map(|command| command.transform(&transform)).collect();
        let style = match self.paint {
            Paint::Fill(rule) => Style::from(rule),
            Paint::Stroke => Style::from(Stroke::new(PEN_EMS * PIXELS_PER_EM)),
        };
        let bounds = zeno::bounds(&outline, style, None);
        (bounds.width() * bounds.height() <= MOST_PIXELS).then_some(())?;
        let (coverage, place) = Mask::new(&outline).style(style).render();
        for (row, y) in coverage.chunks(place.width.max(1) as usize).zip(place.top..) {
            for (&covered, x) in row.iter().zip(place.left..).filter(|&(&covered, _)| covered > 0) {
                // A place left of the picture or above it becomes one far beyond it.
                let Some(pixel) = picture.get_pixel_mut_checked(x.cast_unsigned(), y.cast_unsigned()) else { continue };
                let covered = u16::from(covered);
                for (channel, ink) in pixel.0.iter_mut().zip(self.colour) {
                    *channel = ((u16::from(*channel) * (255 - covered) + u16::from(ink) * covered) / 255) as u8;
                }
            }
        }
        Some(())
    }
}
