//! Writes text, including names that users chose, into a place of fixed width.

use core::convert::Infallible;
use core::fmt::{self, Write};

use embedded_graphics::mono_font::{
    MonoFont, MonoTextStyle, iso_8859_1, iso_8859_2, iso_8859_5, iso_8859_7, mapping,
};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::Baseline;
use embedded_graphics::text::renderer::TextRenderer;
use fdsync_core::Seat;

use super::canvas::Canvas;
use super::{SIZE, area, palette};

const GLYPH: Size = Size::new(6, 10);
const MAX_COLUMNS: usize = (SIZE.width / GLYPH.width) as usize;

/// Western and Central European, Cyrillic and Greek letters, at 1.4 KiB each.
const FONTS: [(&mapping::StrGlyphMapping, &MonoFont); 4] = [
    (&mapping::ISO_8859_1, &iso_8859_1::FONT_6X10),
    (&mapping::ISO_8859_2, &iso_8859_2::FONT_6X10),
    (&mapping::ISO_8859_5, &iso_8859_5::FONT_6X10),
    (&mapping::ISO_8859_7, &iso_8859_7::FONT_6X10),
];

/// All that the fonts have.
const SPACES: [char; 2] = [' ', '\u{a0}'];

fn font_for(letter: char) -> Option<&'static MonoFont<'static>> {
    let font = FONTS.iter().find(|(letters, _)| letters.contains(letter));
    font.filter(|_| !letter.is_control()).map(|&(_, font)| font)
}

/// A player's name, or their number if the fonts can show nothing of it.
pub(crate) struct Label<'a>(pub(crate) Seat, pub(crate) Option<&'a str>);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_legible = |letter: char| !SPACES.contains(&letter) && font_for(letter).is_some();
        match self.1.filter(|name| name.chars().any(is_legible)) {
            Some(name) => f.write_str(name),
            None => write!(f, "Player {}", self.0.index() + 1),
        }
    }
}

/// One line of text and its looks.
pub(crate) struct Text {
    letters: heapless::Vec<char, { MAX_COLUMNS + 1 }>,
    color: Rgb565,
    scale: u32,
}

impl Text {
    /// As [`new`](Self::new), without the kilobyte of flash that padding a `str` takes.
    pub(crate) fn plain(content: &str, color: Rgb565) -> Self {
        Self::new(fmt::from_fn(|f| f.write_str(content)), color)
    }

    pub(crate) fn new(content: impl fmt::Display, color: Rgb565) -> Self {
        let mut text = Self { letters: heapless::Vec::new(), color, scale: 1 };
        // This fails only past the width of the screen, and the rest could not be shown anyway.
        let _ = write!(text, "{content}");
        text
    }

    pub(crate) fn scaled(self, scale: u32) -> Self {
        Self { scale, ..self }
    }

    /// Cuts it short, with dots, if it is wider than so many pixels.
    pub(crate) fn cut_to(mut self, width: u32) -> Self {
        let columns = (width / (GLYPH.width * self.scale)) as usize;
        if self.letters.len() > columns {
            self.letters.truncate(columns);
            self.letters.last_mut().into_iter().for_each(|last| *last = '…');
        }
        self
    }

    /// Twice the size if that fits in so many pixels.
    pub(crate) fn headline(self, width: u32) -> Self {
        if self.width() * 2 <= width { self.scaled(2) } else { self.cut_to(width) }
    }

    pub(crate) fn width(&self) -> u32 {
        self.letters.len() as u32 * GLYPH.width * self.scale
    }

    pub(crate) fn draw_centered(&self, canvas: &mut Canvas<'_>, middle: Point) {
        let size = Size::new(self.width(), GLYPH.height * self.scale);
        self.draw(canvas, middle - size / 2 + Size::new(1, 1) * (self.scale / 2));
    }

    pub(crate) fn draw_before(&self, canvas: &mut Canvas<'_>, top_right: Point) {
        self.draw(canvas, top_right - Size::new(self.width(), 0));
    }

    pub(crate) fn draw(&self, canvas: &mut Canvas<'_>, top_left: Point) {
        for (column, &letter) in (0..).zip(&self.letters) {
            let origin = top_left + Size::new(column * GLYPH.width * self.scale, 0);
            if canvas.shows(Rectangle::new(origin, GLYPH * self.scale)) {
                Cell { canvas, origin, scale: self.scale }.write(letter, self.color);
            }
        }
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|letter| self.letters.push(letter)).map_err(|_| fmt::Error)
    }
}

/// A message in a box that is at most `width` pixels wide.
pub(crate) fn banner(canvas: &mut Canvas<'_>, message: &str, middle: Point, width: u32) {
    let text = Text::plain(message, palette::BRIGHT).headline(width - 16);
    canvas.card(Rectangle::with_center(middle, Size::new(text.width() + 16, 34)), palette::GLOW);
    text.draw_centered(canvas, middle);
}

/// The place of one letter, which magnifies what a font draws into it.
struct Cell<'a, 'b> {
    canvas: &'a mut Canvas<'b>,
    origin: Point,
    scale: u32,
}

impl Cell<'_, '_> {
    fn write(&mut self, letter: char, color: Rgb565) {
        // The fonts have no ellipsis, and their full stop looks like a plus sign.
        let dots: &[i32] = match letter {
            '…' => &[0, 2, 4],
            '.' => &[2],
            _ => return self.write_glyph(letter, color),
        };
        let Ok(()) = self.draw_iter(dots.iter().map(|&x| Pixel(Point::new(x, 7), color)));
    }

    fn write_glyph(&mut self, letter: char, color: Rgb565) {
        let (font, letter) =
            font_for(letter).map_or((&iso_8859_1::FONT_6X10, '?'), |font| (font, letter));
        let (style, mut bytes) = (MonoTextStyle::new(font, color), [0; 4]);
        let Ok(_) =
            style.draw_string(letter.encode_utf8(&mut bytes), Point::zero(), Baseline::Top, self);
    }
}

impl OriginDimensions for Cell<'_, '_> {
    fn size(&self) -> Size {
        GLYPH
    }
}

impl DrawTarget for Cell<'_, '_> {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, color) in pixels {
            let Point { x, y } = self.origin + point * self.scale as i32;
            // Magnified strokes look thin unless they are a little wider than they are high.
            self.canvas.fill(area(x, y, self.scale + self.scale / 2, self.scale), color);
        }
        Ok(())
    }
}
