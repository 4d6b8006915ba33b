//! The entities, as they are sent.

use fdsync_core::math::{Angle, Fixed, Quantized, Sphere, Vec2, Vec3, fixed};
use fdsync_core::{Entity, EntityId, MAX_SEATS, Seat};
use serde::{Deserialize, Serialize};

use super::MAX_TARGETS;
use super::rocket::Rocket;
use super::truck::{Bench, TRUCKS, Truck};

/// The shooters have the ids of their seats. The board comes next, then the targets, the trucks and the
/// rockets.
pub(super) const BOARD: EntityId = EntityId(MAX_SEATS as u32);
pub(super) const FIRST_TRUCK: u32 = BOARD.0 + 1 + MAX_TARGETS as u32;
pub(super) const FIRST_ROCKET: u32 = FIRST_TRUCK + TRUCKS as u32;

/// One entity of the range.
// Replays hold these, so add variants at the end and change none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Thing {
    /// A player.
    Shooter(Shooter),
    /// Something to shoot at.
    Target(Target),
    /// The clock and the best scores, which are seen from everywhere.
    Board(Board),
    /// A player on a truck.
    Rider(Shooter, Bench),
    /// Something to drive.
    Truck(Truck),
    /// A player's projectile.
    Rocket(Rocket),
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

    /// Turned the short way, by at most so many 256ths.
    pub(super) fn towards(self, goal: Self, most: i8) -> Self {
        Self(
            self.0
                .wrapping_add_signed(goal.0.wrapping_sub(self.0).cast_signed().clamp(-most, most)),
        )
    }

    fn lerp(self, end: Self, t: Fixed) -> Self {
        Self::new(self.get().lerp(end.get(), t))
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

    fn lerp(self, end: &Self, t: Fixed) -> Self {
        Self { place: self.place.lerp(end.place, t), aim: self.aim.lerp(end.aim, t), ..self }
    }
}

impl Target {
    pub(super) fn radius(&self) -> Fixed {
        if self.is_dart { fixed!(6) } else { fixed!(8) }
    }
}

impl Thing {
    /// The player that it is, on foot or not.
    pub fn shooter(&self) -> Option<Shooter> {
        if let Self::Shooter(shooter) | Self::Rider(shooter, _) = *self {
            Some(shooter)
        } else {
            None
        }
    }

    pub(super) fn truck(&self) -> Option<Truck> {
        if let Self::Truck(truck) = *self { Some(truck) } else { None }
    }

    /// The middle and the radius of what a shot can hit.
    pub(super) fn outline(&self) -> Option<(Vec2, Fixed)> {
        match self {
            Self::Shooter(shooter) | Self::Rider(shooter, _) => {
                Some((shooter.position(), Shooter::RADIUS))
            }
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
            Self::Shooter(Shooter { place, .. })
            | Self::Target(Target { place, .. })
            | Self::Rider(Shooter { place, .. }, _)
            | Self::Truck(Truck { place, .. })
            | Self::Rocket(Rocket { place, .. }) => Some(*place),
            Self::Board(_) => None,
        }
    }

    /// What it is, in a word: `shooter`, `drone`, `dart`, `burst`, `truck`, `rocket` or `board`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Shooter(_) | Self::Rider(..) => "shooter",
            Self::Truck(_) => "truck",
            Self::Rocket(_) => "rocket",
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
        let mut thing = *self;
        match (&mut thing, next) {
            (Self::Shooter(it) | Self::Rider(it, _), Self::Shooter(to) | Self::Rider(to, _)) => {
                *it = it.lerp(to, t);
            }
            (Self::Target(it), Self::Target(to)) => it.place = it.place.lerp(to.place, t),
            (Self::Rocket(it), Self::Rocket(to)) => it.place = it.place.lerp(to.place, t),
            (Self::Truck(it), Self::Truck(to)) => {
                (it.place, it.heading) =
                    (it.place.lerp(to.place, t), it.heading.lerp(to.heading, t));
            }
            _ => {}
        }
        thing
    }

    fn parent(&self) -> Option<EntityId> {
        if let Self::Rider(_, bench) = self { Some(bench.truck_id()) } else { None }
    }

    fn follow(&mut self, parent: &Self) {
        if let (Self::Rider(shooter, bench), Self::Truck(truck)) = (self, parent) {
            shooter.place = truck.place_of(*bench);
        }
    }

    fn spawn_key(&self) -> Option<u32> {
        if let Self::Rocket(rocket) = self { Some(rocket.key()) } else { None }
    }
}
