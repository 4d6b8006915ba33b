//! The arena with its `step` left out of the count.
//!
//! A game cannot hand its `Frame` to another, so the arena is stepped by a rehearsal with the same
//! inputs. A rehearsal drops effects, so the count lacks what the library spends on those.

use fdsync_embassy::{Frame, FrameId, Part, Rehearsal, Seat, Seats, Setup, Simulation};
use fdsync_games::arena::{self, Arena, Controls};
use serde::{Deserialize, Serialize};

use crate::meter;

const PLAYERS: u8 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UnmeteredArena(pub(crate) Arena);

impl Simulation for UnmeteredArena {
    type Input = Controls;
    type Command = ();
    type Effect = arena::Effect;
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = Arena::NAME;

    fn start(_: &Setup<'_, Self>, (): &()) -> Self {
        let idle = |_| Some(Controls::default());
        Self(rehearse(FrameId(0), idle, |rehearsal| rehearsal.start(&())))
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        let input = |seat| frame.input(seat).copied();
        meter::LIBRARY
            .except(|| rehearse(frame.id(), input, |rehearsal| rehearsal.step(&mut self.0, &())));
    }
}

fn rehearse<T>(
    id: FrameId,
    input: impl Fn(Seat) -> Option<Controls>,
    play: impl FnOnce(Rehearsal<'_, Arena>) -> Option<T>,
) -> T {
    let part = |seat| Some(Part { input: input(Seat(seat as u8))?, choice: &(), commands: &[] });
    defmt::unwrap!(play(Rehearsal {
        id,
        seed: 1,
        rate: arena::settings(PLAYERS).rate(),
        present_before: Seats::first(if id.0 == 0 { 0 } else { PLAYERS }),
        parts: &core::array::from_fn::<_, { PLAYERS as usize }, _>(part),
        scratch: &mut [0; PLAYERS as usize],
    }))
}
