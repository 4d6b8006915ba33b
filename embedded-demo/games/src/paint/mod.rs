//! The shapes, letters and colours that every game is drawn with.

pub(crate) mod canvas;
pub(crate) mod palette;
pub(crate) mod text;

use embedded_graphics::prelude::{Point, Size};
use embedded_graphics::primitives::Rectangle;

/// The size of every picture, in pixels.
pub const SIZE: Size = Size::new(320, 240);

pub(crate) const SCREEN: Rectangle = Rectangle::new(Point::zero(), SIZE);

pub(crate) const fn area(x: i32, y: i32, width: u32, height: u32) -> Rectangle {
    Rectangle::new(Point::new(x, y), Size::new(width, height))
}
