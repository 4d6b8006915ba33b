//! Draws a state. Nothing here changes it, so any arithmetic will do.

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_9X18_BOLD;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, PrimitiveStyle, Rectangle, Triangle};
use embedded_graphics::text::{Alignment, Text};
use fdsync_smol::{Seat, Status};
use tumble::rapier2d::prelude::{Collider, RigidBody, Vector};
use tumble::{Player, SEATS, Tumble, WINNING_SCORE, pit};

use crate::picture::{HEIGHT, Picture, WIDTH};

const PIXELS_PER_METRE: f32 = WIDTH as f32 / pit::WIDTH;
const BACKGROUND: Rgb888 = Rgb888::new(20, 24, 36);
const MILL: Rgb888 = Rgb888::new(110, 120, 145);
const PEBBLES: [Rgb888; 3] =
    [Rgb888::new(205, 190, 160), Rgb888::new(170, 155, 130), Rgb888::new(135, 125, 110)];
const PLAYERS: [Rgb888; SEATS as usize] = [
    Rgb888::new(240, 90, 80),
    Rgb888::new(80, 165, 250),
    Rgb888::new(100, 210, 120),
    Rgb888::new(245, 200, 60),
];

pub fn scene(picture: &mut Picture, game: Option<&Tumble>, own: Option<Seat>, status: Status) {
    picture.fill(BACKGROUND);
    if let Some(game) = game {
        for (handle, body) in game.physics.bodies.iter() {
            let shade: Rgb888 = PEBBLES[handle.into_raw_parts().0 as usize % PEBBLES.len()];
            draw_body(picture, game, body, if body.is_kinematic() { MILL } else { shade });
        }
        for (seat, player) in (0..).map(Seat).zip(&game.players) {
            if let Some(player) = player {
                draw_player(picture, game, (seat, player), own == Some(seat));
            }
        }
    }
    if status != Status::Playing {
        write(picture, &format!("{status:?}"), picture.bounding_box().center(), Rgb888::WHITE);
    }
}

fn draw_player(
    picture: &mut Picture,
    game: &Tumble,
    (seat, player): (Seat, &Player),
    is_own: bool,
) {
    let (body, colour): (&RigidBody, Rgb888) =
        (&game.physics.bodies[player.body], PLAYERS[seat.index()]);
    draw_body(picture, game, body, colour);
    if is_own {
        picture.add(circle(body.translation(), 0.3).into_styled(filled(Rgb888::WHITE)));
    }
    if player.is_blasting() {
        let ring: Circle = circle(body.translation(), pit::BLAST_RADIUS);
        picture.add(ring.into_styled(PrimitiveStyle::with_stroke(colour, 2)));
    }

    let goal: Rectangle = Rectangle::with_corners(
        point(Vector::new(pit::goal(seat).start, pit::HEIGHT)),
        point(Vector::new(pit::goal(seat).end, pit::GOAL_LINE)),
    );
    picture.add(goal.into_styled(filled(colour)));
    let score: String = format!("{} of {WINNING_SCORE}", player.score);
    write(picture, &score, goal.center() + Point::new(0, 5), BACKGROUND);
    write(picture, &format!("Won: {}", player.wins), goal.center() - Point::new(0, 28), colour);
}

fn draw_body(picture: &mut Picture, game: &Tumble, body: &RigidBody, colour: Rgb888) {
    for &handle in body.colliders() {
        let collider: &Collider = &game.physics.colliders[handle];
        if let Some(ball) = collider.shape().as_ball() {
            picture.add(circle(collider.translation(), ball.radius).into_styled(filled(colour)));
        } else if let Some(cuboid) = collider.shape().as_cuboid() {
            let corner = |(x, y): (f32, f32)| {
                point(collider.position().transform_point(cuboid.half_extents * Vector::new(x, y)))
            };
            let [a, b, c, d]: [Point; 4] =
                [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(corner);
            picture.add(Triangle::new(a, b, c).into_styled(filled(colour)));
            picture.add(Triangle::new(a, c, d).into_styled(filled(colour)));
        }
    }
}

fn write(picture: &mut Picture, text: &str, at: Point, colour: Rgb888) {
    let style: MonoTextStyle<Rgb888> = MonoTextStyle::new(&FONT_9X18_BOLD, colour);
    picture.add(Text::with_alignment(text, at, style, Alignment::Center));
}

fn filled(colour: Rgb888) -> PrimitiveStyle<Rgb888> {
    PrimitiveStyle::with_fill(colour)
}

fn circle(centre: Vector, radius: f32) -> Circle {
    Circle::with_center(point(centre), (2.0 * radius * PIXELS_PER_METRE).round() as u32)
}

fn point(at: Vector) -> Point {
    let pixels: Vector = at * PIXELS_PER_METRE;
    Point::new(WIDTH as i32 / 2 + pixels.x as i32, HEIGHT as i32 - pixels.y as i32)
}
