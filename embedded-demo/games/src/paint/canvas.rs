//! The few shapes that everything is drawn with. Each further kind would cost flash.

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

use super::{area, palette};

/// A part of a display. Nothing that is drawn on it reaches outside that part.
///
/// It hides the display's type, so the code that draws is neither generic nor fallible.
pub(crate) struct Canvas<'a> {
    fill: &'a mut dyn FnMut(&Rectangle, Rgb565),
    bounds: Rectangle,
}

impl Canvas<'_> {
    /// Runs `draw` on a part of `target`. After the display's first error nothing more is sent.
    pub(crate) fn on<D: DrawTarget<Color = Rgb565>>(
        target: &mut D,
        bounds: Rectangle,
        draw: impl FnOnce(&mut Canvas<'_>),
    ) -> Result<(), D::Error> {
        let bounds = bounds.intersection(&target.bounding_box());
        let mut result = Ok(());
        let mut fill = |area: &Rectangle, color| {
            if result.is_ok() {
                result = target.fill_solid(area, color);
            }
        };
        draw(&mut Canvas { fill: &mut fill, bounds });
        result
    }

    pub(crate) fn within(&mut self, bounds: Rectangle) -> Canvas<'_> {
        Canvas { fill: self.fill, bounds: bounds.intersection(&self.bounds) }
    }

    pub(crate) fn shows(&self, area: Rectangle) -> bool {
        !area.intersection(&self.bounds).is_zero_sized()
    }

    pub(crate) fn fill(&mut self, area: Rectangle, color: Rgb565) {
        let visible = area.intersection(&self.bounds);
        if !visible.is_zero_sized() {
            (self.fill)(&visible, color);
        }
    }

    /// A dark box with a rim, to write on.
    pub(crate) fn card(&mut self, area: Rectangle, rim: Rgb565) {
        self.fill(area, rim);
        self.fill(area.offset(-1), palette::NIGHT);
    }

    /// A bar that is filled from the left by `part` of `whole`.
    pub(crate) fn gauge(&mut self, area: Rectangle, part: u64, whole: u32, color: Rgb565) {
        let filled = part.min(whole.into()) as u32 * area.size.width / whole.max(1);
        self.fill(area, palette::GRID);
        self.fill(Rectangle::new(area.top_left, Size::new(filled, area.size.height)), color);
    }

    pub(crate) fn disc(&mut self, middle: Point, radius: i32, color: Rgb565) {
        for row in -radius..=radius {
            // Half a pixel more of radius, or each side would end in a single pixel.
            let reach = (radius * radius + radius - row * row).unsigned_abs().isqrt();
            self.fill(area(middle.x - reach as i32, middle.y + row, 2 * reach + 1, 1), color);
        }
    }

    pub(crate) fn square(&mut self, middle: Point, side: u32, color: Rgb565) {
        self.fill(Rectangle::with_center(middle, Size::new_equal(side)), color);
    }
}
