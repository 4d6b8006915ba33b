//! What a world emits, or ends its match with.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::world::{StateSync, World};
use crate::game::Frame;
use crate::math::WideVec3;
use crate::wire::Writer;
use crate::wire::entity::EntityId;
use crate::wire::value::{self, ValueError};

/// The most bytes that the value of a [`WorldEffect`], or a world's outcome, may encode to.
pub const MAX_EFFECT: usize = 48;

pub(crate) type EffectBytes = heapless::Vec<u8, MAX_EFFECT, u8>;

/// Who is told of an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Everyone,
    Near(WideVec3),
    Seeing(EntityId),
    /// It is the match's outcome.
    Outcome,
}

/// A sound or the like, for [`Frame::emit`] in a [`World`], with who is to be told of it.
///
/// It holds a value of the game's own type, of up to [`MAX_EFFECT`] bytes. One that cannot be sent is
/// left out, with a [`RoomEvent::EffectRefused`](crate::RoomEvent::EffectRefused).
#[derive(Clone, Debug)]
pub struct WorldEffect {
    pub(crate) bytes: Result<EffectBytes, ValueError>,
    pub(crate) audience: Audience,
}

impl WorldEffect {
    /// For every member.
    pub fn everywhere<T: Serialize + DeserializeOwned>(value: &T) -> Self {
        Self::new(Audience::Everyone, value)
    }

    /// For those within whose radius a place is.
    pub fn at<T: Serialize + DeserializeOwned>(place: impl Into<WideVec3>, value: &T) -> Self {
        Self::new(Audience::Near(place.into()), value)
    }

    /// For those who see an entity, or saw it until just now. So it keeps to
    /// [`may_see`](World::may_see).
    pub fn of<T: Serialize + DeserializeOwned>(entity: EntityId, value: &T) -> Self {
        Self::new(Audience::Seeing(entity), value)
    }

    /// The value, unless it is no `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        value::decode(self.bytes.as_ref().ok()?)
    }

    fn new<T: Serialize + DeserializeOwned>(audience: Audience, value: &T) -> Self {
        let mut buffer = [0; MAX_EFFECT];
        let mut out = Writer::new(&mut buffer);
        let bytes = value::encode::<T>(value, &mut out)
            .and_then(|_| out.written().try_into().map_err(|_| ValueError::TooLarge));
        Self { bytes, audience }
    }

    pub(crate) fn received(bytes: EffectBytes) -> Self {
        Self { bytes: Ok(bytes), audience: Audience::Everyone }
    }
}

/// By the value, since a client is not told the audience.
impl PartialEq for WorldEffect {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl<W: World> Frame<'_, StateSync<W>> {
    /// Makes this the last frame of the match, with a value of up to [`MAX_EFFECT`] bytes for
    /// [`Client::outcome`](crate::Client::outcome).
    pub fn end_with<T: Serialize + DeserializeOwned>(&mut self, outcome: &T) {
        self.emit(0, WorldEffect::new(Audience::Outcome, outcome));
        self.end(());
    }
}
