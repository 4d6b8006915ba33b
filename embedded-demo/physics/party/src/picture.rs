//! Pixels in the window's format, for embedded-graphics to draw on.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;

pub const WIDTH: usize = 960;
pub const HEIGHT: usize = 540;

pub struct Picture(Vec<u32>);

impl Picture {
    pub fn new() -> Self {
        Self(vec![0; WIDTH * HEIGHT])
    }

    pub fn pixels(&self) -> &[u32] {
        &self.0
    }

    pub fn fill(&mut self, colour: Rgb888) {
        self.0.fill(colour.into_storage());
    }

    pub fn add(&mut self, drawable: impl Drawable<Color = Rgb888>) {
        let Ok(_) = drawable.draw(self);
    }
}

impl OriginDimensions for Picture {
    fn size(&self) -> Size {
        Size::new(WIDTH as u32, HEIGHT as u32)
    }
}

impl DrawTarget for Picture {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        all: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in all {
            if self.bounding_box().contains(at) {
                self.0[at.y as usize * WIDTH + at.x as usize] = colour.into_storage();
            }
        }
        Ok(())
    }
}
