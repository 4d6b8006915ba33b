//! How a target moves. Only the server knows more of it than its place.

use fdsync_core::math::{Angle, Rng, Vec2, fixed};
use serde::{Deserialize, Serialize};

use super::thing::{Place, Target};
use super::{RATE, map};

/// For how long a target that was shot is still shown.
pub(super) const BURST: u8 = 20;
/// It is then left out of some updates, so that it returns as a new entity and does not fly there.
const DOWN: u8 = 2 * RATE as u8;

#[derive(Serialize, Deserialize)]
pub(super) struct Flight {
    position: Vec2,
    heading: Angle,
    /// Added to the heading each frame.
    curve: Angle,
    target: Target,
}

impl Flight {
    pub(super) fn launch(rng: &mut Rng) -> Self {
        let target = Target { place: Place::default(), is_dart: rng.chance(1, 5), burst: 0 };
        let position = map::somewhere(rng, map::HALF_SIDE, target.radius());
        Self { position, heading: rng.angle(), curve: Angle::ZERO, target }
    }

    pub(super) fn step(&mut self, rng: &mut Rng) {
        match self.target.burst {
            0 => self.fly(rng),
            DOWN => *self = Self::launch(rng),
            _ => self.target.burst += 1,
        }
    }

    fn fly(&mut self, rng: &mut Rng) {
        if rng.chance(1, RATE) {
            self.curve = Angle::from_degrees(rng.between(fixed!(-1.5), fixed!(1.5)));
        }
        self.heading += self.curve;
        let speed = if self.target.is_dart { fixed!(2) } else { fixed!(0.8) };
        let wanted = self.position + Vec2::from_angle(self.heading) * speed;
        self.position = map::fit(wanted, self.target.radius());
        if self.position != wanted {
            self.heading = (self.position - wanted).angle();
        }
    }

    /// Returns the points that it was worth.
    pub(super) fn shoot_down(&mut self) -> u8 {
        if self.target.burst > 0 {
            return 0;
        }
        self.target.burst = 1;
        if self.target.is_dart { 3 } else { 1 }
    }

    pub(super) fn shown(&self) -> Option<Target> {
        (self.target.burst <= BURST)
            .then(|| Target { place: Place::new(self.position), ..self.target })
    }
}
