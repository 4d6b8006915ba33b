//! A page's canvas as a display for the games' own drawing.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::{Rgb565, Rgb888};
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use wasm_bindgen::Clamped;
use wasm_bindgen::prelude::*;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, ImageData};

pub(crate) struct Canvas {
    context: CanvasRenderingContext2d,
    size: Size,
    rgba: Vec<[u8; 4]>,
}

impl Canvas {
    /// Gives the element that many pixels. The page's style scales them.
    pub(crate) fn new(element: &HtmlCanvasElement, size: Size) -> Result<Self, JsError> {
        element.set_width(size.width);
        element.set_height(size.height);
        let context = element.get_context("2d").ok().flatten();
        let context = context.ok_or_else(|| JsError::new("the canvas has no 2D context"))?;
        let rgba = vec![[0; 4]; (size.width * size.height) as usize];
        Ok(Self { context: context.unchecked_into(), size, rgba })
    }

    pub(crate) fn show(&self) -> Result<(), JsValue> {
        let bytes = Clamped(self.rgba.as_flattened());
        let image = ImageData::new_with_u8_clamped_array(bytes, self.size.width)?;
        self.context.put_image_data(&image, 0.0, 0.0)
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb565;
    type Error = Infallible;

    fn fill_solid(&mut self, area: &Rectangle, color: Rgb565) -> Result<(), Infallible> {
        let Rectangle { top_left, size } = area.intersection(&self.bounding_box());
        let color = Rgb888::from(color);
        let rows = self.rgba.chunks_mut(self.size.width as usize).skip(top_left.y as usize);
        for row in rows.take(size.height as usize).filter(|_| size.width > 0) {
            row[top_left.x as usize..][..size.width as usize].fill([
                color.r(),
                color.g(),
                color.b(),
                u8::MAX,
            ]);
        }
        Ok(())
    }

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, color) in pixels {
            self.fill_solid(&Rectangle::new(at, Size::new_equal(1)), color)?;
        }
        Ok(())
    }
}
