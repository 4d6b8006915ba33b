//! What the rules report to the world outside the rollback scope.

use fdsync_core::Seat;
use fdsync_core::math::Vec2;

/// Something to show or play once. Places are in pixels from the middle of the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A ball dashed.
    Dash {
        /// Whose.
        seat: Seat,
        /// From where.
        at: Vec2,
    },
    /// Two balls hit each other.
    Bump {
        /// Whose, in seat order.
        seats: [Seat; 2],
        /// Where they touched.
        at: Vec2,
    },
    /// A ball touched a saw or the lava.
    KnockOut {
        /// Whose.
        seat: Seat,
        /// Where.
        at: Vec2,
    },
    /// A ball won the round.
    RoundWon {
        /// Whose.
        seat: Seat,
        /// Where it was.
        at: Vec2,
    },
}

impl Effect {
    /// What happened to whom. It leaves out the place, so that a bump which a rollback moves by a
    /// few pixels is still the same bump.
    pub(super) fn key(self) -> u64 {
        let (kind, [first, second]) = match self {
            Self::Dash { seat, .. } => (0, [seat; 2]),
            Self::Bump { seats, .. } => (1, seats),
            Self::KnockOut { seat, .. } => (2, [seat; 2]),
            Self::RoundWon { seat, .. } => (3, [seat; 2]),
        };
        u32::from_be_bytes([0, kind, first.0, second.0]).into()
    }
}
