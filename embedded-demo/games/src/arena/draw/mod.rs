//! Turns states into pixels, the same for a window, a file and an LCD.

mod canvas;
mod field;
mod lobby;
mod palette;
mod panel;
mod scene;
mod scoreboard;
mod sparks;
mod text;

use embedded_graphics::prelude::{Point, Size};
use embedded_graphics::primitives::Rectangle;

pub use lobby::{Lobby, LobbyPlayer};
pub use panel::Panel;
pub use scene::Scene;
pub use sparks::Sparks;

/// The size of every picture, in pixels.
pub const SIZE: Size = Size::new(320, 240);

const SCREEN: Rectangle = Rectangle::new(Point::zero(), SIZE);

const fn area(x: i32, y: i32, width: u32, height: u32) -> Rectangle {
    Rectangle::new(Point::new(x, y), Size::new(width, height))
}
