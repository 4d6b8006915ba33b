//! The ground and what is on it.

use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Rectangle, Triangle};
use fdsync_core::math::{Angle, Fixed, Vec2};
use fdsync_core::{EntityId, Seat};

use super::{Camera, Scene, color_of, line, ring, rounded};
use crate::paint::canvas::Canvas;
use crate::paint::text::Text;
use crate::paint::{SCREEN, area, palette};
use crate::range::rocket::BLAST_RADIUS;
use crate::range::rules::id_of;
use crate::range::shot::FLASH;
use crate::range::{Gunner, Rocket, Shooter, Target, Thing, Truck, map};

const TILE: usize = 40;
/// For how many frames after a shot its points are shown.
const POINTS_SHOWN: u32 = 50;
/// Likewise a blast.
const BLAST_SHOWN: u32 = 14;

pub(super) fn draw(canvas: &mut Canvas<'_>, camera: Camera, scene: &Scene<'_>) {
    draw_ground(canvas, camera);
    let own = scene.sighting.own().map(|(id, _)| id);
    for truck in scene.sighting.things().filter_map(|(_, thing)| thing.truck()) {
        draw_truck(canvas, camera, truck);
    }
    if let Some(gunner) = scene.gunner {
        draw_blasts(canvas, camera, gunner);
        draw_own_shot(canvas, camera, gunner);
    }
    for (id, thing) in scene.sighting.things() {
        match thing {
            Thing::Target(target) => draw_target(canvas, camera, target),
            Thing::Rocket(rocket) => draw_rocket(canvas, camera, rocket),
            Thing::Shooter(shooter) | Thing::Rider(shooter, _) if Some(id) == own => {
                draw_shooter(canvas, camera, id, shooter)
            }
            Thing::Shooter(shooter) | Thing::Rider(shooter, _) => {
                let middle = camera.pixel(shooter.position());
                if shooter.flash > 0 {
                    line(canvas, middle, camera.pixel(shooter.verdict.end.get()), color_of(id));
                }
                draw_shooter(canvas, camera, id, shooter);
                let name = Text::new(scene.label(Seat(id.0 as u8)), color_of(id)).cut_to(60);
                name.draw_centered(canvas, middle - Point::new(0, 17));
            }
            Thing::Board(_) | Thing::Truck(_) => {}
        }
    }
    if let Some(pointer) = scene.pointer {
        for (x, y, width, height) in [(-5, 0, 3, 1), (3, 0, 3, 1), (0, -5, 1, 3), (0, 3, 1, 3)] {
            canvas.fill(area(pointer.x + x, pointer.y + y, width, height), palette::BRIGHT);
        }
    }
}

fn draw_ground(canvas: &mut Canvas<'_>, camera: Camera) {
    let half = map::HALF_SIDE.floor_to_int();
    let (corner, side) = (camera.pixel(Vec2::ZERO) - Point::new_equal(half), 2 * half as u32);
    let floor = Rectangle::new(corner, Size::new_equal(side));
    canvas.fill(SCREEN, palette::NIGHT);
    canvas.fill(floor.offset(3), palette::TRIM);
    canvas.fill(floor, palette::FLOOR);
    for offset in (0..2 * half).step_by(TILE) {
        canvas.fill(area(corner.x + offset, corner.y, 1, side), palette::GRID);
        canvas.fill(area(corner.x, corner.y + offset, side, 1), palette::GRID);
    }
    let radius = map::PILLAR_RADIUS.floor_to_int();
    for middle in map::pillars().map(|pillar| camera.pixel(pillar)) {
        canvas.disc(middle, radius, palette::TRIM);
        canvas.disc(middle, radius - 3, palette::GRID);
    }
}

fn draw_target(canvas: &mut Canvas<'_>, camera: Camera, target: Target) {
    let (middle, radius) = (camera.pixel(target.place.get()), target.radius().floor_to_int());
    let color = if target.is_dart { palette::GLOW } else { palette::DANGER };
    if target.burst == 0 {
        canvas.disc(middle, radius, color);
        canvas.disc(middle, radius - 3, palette::BRIGHT);
        canvas.disc(middle, radius - 5, color);
        return;
    }
    let spread = target.radius() / 2 + Fixed::from_int(target.burst.into());
    for eighth in 0..8 {
        let shard = Vec2::from_angle(Angle::from_bits(eighth << 29)) * spread;
        canvas.square(middle + rounded(shard), 3 - u32::from(target.burst / 8).min(2), color);
    }
}

