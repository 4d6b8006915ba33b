//! A world in which everything moves, as densely filled at any size.

use fdsync_core::math::{Angle, Fixed, Quantized, Vec2, Vec3, fixed};
use fdsync_core::{Entity, EntityId, Frame, Past, Publisher, Seat, Setup, Sight, StateSync, World};
use serde::{Deserialize, Serialize};

/// From one creature's home to the next.
const SPACING: i32 = 20;
/// About 100 creatures are within it.
const SIGHT: Fixed = fixed!(112);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Creature {
    x: Quantized<8>,
    y: Quantized<8>,
    heading: u8,
    health: u8,
}

impl Creature {
    fn at(place: Vec2, heading: u8) -> Self {
        Self { x: Quantized::new(place.x), y: Quantized::new(place.y), heading, health: 100 }
    }

    /// It turns and takes a step, so with a steady turn it walks in a circle.
    fn walk(&mut self, turn: i8) {
        let heading = self.heading.wrapping_add_signed(turn);
        let step = Vec2::from_angle(Angle::from_bits(u32::from(heading) << 24));
        *self = Self::at(Vec2::new(self.x.get(), self.y.get()) + step, heading);
    }
}

impl Entity for Creature {
    fn position(&self) -> Vec3 {
        Vec2::new(self.x.get(), self.y.get()).into()
    }

    fn blend(&self, next: &Self, t: Fixed) -> Self {
        Self { x: self.x.lerp(next.x, t), y: self.y.lerp(next.y, t), ..*self }
    }
}

/// The first creatures are the players'.
pub struct Realm(Vec<Creature>);

impl World for Realm {
    type Input = i8;
    type Command = ();
    type Choice = ();
    /// How many creatures there are.
    type Assets = u32;
    type Entity = Creature;

    const NAME: &'static str = "fdsync-bench realm 1";

    fn start(setup: &Setup<'_, StateSync<Self>>, &count: &u32) -> Self {
        let (mut rng, across) = (setup.rng(), count.isqrt() as i32 + 1);
        let half = Fixed::from_int(across * SPACING / 2);
        // A player by the edge would see less.
        let inner = half - SIGHT - fixed!(50);
        let creatures = (0..count as i32).map(|index| {
            let home = |cell| Fixed::from_int(cell * SPACING) - half;
            let place = match (index as usize) < setup.seats().len() {
                true => Vec2::new(rng.between(-inner, inner), rng.between(-inner, inner)),
                false => Vec2::new(home(index % across), home(index / across)),
            };
            Creature::at(place, rng.next_u32() as u8)
        });
        Self(creatures.collect())
    }

    fn step(&mut self, frame: &mut Frame<'_, StateSync<Self>>, _: &Past<'_, Creature>, _: &u32) {
        let (players, others) = self.0.split_at_mut(frame.seats().len());
        players.iter_mut().zip(frame.inputs()).for_each(|(player, (_, &turn))| player.walk(turn));
        others.iter_mut().for_each(|creature| creature.walk(2));
    }

    fn control(creature: &mut Creature, &turn: &i8, _: &u32) {
        creature.walk(turn);
    }

    fn publish(&self, publisher: &mut Publisher<'_, Creature>) {
        (0..).zip(&self.0).for_each(|(id, creature)| publisher.add(EntityId(id), creature));
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        seat.map_or(Sight::EVERYTHING, |seat| Sight::of(EntityId(seat.0.into()), SIGHT))
    }
}
