//! A player that a person can beat.

use fdsync_core::math::{Angle, Rng, Vec2, fixed};
use fdsync_core::{Client, FrameId, Memory, StateSync};

use super::{Gunner, Intent, RATE, Range, map, shot};
use crate::arena::Direction;

/// Roams, rests, and shoots at the nearest thing that it sees with an unsteady hand.
#[derive(Clone, Debug)]
pub struct Bot {
    rng: Rng,
    intent: Intent,
    /// The frame at which it last chose, and the frames from then until it turns and until it
    /// shoots.
    chose_at: FrameId,
    turns_in: u32,
    shoots_in: u32,
}

impl Bot {
    /// The seed decides its ways.
    pub fn new(seed: u64) -> Self {
        let (intent, chose_at) = Default::default();
        Self { rng: Rng::new(seed), intent, chose_at, turns_in: 0, shoots_in: RATE }
    }

    /// Looks through `gunner` and acts. Call it once per rendered frame.
    pub fn play<M: Memory>(
        &mut self,
        gunner: &mut Gunner,
        client: &mut Client<StateSync<Range>, M>,
    ) {
        gunner.look(client);
        let intent = self.choose(gunner);
        gunner.act(client, intent);
    }

    /// What it does about what `gunner` has last looked at.
    pub fn choose(&mut self, gunner: &Gunner) -> Intent {
        let elapsed = gunner.frame.since(core::mem::replace(&mut self.chose_at, gunner.frame));
        let Some((id, own)) = gunner.sighting.own() else { return Intent::default() };
        let position = own.position();
        self.turns_in = self.turns_in.saturating_sub(elapsed);
        self.shoots_in = self.shoots_in.saturating_sub(elapsed);
        if self.turns_in == 0 {
            self.turns_in = RATE / 2 + self.rng.below(RATE);
            self.intent.direction = self.wander(position);
        }
        if self.shoots_in > 0 {
            return self.intent;
        }
        self.shoots_in = RATE / 2 + self.rng.below(RATE / 2);
        let others = gunner.sighting.things().filter(|&(other, _)| other != id);
        let offsets = others.filter_map(|(_, thing)| Some(thing.outline()?.0 - position));
        let nearest = offsets.min_by_key(|offset| offset.length_squared());
        let Some(offset) = nearest.filter(|offset| offset.length() <= shot::REACH) else {
            return self.intent;
        };
        let tremor = Angle::from_degrees(self.rng.between(fixed!(-12), fixed!(12)));
        self.intent.aim = offset.angle() + tremor;
        Intent { is_firing: true, ..self.intent }
    }

    fn wander(&mut self, position: Vec2) -> Direction {
        if self.rng.chance(1, 4) {
            return Direction::Neutral;
        }
        // Heading for any place on the map keeps it off the walls.
        Direction::nearest_to(map::somewhere(&mut self.rng, map::HALF_SIDE, fixed!(0)) - position)
    }
}