fn draw_shooter(canvas: &mut Canvas<'_>, camera: Camera, id: EntityId, shooter: Shooter) {
    let (middle, radius) = (camera.pixel(shooter.position()), Shooter::RADIUS.floor_to_int());
    canvas.disc(middle, radius, color_of(id));
    let barrel = Vec2::from_angle(shooter.aim.get());
    for step in [0, 2, 4, 6, 8, 10] {
        canvas.disc(middle + rounded(barrel * Fixed::from_int(step)), 1, palette::BRIGHT);
    }
    if shooter.shield > 0 {
        ring(canvas, middle, radius + 3, palette::STEEL);
    }
}

fn draw_truck(canvas: &mut Canvas<'_>, camera: Camera, truck: Truck) {
    let mut slab = |(back, front): (i32, i32), (left, right): (i32, i32), color| {
        let corners = [(back, left), (front, left), (front, right), (back, right)];
        let [a, b, c, d] = corners.map(|(ahead, right)| camera.pixel(truck.point(ahead, right)));
        for half in [Triangle::new(a, b, c), Triangle::new(a, c, d)] {
            if canvas.shows(half.bounding_box()) {
                half.points().for_each(|point| canvas.square(point, 1, color));
            }
        }
    };
    [(-17, -8), (8, 17)].into_iter().for_each(|axle| slab(axle, (-19, 19), palette::NIGHT));
    slab((-21, 22), (-16, 16), palette::MUTED);
    slab((-19, -1), (-14, 14), palette::TRIM);
    slab((18, 22), (-14, -9), palette::GLOW);
    slab((18, 22), (9, 14), palette::GLOW);
}

fn draw_rocket(canvas: &mut Canvas<'_>, camera: Camera, rocket: Rocket) {
    let (tip, ahead) = (camera.pixel(rocket.place.get()), Vec2::from_angle(rocket.heading.get()));
    let owners = color_of(id_of(rocket.owner));
    for (back, radius, color) in
        [(12, 1, palette::DANGER), (8, 2, palette::GLOW), (4, 2, owners), (0, 3, owners)]
    {
        canvas.disc(tip - rounded(ahead * Fixed::from_int(back)), radius, color);
    }
}

fn draw_blasts(canvas: &mut Canvas<'_>, camera: Camera, gunner: &Gunner) {
    for blast in &gunner.blasts {
        if let age @ ..BLAST_SHOWN = gunner.frame.since(blast.frame) {
            let radius =
                (BLAST_RADIUS * (age as i32 + 7) / (BLAST_SHOWN as i32 + 6)).floor_to_int();
            let middle = camera.pixel(blast.place.get());
            ring(canvas, middle, radius, palette::GLOW);
            ring(canvas, middle, radius - 3, palette::DANGER);
        }
    }
}

/// The shot shows at once, and its points once the server has given them.
fn draw_own_shot(canvas: &mut Canvas<'_>, camera: Camera, gunner: &Gunner) {
    if let Some(shot) =
        gunner.last_shot.filter(|it| gunner.frame.since(it.frame) < u32::from(FLASH))
    {
        let end = camera.pixel(shot.end);
        line(canvas, camera.pixel(shot.from), end, palette::BRIGHT);
        canvas.disc(end, if shot.victim.is_some() { 3 } else { 1 }, palette::BRIGHT);
    }
    if let Some((shot, verdict)) = gunner.last_judged
        && let age @ ..POINTS_SHOWN = gunner.frame.since(shot.frame)
        && verdict.points > 0
    {
        let place = camera.pixel(verdict.end.get()) - Point::new(0, 8 + age as i32 / 3);
        Text::new(format_args!("+{}", verdict.points), palette::GOOD).draw_centered(canvas, place);
    }
}
