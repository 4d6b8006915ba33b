//! What a player does.

use fdsync_core::Input;
use fdsync_core::math::Rng;
use rapier2d::prelude::Vector;
use serde::{Deserialize, Serialize};

/// Whole numbers, so that no player can send a NaN into the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// Negative is to the left.
    pub x: i8,
    /// Negative is down.
    pub y: i8,
    /// Throws the pebbles nearby upwards, as often as the blast has recharged.
    pub blasts: bool,
}

impl Input for Controls {}

impl Controls {
    /// Any that a player could give.
    pub fn random(rng: &mut Rng) -> Self {
        Self { x: rng.range(-1..2) as i8, y: rng.range(-1..2) as i8, blasts: rng.chance(1, 2) }
    }

    pub(crate) fn direction(self) -> Vector {
        Vector::new(self.x.signum().into(), self.y.signum().into()).normalize_or_zero()
    }
}
