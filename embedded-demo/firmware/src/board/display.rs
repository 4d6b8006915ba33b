//! QEMU does not emulate the board's LCD. This takes all that an LCD would, and keeps one row.

use core::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use fdsync_games::arena::SIZE;

pub(crate) struct Display {
    kept_row: i32,
    pub(crate) pixels: [Rgb565; SIZE.width as usize],
}

impl Display {
    pub(crate) fn keeping_row(kept_row: u32) -> Self {
        Self { kept_row: kept_row as i32, pixels: [Rgb565::BLACK; _] }
    }
}

impl OriginDimensions for Display {
    fn size(&self) -> Size {
        SIZE
    }
}

impl DrawTarget for Display {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        pixels.into_iter().try_for_each(|Pixel(point, color)| {
            self.fill_solid(&Rectangle::new(point, Size::new_equal(1)), color)
        })
    }

    fn fill_solid(&mut self, area: &Rectangle, color: Rgb565) -> Result<(), Infallible> {
        if area.rows().contains(&self.kept_row) {
            let columns = area.intersection(&self.bounding_box()).columns();
            self.pixels[columns.start as usize..columns.end as usize].fill(color);
        }
        Ok(())
    }
}
