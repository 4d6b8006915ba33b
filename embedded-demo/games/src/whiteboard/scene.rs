//! The picture: the buttons, the paper and the others' cursors.

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use fdsync_core::{Client, Memory, Name, Seat, Seats, Status, Store};

use super::pen::{HEIGHT, WIDTH};
use super::toolbar::{self, PAPER};
use super::{Hand, Ink, MAX_PLAYERS, Notice, Person, Pointer, Sheet, Spot, Whiteboard};
use crate::paint::canvas::Canvas;
use crate::paint::text::{Label, Text, banner};
use crate::paint::{SCREEN, area, palette};

const MAX_NAME_WIDTH: u32 = 96;

/// Everything that one picture shows.
#[derive(Clone, Debug)]
pub struct Scene<'a> {
    /// A message over the paper, such as "Waiting for others".
    pub banner: Option<&'a str>,
    paper: Paper<'a>,
    notice: Option<Notice>,
    picked: Option<Ink>,
    people: usize,
    guests: heapless::Vec<Guest, MAX_PLAYERS>,
}

#[derive(Clone, Copy, Debug)]
enum Paper<'a> {
    Stored(&'a Sheet),
    /// Release 1 stored no strokes.
    OfMatch(&'a Whiteboard),
}

#[derive(Clone, Debug)]
struct Guest {
    seat: Seat,
    name: Option<Name>,
    ink: Option<Ink>,
    cursor: Spot,
}

impl<'a> Scene<'a> {
    /// What a client sees, once its hand has played.
    pub fn of<M: Memory>(client: &mut Client<Whiteboard, M>, hand: &'a Hand) -> Self {
        let present = client.players().map(|player| player.seat).collect::<Seats>();
        // One's own tag would cover what one draws.
        let (local, status) = (client.seats(), client.status());
        let others = present.iter().filter(|&seat| !local.contains(seat));
        let is_waiting = status == Status::Lobby && hand.sheet().is_blank();
        let mut guests = guests(&client.store(), others);
        for guest in &mut guests {
            // The store knows a user of a lobby service by a key.
            let player = client.players().find(|it| it.seat == guest.seat && it.user.is_guest());
            let shown =
                player.and_then(|it| it.name.get(..it.name.floor_char_boundary(24))?.parse().ok());
            guest.name = shown.or(guest.name.take());
        }
        Self {
            banner: is_waiting.then_some("Waiting for others"),
            paper: Paper::Stored(hand.sheet()),
            notice: hand.notice(),
            picked: hand.ink(),
            people: client.state().map_or(present, Whiteboard::seats).len(),
            guests,
        }
    }

    /// What a replay shows, whose store has been painted on `sheet`.
    pub fn of_replay<M: Memory>(
        store: &Store<'_, M>,
        board: Option<&'a Whiteboard>,
        sheet: &'a Sheet,
    ) -> Self {
        let present = board.map_or(Seats::NONE, Whiteboard::seats);
        Self {
            banner: None,
            paper: board.filter(|_| sheet.is_blank()).map_or(Paper::Stored(sheet), Paper::OfMatch),
            notice: None,
            picked: None,
            people: present.len(),
            guests: guests(store, present.iter()),
        }
    }

    /// Paints every pixel of [`SIZE`](super::SIZE).
    pub fn draw<D: DrawTarget<Color = Rgb565>>(&self, target: &mut D) -> Result<(), D::Error> {
        Canvas::on(target, SCREEN, |canvas| {
            toolbar::draw(canvas, self.picked, self.people);
            let canvas = &mut canvas.within(PAPER);
            self.paper.draw(canvas);
            self.guests.iter().for_each(|guest| guest.draw(canvas));
            if let Some(message) = self.banner {
                banner(canvas, message, PAPER.center(), PAPER.size.width - 8);
            }
            if let Some(notice) = self.notice {
                notice.draw(canvas);
            }
        })
    }
}

/// Those in these seats who point at the paper.
fn guests<M: Memory>(
    store: &Store<'_, M>,
    seats: impl Iterator<Item = Seat>,
) -> heapless::Vec<Guest, MAX_PLAYERS> {
    let guest = |seat| {
        let (key, name) = (Person::key(seat), store.get(Person::key(seat), Person::NAME));
        let pointed = name.as_ref().and_then(|name| store.get(name.as_str(), Pointer::AT));
        let cursor = pointed.or_else(|| store.get(key, Person::CURSOR))??;
        Some(Guest { seat, name, ink: store.get(key, Person::INK), cursor })
    };
    seats.filter_map(guest).take(MAX_PLAYERS).collect()
}

impl Paper<'_> {
    fn draw(self, canvas: &mut Canvas<'_>) {
        canvas.fill(PAPER, Ink::Eraser.color());
        for y in 0..HEIGHT {
            for x in 0..WIDTH {
                let spot = Spot { x: x as u16, y: y as u8 };
                let ink = match self {
                    Self::Stored(sheet) => sheet.ink_at(spot),
                    Self::OfMatch(board) => board.ink_at(spot),
                };
                if ink != Ink::Eraser {
                    canvas.fill(area(x, PAPER.top_left.y + y, 1, 1), ink.color());
                }
            }
        }
    }
}

impl Guest {
    /// An arrowhead, and a tag that stays on the paper.
    fn draw(&self, canvas: &mut Canvas<'_>) {
        let tip = PAPER.top_left + self.cursor.point();
        let color = self.ink.filter(|&ink| ink != Ink::Eraser).map_or(palette::TRIM, Ink::color);
        for row in 0..6 {
            canvas.fill(area(tip.x, tip.y + row, (6 - row) as u32, 1), color);
        }
        let label = Label(self.seat, self.name.as_ref().map(Name::as_str));
        let name = Text::new(label, palette::BRIGHT).cut_to(MAX_NAME_WIDTH);
        let size = Size::new(name.width() + 3, 11);
        let corner = (tip + Point::new(5, 5)).component_min(PAPER.top_left + PAPER.size - size);
        canvas.fill(Rectangle::new(corner, size), color);
        name.draw(canvas, corner + Point::new(2, 1));
    }
}
