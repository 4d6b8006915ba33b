//! The clock, the scores, the radar and the state of the aids.

use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

use super::{MIDDLE, Scene, color_of, rounded};
use crate::paint::canvas::Canvas;
use crate::paint::text::Text;
use crate::paint::{area, palette};
use crate::range::rules::id_of;
use crate::range::{Board, Gunner, Thing, map};

const TOP: Rectangle = area(0, 0, 320, 13);
const BOTTOM: Rectangle = area(0, 218, 320, 22);
const RADAR: Rectangle = area(275, 15, 43, 43);

pub(super) fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    canvas.fill(TOP, palette::NIGHT);
    draw_radar(canvas, scene);
    if let Some(board) = scene.sighting.board() {
        draw_board(canvas, scene, board);
    }
    let Some(gunner) = scene.gunner else { return };
    if let Some((id, own)) = scene.sighting.own() {
        Text::new(format_args!("Score {}", own.score), color_of(id)).draw(canvas, Point::new(4, 2));
        let (confirmed, seen) = (gunner.tally().hits_confirmed, gunner.tally().hits_seen);
        Text::new(format_args!("{confirmed}/{seen} hits confirmed"), palette::MUTED)
            .draw_before(canvas, Point::new(318, 2));
    }
    draw_switches(canvas, gunner, scene.newest.is_some());
}

fn draw_board(canvas: &mut Canvas<'_>, scene: &Scene<'_>, board: Board) {
    let left = board.seconds_left;
    let color = if left <= 10 { palette::GLOW } else { palette::BRIGHT };
    Text::new(format_args!("{}:{:02}", left / 60, left % 60), color)
        .draw_centered(canvas, Point::new(MIDDLE.x, 7));
    let leaders = board.leaders.iter().flatten();
    canvas.fill(area(0, 13, 78, leaders.clone().count() as u32 * 10 + 2), palette::NIGHT);
    for (row, &(seat, score)) in (0..).zip(leaders) {
        let (y, color) = (13 + row * 10, color_of(id_of(seat)));
        Text::new(scene.label(seat), color).cut_to(48).draw(canvas, Point::new(4, y));
        Text::new(score, palette::STEEL).draw_before(canvas, Point::new(76, y));
    }
    if let (0, [Some((seat, best)), second, ..]) = (left, board.leaders) {
        let title = match second {
            Some((_, score)) if score == best => Text::new("A tie", palette::STEEL),
            _ => Text::new(format_args!("{} wins", scene.label(seat)), color_of(id_of(seat))),
        };
        let (title, place) = (title.headline(280), MIDDLE - Point::new(0, 40));
        canvas
            .card(Rectangle::with_center(place, Size::new(title.width() + 16, 32)), palette::GLOW);
        title.draw_centered(canvas, place);
    }
}

/// The whole map. It shows how little of it a player is sent.
fn draw_radar(canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
    canvas.card(RADAR, palette::TRIM);
    let scale = map::HALF_SIDE / (RADAR.size.width as i32 / 2 - 1);
    for (id, thing) in scene.sighting.things() {
        let Some((position, _)) = thing.outline() else { continue };
        let (side, color) = match thing {
            Thing::Shooter(_) | Thing::Rider(..) => (3, color_of(id)),
            _ => (1, palette::DANGER),
        };
        canvas.square(RADAR.center() + rounded(position / scale), side, color);
    }
}

fn draw_switches(canvas: &mut Canvas<'_>, gunner: &Gunner, has_overlay: bool) {
    canvas.fill(BOTTOM, palette::NIGHT);
    let switches = [
        (4, "prediction", gunner.aids.prediction),
        (80, "interpolation", gunner.aids.interpolation),
        (174, "compensation", gunner.aids.compensation),
        (262, "overlay", has_overlay),
    ];
    for (key, (x, name, is_on)) in (1..).zip(switches) {
        let (state, color) = if is_on { ("on", palette::GOOD) } else { ("OFF", palette::DANGER) };
        let place = BOTTOM.top_left + Point::new(x, 1);
        Text::new(name, palette::STEEL).draw(canvas, place);
        Text::new(format_args!("[{key}] {state}"), color).draw(canvas, place + Point::new(0, 10));
    }
}
