//! What a game sees of a frame.

use super::spec::GameSpec;
use crate::hash::xxh3;
use crate::ids::{FrameId, Seat, Seats};
use crate::inputs::commands;
use crate::inputs::encoding::mix;
use crate::inputs::table::Row;
use crate::math::Rng;

fn choices<S: GameSpec>(row: Row<'_, S::Input>) -> impl Iterator<Item = (Seat, S::Choice)> {
    let joined = row.present.without(row.present_before);
    joined
        .iter()
        .map(move |seat| (seat, row.strictness.decode(row.payload(seat)).unwrap_or_default()))
}

fn landed_commands<S: GameSpec>(
    row: Row<'_, S::Input>,
) -> impl Iterator<Item = (Seat, S::Command)> {
    row.present.among(row.present_before).iter().flat_map(move |seat| {
        let decode = move |(bytes, _)| Some((seat, row.strictness.decode(bytes)?));
        commands::split(row.payload(seat)).filter_map(decode)
    })
}

/// What a match starts from.
pub struct Setup<'a, S: GameSpec> {
    pub(crate) row: Row<'a, S::Input>,
    pub(crate) rate: u8,
}

impl<'a, S: GameSpec> Setup<'a, S> {
    /// The seats that are filled.
    pub fn seats(&self) -> Seats {
        self.row.present
    }

    /// What each player chose in the lobby, in seat order.
    pub fn choices(&self) -> impl Iterator<Item = (Seat, S::Choice)> + use<'a, S> {
        choices::<S>(self.row)
    }

    /// Random numbers that are the same on every client and new in every match.
    pub fn rng(&self) -> Rng {
        Rng::with_stream(self.row.seed, 0)
    }

    /// Logic frames a second.
    pub fn rate(&self) -> u8 {
        self.rate
    }
}

/// One logic frame: what the players do in it, and the ways out of the simulation.
///
/// The iterators do not borrow the frame, so a loop over one can draw random numbers and emit.
pub struct Frame<'a, S: GameSpec> {
    row: Row<'a, S::Input>,
    rate: u8,
    rng: Option<Rng>,
    steady_rng: Option<Rng>,
    emit: &'a mut dyn FnMut(u64, S::Effect),
    outcome: Option<S::Outcome>,
}

impl<'a, S: GameSpec> Frame<'a, S> {
    pub(crate) fn new(
        row: Row<'a, S::Input>,
        rate: u8,
        emit: &'a mut dyn FnMut(u64, S::Effect),
    ) -> Self {
        Self { row, rate, rng: None, steady_rng: None, emit, outcome: None }
    }

    /// What the game ended the match with.
    pub(super) fn into_outcome(self) -> Option<S::Outcome> {
        self.outcome
    }

    /// The frame's number. The first to be stepped is 1.
    pub fn id(&self) -> FrameId {
        self.row.id
    }

    /// Logic frames a second.
    pub fn rate(&self) -> u8 {
        self.rate
    }

    /// The seats whose players are in the match.
    pub fn seats(&self) -> Seats {
        self.row.present
    }

    /// The input of every player in the match, in seat order.
    pub fn inputs(&self) -> impl Iterator<Item = (Seat, &'a S::Input)> + use<'a, S> {
        self.row.inputs()
    }

    /// The input of one seat, if its player is in the match.
    pub fn input(&self, seat: Seat) -> Option<&'a S::Input> {
        self.row
            .cells
            .get(seat.index())
            .filter(|_| self.row.present.contains(seat))
            .map(|cell| &cell.input)
    }

    /// The commands that land in this frame: by seat, and each seat's in the order they were given.
    /// One that does not decode is left out on every client alike.
    pub fn commands(&self) -> impl Iterator<Item = (Seat, S::Command)> + use<'a, S> {
        landed_commands::<S>(self.row)
    }

    /// The players who enter, or return to, the match in this frame, with their choices.
    pub fn joined(&self) -> impl Iterator<Item = (Seat, S::Choice)> + use<'a, S> {
        choices::<S>(self.row)
    }

    /// Those of [`joined`](Self::joined) who are the user that had their seat last in this match. The
    /// others are new to it, so what the game keeps for that seat is not theirs.
    pub fn returned(&self) -> Seats {
        self.row.returning.among(self.row.present).without(self.row.present_before)
    }

    /// The players who were in the previous frame and are not in this one.
    pub fn left(&self) -> Seats {
        self.row.present_before.without(self.row.present)
    }

    /// Random numbers from the match's seed, the frame and its inputs. Nobody can know them ahead
    /// of the frame, and a misprediction changes them.
    pub fn rng(&mut self) -> &mut Rng {
        let row = self.row;
        self.rng.get_or_insert_with(|| {
            let seed = xxh3(b"inputs", row.seed);
            let seed = row.inputs().fold(seed, |seed, (_, input)| mix(seed, input));
            Rng::with_stream(seed, row.id.0.into())
        })
    }

    /// Random numbers from the match's seed and the frame alone. A misprediction does not change
    /// them, so what they spawn stays put in a rollback.
    pub fn steady_rng(&mut self) -> &mut Rng {
        self.steady_rng.get_or_insert_with(|| Rng::with_stream(self.row.seed, self.row.id.0.into()))
    }

    /// Tells the game loop of a sound or the like, once, however often the frame is simulated.
    ///
    /// After a rollback, an effect with the same `key` a few frames away counts as the same one. So
    /// make the key from what happened and to whom, not from when or exactly where.
    pub fn emit(&mut self, key: u64, effect: S::Effect) {
        (self.emit)(key, effect);
    }

    /// Makes this the last frame of the match.
    pub fn end(&mut self, outcome: S::Outcome) {
        self.outcome = Some(outcome);
    }
}

/// A frame that the room has settled and this client has simulated. It will not change.
pub struct ConfirmedFrame<'a, S: GameSpec> {
    pub(crate) row: Row<'a, S::Input>,
    pub(crate) hash: u64,
}

impl<'a, S: GameSpec> ConfirmedFrame<'a, S> {
    /// The frame's number.
    pub fn id(&self) -> FrameId {
        self.row.id
    }

    /// A hash of the match after this frame, which covers every frame before it too.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    /// As [`Frame::inputs`].
    pub fn inputs(&self) -> impl Iterator<Item = (Seat, &'a S::Input)> + use<'a, S> {
        self.row.inputs()
    }

    /// As [`Frame::commands`].
    pub fn commands(&self) -> impl Iterator<Item = (Seat, S::Command)> + use<'a, S> {
        landed_commands::<S>(self.row)
    }
}
