//! What reaches the display.

use core::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use fdsync_core::math::{Fixed, Rng, Vec2};
use fdsync_core::{ClientStats, Event, Seat, Seats, micros, millis, secs};

use super::Table;
use crate::arena::{Arena, Effect, Lobby, LobbyPlayer, Panel, SIZE, Scene, Sparks};

const NAMES: [&str; 8] = [
    "WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW",
    "Zoë Müller-Łukasiewicz",
    "Александра",
    "山田太郎",
    "🦀🦀🦀🦀🦀🦀🦀🦀",
    "a\nb\tc\u{202e}",
    "",
    "Οδυσσέας",
];
const NO_SPARKS: &Sparks = &Sparks::new();

/// Larger than a picture, and fails the test if a pixel lands outside one.
#[derive(Clone, PartialEq)]
struct Screen(Vec<Option<Rgb565>>);

impl Screen {
    fn showing(draw: impl FnOnce(&mut Self) -> Result<(), Infallible>) -> Self {
        let mut screen = Self(vec![None; (SIZE.width * SIZE.height) as usize]);
        let Ok(()) = draw(&mut screen);
        screen
    }

    fn is_covered(&self) -> bool {
        self.0.iter().all(Option::is_some)
    }

    /// The pixels in which two screens differ.
    fn changes(&self, other: &Self) -> Vec<Point> {
        let points = Rectangle::new(Point::zero(), SIZE).points();
        let pixels = points.zip(self.0.iter().zip(&other.0));
        pixels.filter(|(_, (a, b))| a != b).map(|(point, _)| point).collect()
    }
}

impl Dimensions for Screen {
    fn bounding_box(&self) -> Rectangle {
        Rectangle::new(Point::zero(), SIZE).offset(1000)
    }
}

impl DrawTarget for Screen {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, color) in pixels {
            assert!(Rectangle::new(Point::zero(), SIZE).contains(point), "{point} is outside");
            self.0[(point.y * SIZE.width as i32 + point.x) as usize] = Some(color);
        }
        Ok(())
    }
}

fn scene(arena: &Arena) -> Scene<'_> {
    Scene {
        previous: arena,
        current: arena,
        blend: Fixed::ONE,
        local: Seats::first(1),
        names: NAMES.map(Some),
        banner: None,
        sparks: NO_SPARKS,
    }
}

fn picture(scene: Scene<'_>) -> Screen {
    Screen::showing(|screen| scene.draw(screen))
}

#[test]
fn a_match_paints_all_of_size_and_nothing_else() {
    let (mut table, mut sparks) = (Table::new(8, 1), Sparks::new());
    for frame in 0..1800 {
        table.step_bots();
        sparks.advance(secs(1) / 60);
        for effect in table.effects.drain(..) {
            sparks.handle_event(&Event::EffectPredicted { key: effect.key(), effect });
        }
        if frame % 30 == 0 {
            assert!(picture(Scene { sparks: &sparks, ..scene(&table.arena) }).is_covered());
        }
    }
}

#[test]
fn the_lobby_and_the_panel_stay_within_size_with_extreme_contents() {
    let long = "long ".repeat(40);
    let players = NAMES.map(|name| Some(LobbyPlayer { name: Some(name), is_ready: true }));
    let lobby =
        Lobby { players, needed: 255, local: Seats::first(32), banner: Some(&long), hint: &long };
    for lobby in [lobby, Lobby::default()] {
        assert!(Screen::showing(|screen| lobby.draw(screen)).is_covered());
    }
    let (mut stats, ages) = (ClientStats::default(), micros(u64::MAX));
    (stats.rtt, stats.rollbacks) = (ages, u64::MAX);
    let panel = Panel { stats, network: ages, logic: ages, drawing: ages };
    assert!(Screen::showing(|screen| panel.draw(screen)).0.iter().any(Option::is_some));
}

#[test]
fn a_name_stays_in_its_row_of_the_score_board() {
    let table = Table::fighting(8, 2);
    let with_name = |name| {
        let mut scene = scene(&table.arena);
        scene.names[0] = Some(name);
        picture(scene)
    };
    let place = Rectangle::new(Point::new(250, 24), Size::new(66, 10));
    for name in NAMES {
        let changes = with_name(name).changes(&with_name("."));
        assert!(
            !changes.is_empty() && changes.iter().all(|&point| place.contains(point)),
            "{name}"
        );
    }
}

#[test]
fn a_picture_drawn_in_strips_is_the_same_picture() {
    let table = Table::new(4, 3);
    let scene = Scene { banner: Some("Paused"), ..scene(&table.arena) };
    let mut strips = (0..15).map(|row| Rectangle::new(Point::new(0, row * 16), Size::new(320, 16)));
    let pieced = Screen::showing(|screen| {
        strips.try_for_each(|strip| scene.draw(&mut screen.clipped(&strip)))
    });
    assert_eq!(pieced.changes(&picture(scene)), []);
}

#[test]
fn sparks_go_when_cancelled_or_burnt_out() {
    let (table, mut sparks) = (Table::fighting(2, 4), Sparks::new());
    let is_shown = |sparks: &Sparks| {
        picture(Scene { sparks, ..scene(&table.arena) }) != picture(scene(&table.arena))
    };
    let effect = Effect::KnockOut { seat: Seat(1), at: Vec2::ZERO };
    let key = effect.key();

    sparks.handle_event(&Event::EffectPredicted { key, effect });
    sparks.advance(millis(100));
    sparks.handle_event(&Event::EffectCancelled { key: key + 1, effect });
    assert!(is_shown(&sparks));
    sparks.handle_event(&Event::EffectCancelled { key, effect });
    assert!(!is_shown(&sparks));

    (0..100).for_each(|_| sparks.handle_event(&Event::EffectPredicted { key, effect }));
    assert!(is_shown(&sparks));
    sparks.advance(secs(2));
    assert!(!is_shown(&sparks));
}

#[test]
fn any_state_that_decodes_can_be_played_and_drawn() {
    let (mut table, mut rng, mut decoded) = (Table::fighting(8, 5), Rng::new(5), 0);
    (0..30).for_each(|_| _ = table.step_bots());
    let sound = postcard::to_slice(&table.arena, &mut [0; 400]).unwrap().to_vec();
    while decoded < 300 {
        let mut bytes = sound.clone();
        (0..6).for_each(|_| bytes[rng.below(sound.len() as u32) as usize] = rng.next_u32() as u8);
        let Ok(previous) = postcard::from_bytes::<Arena>(&bytes) else { continue };
        table.arena = previous.clone();
        table.step_bots();
        let blend = Fixed::from_bits(rng.next_u32().cast_signed());
        assert!(picture(Scene { previous: &previous, blend, ..scene(&table.arena) }).is_covered());
        decoded += 1;
    }
}
