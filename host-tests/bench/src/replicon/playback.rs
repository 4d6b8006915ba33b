//! A world for FDSync that does what the recording says.

use std::rc::Rc;

use fdsync_core::{EntityId, Frame, Past, Publisher, Seat, Setup, Sight, StateSync, World};
use fdsync_games::range::{Action, Controls, Layout, Range, Thing};

use super::recording::{RADIUS, Recording};
use crate::meter::excuse;

pub struct Playback {
    pub frame: u32,
    pub shots: usize,
    things: Vec<(EntityId, Thing)>,
}

impl World for Playback {
    type Input = Controls;
    type Command = Action;
    type Choice = ();
    type Assets = Rc<Recording>;
    type Entity = Thing;

    const NAME: &'static str = "fdsync-bench playback 1";

    fn start(_: &Setup<'_, StateSync<Self>>, recording: &Rc<Recording>) -> Self {
        Self { frame: 0, shots: 0, things: recording.things(0).to_vec() }
    }

    fn step(
        &mut self,
        frame: &mut Frame<'_, StateSync<Self>>,
        _: &Past<'_, Thing>,
        recording: &Rc<Recording>,
    ) {
        // Inputs are decoded as they are read.
        frame.inputs().for_each(|input| _ = std::hint::black_box(input));
        self.shots += frame.commands().count();
        self.frame = frame.id().0;
        excuse(|| recording.things(self.frame).clone_into(&mut self.things));
    }

    fn control(thing: &mut Thing, controls: &Controls, _: &Rc<Recording>) {
        Range::control(thing, controls, &Layout::default());
    }

    fn publish(&self, publisher: &mut Publisher<'_, Thing>) {
        for (id, thing) in &self.things {
            match thing {
                Thing::Board(_) => publisher.add_always_visible(*id, thing),
                _ => publisher.add(*id, thing),
            }
        }
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        seat.map_or(Sight::EVERYTHING, |seat| Sight::of(EntityId(seat.0.into()), RADIUS))
    }
}
