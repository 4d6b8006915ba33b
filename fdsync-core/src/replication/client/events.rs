//! What a view tells its game besides what to draw.

use crate::time::Span;
use crate::wire::entity::EntityId;

/// Something that the game may want to show. Each is told as the drawn time reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewEvent {
    /// An entity has come into sight.
    Entered(EntityId),
    /// It has gone out of sight, or ceased to be.
    Left(EntityId),
    /// It has [jumped](crate::Entity::jumps), news of it came after too long, or it was predicted far off.
    Snapped(EntityId),
    /// A [predicted spawn](crate::PredictedGroup::spawn) goes on under the server's id, with no `Entered` for that.
    /// One that is withdrawn has `Left`.
    Matched {
        /// The id that it has entered with.
        provisional: EntityId,
        /// The id that it has from now on.
        id: EntityId,
    },
}

/// A view's figures. The counts run over the client's whole life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewStats {
    /// How far behind the own entity the others are drawn. A shot is about this old when it counts.
    pub lag: Span,
    /// Times that the server put a predicted entity somewhere else than predicted.
    pub corrections: u64,
    /// Those of them that were too far to smooth.
    pub snaps: u64,
}

/// How an entity is drawn.
#[derive(Clone, Copy)]
pub(super) struct Drawn {
    pub(super) id: EntityId,
    /// It has to stand still for lack of news.
    pub(super) is_frozen: bool,
    pub(super) jumps: u8,
}

/// What the game is told of one track.
#[derive(Clone, Copy, Default)]
pub(super) struct Announcement(pub(super) Option<Drawn>);

impl Announcement {
    /// Such that the entity's next move is no jump.
    pub(super) fn thawed(self) -> Self {
        Self(self.0.map(|drawn| Drawn { is_frozen: false, ..drawn }))
    }

    /// Takes one step towards what is drawn now.
    pub(super) fn update(&mut self, now: Self) -> Option<ViewEvent> {
        match (core::mem::replace(self, now).0, now.0) {
            (None, None) => None,
            (None, Some(new)) => Some(ViewEvent::Entered(new.id)),
            (Some(old), Some(new)) if old.id == new.id => {
                let has_jumped = old.jumps != new.jumps || (old.is_frozen && !new.is_frozen);
                has_jumped.then_some(ViewEvent::Snapped(new.id))
            }
            (Some(old), _) => {
                *self = Self(None);
                Some(ViewEvent::Left(old.id))
            }
        }
    }
}
