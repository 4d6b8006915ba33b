//! The arena with its `step` left out of the count.
//!
//! A game cannot hand its `Frame` to another, so the arena is stepped by a scripted one with the
//! same inputs. That drops effects, so the count lacks what the library spends on those.

use fdsync_embassy::{Frame, FrameId, ScriptedFrame, ScriptedSeat, Seat, Seats, Setup, Simulation};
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
        Self(script(FrameId(0), idle, |it| it.start(|setup| Arena::start(setup, &())).ok()))
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        let input = |seat| frame.input(seat).copied();
        meter::LIBRARY
            .except(|| script(frame.id(), input, |it| it.step(|it| self.0.step(it, &())).ok()));
    }
}

fn script<T>(
    id: FrameId,
    input: impl Fn(Seat) -> Option<Controls>,
    play: impl FnOnce(ScriptedFrame<'_, Arena>) -> Option<T>,
) -> T {
    let seat =
        |seat| Some(ScriptedSeat { input: input(Seat(seat as u8))?, choice: &(), commands: &[] });
    defmt::unwrap!(play(ScriptedFrame {
        returning: Default::default(),
        id,
        seed: 1,
        rate: arena::settings(PLAYERS).rate(),
        present_before: Seats::first(if id.0 == 0 { 0 } else { PLAYERS }),
        seats: &core::array::from_fn::<_, { PLAYERS as usize }, _>(seat),
        scratch: &mut [0; PLAYERS as usize],
    }))
}
