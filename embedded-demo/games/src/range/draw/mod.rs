//! Turns a sighting into pixels.

mod field;
mod hud;
mod overlay;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line};
use fdsync_core::math::{Angle, Fixed, Vec2};
use fdsync_core::{EntityId, Seat};

use super::{Gunner, MAX_PLAYERS, Sighting};
use crate::paint::canvas::Canvas;
use crate::paint::text::{self, Label};
use crate::paint::{SCREEN, SIZE, palette};

/// Where the shooter that the picture follows is drawn.
const MIDDLE: Point = Point::new(160, 116);

/// Everything that one picture of the range shows.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scene<'a> {
    sighting: &'a Sighting,
    gunner: Option<&'a Gunner>,
    newest: Option<&'a Sighting>,
    names: [Option<&'a str>; MAX_PLAYERS],
    banner: Option<&'a str>,
    pointer: Option<Point>,
}

impl<'a> Scene<'a> {
    /// The picture for someone who watches.
    pub fn watching(sighting: &'a Sighting) -> Self {
        let names = [None; MAX_PLAYERS];
        Self { sighting, gunner: None, newest: None, names, banner: None, pointer: None }
    }

    /// The picture for a player, with their shots and the state of their aids.
    pub fn playing(gunner: &'a Gunner) -> Self {
        Self { gunner: Some(gunner), ..Self::watching(&gunner.sighting) }
    }

    /// Adds the overlay: `newest`, which was looked at with no aid, and the last shot as the server
    /// judged it.
    pub fn with_overlay(self, newest: Option<&'a Sighting>) -> Self {
        Self { newest, ..self }
    }

    /// The players' names. One without is shown by number.
    pub fn with_names(mut self, names: impl IntoIterator<Item = (Seat, &'a str)>) -> Self {
        for (seat, name) in names {
            self.names.get_mut(seat.index()).into_iter().for_each(|place| *place = Some(name));
        }
        self
    }

    /// A message over the field, such as "Paused".
    pub fn with_banner(self, banner: Option<&'a str>) -> Self {
        Self { banner, ..self }
    }

    /// Draws a crosshair at this pixel.
    pub fn with_pointer(self, pointer: Option<Point>) -> Self {
        Self { pointer, ..self }
    }

    /// The aim of a player who points at this pixel.
    pub fn aim_at(pointer: Point) -> Angle {
        let Point { x, y } = pointer - MIDDLE;
        Angle::atan2(Fixed::from_int(y), Fixed::from_int(x))
    }

    /// Paints every pixel of [`SIZE`](crate::arena::SIZE).
    pub fn draw<D: DrawTarget<Color = Rgb565>>(&self, target: &mut D) -> Result<(), D::Error> {
        Canvas::on(target, SCREEN, |canvas| {
            let camera = Camera::on(self.sighting.focus());
            field::draw(canvas, camera, self);
            if let Some(newest) = self.newest {
                overlay::draw(canvas, camera, newest, self.gunner);
            }
            hud::draw(canvas, self);
            if let Some(message) = self.banner {
                text::banner(canvas, message, MIDDLE - Point::new(0, 40), SIZE.width - 8);
            }
        })
    }

    fn label(&self, seat: Seat) -> Label<'_> {
        Label(seat, self.names.get(seat.index()).copied().flatten())
    }
}

/// The pixel that the map's origin falls on.
#[derive(Clone, Copy)]
struct Camera(Point);

impl Camera {
    fn on(focus: Vec2) -> Self {
        Self(MIDDLE - rounded(focus))
    }

    fn pixel(self, position: Vec2) -> Point {
        self.0 + rounded(position)
    }
}

fn rounded(position: Vec2) -> Point {
    Point::new(position.x.round_to_int(), position.y.round_to_int())
}

/// There are more seats than colours.
fn color_of(shooter: EntityId) -> Rgb565 {
    palette::of_seat(Seat((shooter.0 % 8) as u8))
}

fn line(canvas: &mut Canvas<'_>, from: Point, to: Point, color: Rgb565) {
    let line = Line::new(from, to);
    line.points().for_each(|point| canvas.square(point, 1, color));
}

fn ring(canvas: &mut Canvas<'_>, middle: Point, radius: i32, color: Rgb565) {
    let circle = Circle::with_center(middle, 2 * radius as u32 + 1);
    if canvas.shows(circle.bounding_box()) {
        let rim = circle.points().filter(|&point| !circle.offset(-1).contains(point));
        rim.for_each(|point| canvas.square(point, 1, color));
    }
}
