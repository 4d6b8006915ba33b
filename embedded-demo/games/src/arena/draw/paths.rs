//! Which way each player's inputs come, beside the panel.

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use fdsync_core::{Seat, Span};

use super::canvas::Canvas;
use super::text::{Label, Text};
use super::{area, palette};
use crate::arena::MAX_PLAYERS;

const WIDTH: u32 = 150;
/// The panel's left edge, and the picture's bottom.
const CORNER: Point = Point::new(240, 240);

/// A row for each of the other players.
#[derive(Clone, Debug, Default)]
pub struct Paths<'a> {
    /// With the round trip of a direct path.
    players: heapless::Vec<(Seat, &'a str, Option<Span>), MAX_PLAYERS>,
    uses_relay: bool,
}

impl<'a> Paths<'a> {
    /// Those of players with their names and direct round trips. A client `uses_relay` if it reaches
    /// another player's room through a server.
    pub fn new(
        players: impl Iterator<Item = (Seat, &'a str, Option<Span>)>,
        uses_relay: bool,
    ) -> Self {
        Self { players: players.take(MAX_PLAYERS).collect(), uses_relay }
    }

    /// Paints over the bottom of a picture, left of the [`Panel`](super::Panel).
    pub fn draw<D: DrawTarget<Color = Rgb565>>(&self, target: &mut D) -> Result<(), D::Error> {
        if self.players.is_empty() {
            return Ok(());
        }
        let height = 10 * self.players.len() as u32 + 5;
        let card = area(CORNER.x - WIDTH as i32, CORNER.y - height as i32, WIDTH, height);
        Canvas::on(target, card, |canvas| {
            canvas.card(card, palette::TRIM);
            for (&(seat, name, rtt), row) in self.players.iter().zip(0..) {
                let path = match rtt {
                    Some(rtt) => {
                        Text::new(format_args!("direct {}ms", rtt.as_millis()), palette::GOOD)
                    }
                    None if self.uses_relay => Text::plain("via relay", palette::MUTED),
                    None => Text::plain("via room", palette::MUTED),
                };
                let left = card.top_left + Point::new(3, 2 + 10 * row);
                let name = Text::new(Label(seat, Some(name)), palette::of_seat(seat));
                name.cut_to(WIDTH.saturating_sub(path.width() + 10)).draw(canvas, left);
                path.draw_before(canvas, left + Size::new(WIDTH - 5, 0));
            }
        })
    }
}
