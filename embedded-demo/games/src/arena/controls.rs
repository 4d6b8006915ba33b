//! What a player does in one frame.

use fdsync_core::Input;
use fdsync_core::math::{Angle, Vec2};
use serde::{Deserialize, Serialize};

/// One player's controls. They encode to two bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// Where the player steers, for as long as they hold it.
    pub direction: Direction,
    /// Whether the dash button went down since the last sample.
    pub dash: bool,
}

impl Input for Controls {
    fn predict(&self) -> Self {
        Self { direction: self.direction, dash: false }
    }

    fn merge(&mut self, newer: Self) {
        *self = Self { direction: newer.direction, dash: self.dash || newer.dash };
    }
}

/// A position of a direction pad, as seen on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// Let go.
    #[default]
    Neutral,
    /// →
    Right,
    /// ↘
    DownRight,
    /// ↓
    Down,
    /// ↙
    DownLeft,
    /// ←
    Left,
    /// ↖
    UpLeft,
    /// ↑
    Up,
    /// ↗
    UpRight,
}

impl Direction {
    /// Clockwise from the x axis, an eighth of a turn apart.
    pub(super) const COMPASS: [Self; 8] = [
        Self::Right,
        Self::DownRight,
        Self::Down,
        Self::DownLeft,
        Self::Left,
        Self::UpLeft,
        Self::Up,
        Self::UpRight,
    ];

    /// The direction of the keys that are held. Opposite keys cancel.
    pub fn from_keys(left: bool, right: bool, up: bool, down: bool) -> Self {
        match (i8::from(right) - i8::from(left), i8::from(down) - i8::from(up)) {
            (1, 0) => Self::Right,
            (1, 1) => Self::DownRight,
            (0, 1) => Self::Down,
            (-1, 1) => Self::DownLeft,
            (-1, 0) => Self::Left,
            (-1, -1) => Self::UpLeft,
            (0, -1) => Self::Up,
            (1, -1) => Self::UpRight,
            _ => Self::Neutral,
        }
    }

    pub fn nearest_to(vector: Vec2) -> Self {
        let alignment = |direction: &Self| direction.vector().dot(vector);
        Self::COMPASS.into_iter().max_by_key(alignment).unwrap_or_default()
    }

    /// Of length one, so that diagonals are no faster; zero for `Neutral`.
    pub(crate) fn vector(self) -> Vec2 {
        const EIGHTH_TURN: Angle = Angle::from_bits(1 << 29);
        let eighths = Self::COMPASS.iter().position(|&direction| direction == self);
        eighths.map_or(Vec2::ZERO, |eighths| Vec2::from_angle(EIGHTH_TURN * eighths as i32))
    }
}
