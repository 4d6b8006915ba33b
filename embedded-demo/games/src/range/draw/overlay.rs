//! What the aids hide: where the server last had everything, and how it judged the last shot.

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

use super::{Camera, line, ring};
use crate::paint::canvas::Canvas;
use crate::paint::text::Text;
use crate::paint::{area, palette};
use crate::range::gunner::Fired;
use crate::range::thing::Verdict;
use crate::range::{Gunner, RATE, Sighting, Thing, Truck};

const SERVER: Rgb565 = palette::MUTED;
const SEEN: Rgb565 = palette::BRIGHT;
const JUDGED: Rgb565 = palette::GOOD;
const LEGEND: Rectangle = area(0, 195, 320, 23);

pub(super) fn draw(
    canvas: &mut Canvas<'_>,
    camera: Camera,
    newest: &Sighting,
    gunner: Option<&Gunner>,
) {
    for (middle, radius) in newest.things().filter_map(|(_, thing)| thing.outline()) {
        ring(canvas, camera.pixel(middle), radius.floor_to_int(), SERVER);
    }
    for (_, thing) in newest.things() {
        match thing {
            Thing::Truck(truck) => {
                ring(canvas, camera.pixel(truck.position()), Truck::RADIUS.floor_to_int(), SERVER)
            }
            Thing::Rocket(rocket) => ring(canvas, camera.pixel(rocket.place.get()), 3, SERVER),
            _ => {}
        }
    }
    let judged = gunner.and_then(|gunner| gunner.last_judged);
    if let Some((shot, verdict)) = judged {
        line(canvas, camera.pixel(shot.from), camera.pixel(verdict.end.get()), palette::TRIM);
        if let Some(mark) = shot.mark {
            canvas.square(camera.pixel(mark), 3, SEEN);
        }
        if let Some(mark) = verdict.mark {
            (8..=9).for_each(|radius| ring(canvas, camera.pixel(mark.get()), radius, JUDGED));
        }
    }
    canvas.fill(LEGEND, palette::NIGHT);
    draw_legend(canvas);
    judged
        .map_or(Text::new("No shot has been judged yet", palette::MUTED), describe)
        .draw(canvas, LEGEND.top_left + Point::new(4, 12));
}

fn draw_legend(canvas: &mut Canvas<'_>) {
    let at = |x| LEGEND.top_left + Point::new(x, 6);
    ring(canvas, at(7), 3, SERVER);
    canvas.square(at(114), 3, SEEN);
    (3..=4).for_each(|radius| ring(canvas, at(217), radius, JUDGED));
    for (x, words, color) in [
        (14, "server's latest", SERVER),
        (120, "target you saw", SEEN),
        (225, "target judged", JUDGED),
    ] {
        Text::new(words, color).draw(canvas, at(x) - Point::new(0, 5));
    }
}

fn describe((shot, verdict): (Fired, Verdict)) -> Text {
    let word = |victim: Option<_>| if victim.is_some() { "hit" } else { "miss" };
    let (seen, judged) = (word(shot.victim), word(verdict.victim));
    let ms = u32::from(verdict.frames_rewound) * 1000 / RATE;
    let color = if shot.victim == verdict.victim { palette::STEEL } else { palette::DANGER };
    Text::new(format_args!("You saw a {seen}, the server a {judged}, {ms} ms back"), color)
}
