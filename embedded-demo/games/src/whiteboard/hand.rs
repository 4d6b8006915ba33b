//! One local player's pointer, between a front end and a client.

use core::mem;

use embedded_graphics::prelude::Point;
use fdsync_core::{Client, Memory, Name, Seat, Store};

use super::toolbar::{Button, PAPER, button_at};
use super::{Ink, Pen, Person, Sample, Spot, Whiteboard};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Grip {
    #[default]
    Up,
    Drawing,
    /// Pressed beside the paper. Dragging onto it does not draw.
    Elsewhere,
}

/// Turns a mouse, a finger or a stylus into inputs and fields. It knows of no window.
#[derive(Clone, Debug, Default)]
pub struct Hand {
    grip: Grip,
    cursor: Option<Spot>,
    /// Nothing until one is picked, or the seat is known.
    ink: Option<Ink>,
    stroke: u8,
    pen: Pen,
}

impl Hand {
    /// Takes a pointer's place in the picture, or beyond its edge, and whether it is pressed. Call
    /// it for every event, however many there are in a frame.
    pub fn handle_pointer(&mut self, at: Point, is_down: bool) {
        let (spot, is_on_paper) = (Spot::near(at - PAPER.top_left), PAPER.contains(at));
        match (self.grip, is_down) {
            (Grip::Up, true) if is_on_paper => {
                (self.grip, self.stroke) = (Grip::Drawing, self.stroke.wrapping_add(1));
                self.touch(spot);
            }
            (Grip::Up, true) => self.press(at),
            (Grip::Drawing, _) if self.cursor != Some(spot) => self.touch(spot),
            _ => {}
        }
        if !is_down {
            self.grip = Grip::Up;
        }
        self.cursor = (is_on_paper || self.grip == Grip::Drawing).then_some(spot);
    }

    /// Picks an ink, as its button does.
    pub fn pick(&mut self, ink: Ink) {
        self.ink = Some(ink);
    }

    /// Gives the client what was drawn since the last call, and writes what has changed of its
    /// [`Person`]. A spectator's hand does nothing.
    pub fn play<M: Memory>(&mut self, client: &mut Client<Whiteboard, M>) {
        let pen = mem::take(&mut self.pen);
        let own = client.players().find(|player| client.seats().contains(player.seat));
        if let Some((seat, user)) = own.map(|player| (player.seat, player.user.clone())) {
            client.input(pen);
            self.introduce(client.store(), seat, &user);
        }
    }

    fn introduce<M: Memory>(&mut self, mut store: Store<'_, M>, seat: Seat, user: &Name) {
        // A write made now would lose to those of the seat's last holder.
        if store.loading().is_some() {
            return;
        }
        let key = Person::key(seat);
        let is_returning = store.get(key, Person::NAME).as_ref() == Some(user);
        if !is_returning {
            store.create::<Person>(key);
            store.set(key, Person::NAME, user);
        }
        let stored_ink = store.get(key, Person::INK).filter(|_| is_returning);
        let ink = *self.ink.get_or_insert(stored_ink.unwrap_or(Ink::numbered(seat.index() + 1)));
        if stored_ink != Some(ink) {
            store.set(key, Person::INK, &ink);
        }
        if store.get(key, Person::CURSOR).flatten() != self.cursor {
            store.set(key, Person::CURSOR, &self.cursor);
        }
        // What is refused still differs at the next call, and is written again.
        let _ = store.commit();
    }

    fn press(&mut self, at: Point) {
        self.grip = Grip::Elsewhere;
        match button_at(at) {
            Some(Button::Pick(ink)) => self.pick(ink),
            Some(Button::Wipe) => self.pen = Pen::wiping(),
            None => {}
        }
    }

    fn touch(&mut self, at: Spot) {
        self.pen.add(Sample { at, ink: self.ink.unwrap_or(Ink::Black), stroke: self.stroke });
    }
}
