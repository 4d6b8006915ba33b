//! The entities, as they are sent.

use fdsync_core::math::{Angle, Fixed, Quantized, Sphere, Vec2, Vec3, fixed};
use fdsync_core::{Entity, EntityId, MAX_SEATS, Seat};
use serde::{Deserialize, Serialize};

/// The shooters have the ids of their seats. The board comes next, and then the targets.
pub(super) const BOARD: EntityId = EntityId(MAX_SEATS as u32);

/// One entity of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Thing {
    /// A player.
    Shooter(Shooter),
    /// Something to shoot at.
    Target(Target),
    /// The clock and the best scores, which are seen from everywhere.
    Board(Board),
}

/// A player's body, score and last shot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shooter {
    pub(super) place: Place,
    pub(super) aim: Bearing,
    /// For how many more frames a hit costs it nothing.
    pub(super) shield: u8,
    /// For how many more frames its last shot is drawn.
    pub(super) flash: u8,
    pub(super) score: u16,
    pub(super) verdict: Verdict,
}

/// What the server made of a shot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub(super) number: u8,
    pub(super) end: Place,
    pub(super) victim: Option<EntityId>,
    /// None for a victim that was down or shielded by the time that the shot arrived.
    pub(super) points: u8,
    /// Where the shot's mark was in the world that it was judged in.
    pub(super) mark: Option<Place>,
    pub(super) frames_rewound: u8,
}

/// A drone, or a dart: smaller, faster and worth more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub(super) place: Place,
    pub(super) is_dart: bool,
    /// For how many frames it has been bursting; zero while it is whole.
    pub(super) burst: u8,
}

/// How a round stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Board {
    /// Zero during the break between two rounds.
    pub(super) seconds_left: u8,
    /// Best first.
    pub(super) leaders: [Option<(Seat, u16)>; 4],
}

/// A position to an eighth of a pixel, in two bytes an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Place(Quantized<8>, Quantized<8>);

impl Place {
    pub(super) fn new(position: Vec2) -> Self {
        Self(Quantized::new(position.x), Quantized::new(position.y))
    }

    pub(super) fn get(self) -> Vec2 {
        Vec2::new(self.0.get(), self.1.get())
    }

    fn lerp(self, end: Self, t: Fixed) -> Self {
        Self(self.0.lerp(end.0, t), self.1.lerp(end.1, t))
    }
}

/// An angle in one byte, which is fine enough to draw a barrel by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Bearing(u8);

impl Bearing {
    pub(super) fn new(angle: Angle) -> Self {
        Self((angle.to_bits() >> 24) as u8)
    }

    pub(super) fn get(self) -> Angle {
        Angle::from_bits(u32::from(self.0) << 24)
    }
}

impl Shooter {
    pub(super) const RADIUS: Fixed = fixed!(8);

    /// Where it stands.
    pub fn position(&self) -> Vec2 {
        self.place.get()
    }

    /// Its points in this round.
    pub fn score(&self) -> u16 {
        self.score
    }
}

impl Target {
    pub(super) fn radius(&self) -> Fixed {
        if self.is_dart { fixed!(6) } else { fixed!(8) }
    }
}

impl Thing {
    /// The middle and the radius of what a shot can hit.
    pub(super) fn outline(&self) -> Option<(Vec2, Fixed)> {
        match self {
            Self::Shooter(shooter) => Some((shooter.position(), Shooter::RADIUS)),
            Self::Target(target) if target.burst == 0 => {
                Some((target.place.get(), target.radius()))
            }
            _ => None,
        }
    }

    pub(super) fn body(&self) -> Option<Sphere> {
        self.outline().map(|(middle, radius)| Sphere::new(middle, radius))
    }

    pub(super) fn place(&self) -> Option<Place> {
        match self {
            Self::Shooter(Shooter { place, .. }) | Self::Target(Target { place, .. }) => {
                Some(*place)
            }
            Self::Board(_) => None,
        }
    }

    /// What it is, in a word: `shooter`, `drone`, `dart`, `burst` or `board`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Shooter(_) => "shooter",
            Self::Target(Target { burst: 1.., .. }) => "burst",
            Self::Target(Target { is_dart: true, .. }) => "dart",
            Self::Target(_) => "drone",
            Self::Board(_) => "board",
        }
    }

    /// Whether it is a target that has not been shot, and so is on the move.
    pub fn is_flying(&self) -> bool {
        matches!(self, Self::Target(Target { burst: 0, .. }))
    }
}

impl Entity for Thing {
    fn position(&self) -> Vec3 {
        self.place().unwrap_or_default().get().into()
    }

    fn blend(&self, next: &Self, t: Fixed) -> Self {
        match (*self, next) {
            (Self::Shooter(from), Self::Shooter(to)) => Self::Shooter(Shooter {
                place: from.place.lerp(to.place, t),
                aim: Bearing::new(from.aim.get().lerp(to.aim.get(), t)),
                ..from
            }),
            (Self::Target(from), Self::Target(to)) => {
                Self::Target(Target { place: from.place.lerp(to.place, t), ..from })
            }
            (other, _) => other,
        }
    }
}
