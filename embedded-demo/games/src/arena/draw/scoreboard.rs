//! The column beside the field: the round, and each player's name, score and dash.

use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use fdsync_core::Seat;

use super::canvas::Canvas;
use super::text::Text;
use super::{Scene, area, palette};
use crate::arena::ball::COOLDOWN;

const COLUMN: Rectangle = area(240, 0, 80, 240);
const HEADER: i32 = 22;
const ROW: i32 = 27;

pub(super) fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    let canvas = &mut canvas.within(COLUMN);
    canvas.fill(COLUMN, palette::NIGHT);
    Text::new(format_args!("ROUND {}", scene.current.round()), palette::STEEL)
        .cut_to(COLUMN.size.width)
        .draw_centered(canvas, Point::new(COLUMN.center().x + 1, HEADER / 2 + 1));
    for (row, seat) in (0..).zip(scene.current.seats().iter()) {
        draw_row(canvas, scene, seat, COLUMN.top_left + Point::new(3, HEADER + row * ROW));
    }
}

fn draw_row(canvas: &mut Canvas<'_>, scene: &Scene<'_>, seat: Seat, corner: Point) {
    let Point { x, y } = corner;
    let (ball, color) = (scene.current.ball(seat), palette::of_seat(seat));
    let (stripe, ink) = match ball {
        Some(_) => (color, color),
        None => (palette::mix(color, palette::NIGHT), palette::MUTED),
    };
    canvas.fill(area(x, y, 75, 25), palette::FLOOR);
    canvas.fill(area(x, y, 3, 25), stripe);
    Text::new(scene.label(seat), ink).cut_to(66).draw(canvas, corner + Point::new(7, 2));

    let score = Text::new(scene.current.score(seat), palette::BRIGHT);
    score.draw_before(canvas, corner + Point::new(73, 14));
    let is_local = scene.local.contains(seat);
    if is_local {
        Text::plain("YOU", palette::BRIGHT).draw(canvas, corner + Point::new(7, 14));
    }
    let left = if is_local { 28 } else { 7 };
    let gauge = area(x + left as i32, y + 16, 68 - left - score.width().max(12), 5);
    let charge = ball.map_or(0, |ball| COOLDOWN.saturating_sub(ball.cooldown));
    let fill = if charge == COOLDOWN { color } else { palette::MUTED };
    canvas.gauge(gauge, charge.into(), COOLDOWN.into(), fill);
}
