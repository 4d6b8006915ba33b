//! What only a world's functions can do: publish, look back, and move the predicted group.

use std::ffi::c_void;

use fdsync_smol::{EntityId, PredictedGroup, Publisher, Seat};

use crate::boundary::{bytes, call, give, value};
use crate::entity::{
    CEntity, FDSYNC_ENTITY_ALWAYS_VISIBLE, FDSYNC_ENTITY_OWN, FDSYNC_ENTITY_PREDICTED,
    FdsyncEntity, place_of, time_of,
};
use crate::frame::{Audience, FDSYNC_NO_SEAT, FdsyncFrame, FrameContext, FrameEntities};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Fallible, NOTHING};
use crate::world::FdsyncPublisher;

impl<'b> FrameEntities<'_, 'b> {
    fn group(&mut self) -> Fallible<&mut PredictedGroup<'b, CEntity>> {
        match self {
            Self::Group(group) => Ok(group),
            _ => Err(FdsyncErrorState.because("only a world's `predict` can do that")),
        }
    }
}

/// Lists an entity, from within `publish`. If its id is too high or its room has no memory for it,
/// those who would see it get FDSYNC_EVENT_ENTITY_REFUSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_publish(
    publisher: *mut FdsyncPublisher,
    entity: *const FdsyncEntity,
) -> FdsyncResult {
    call(|| unsafe {
        value(publisher, "publisher")?;
        let publisher = &mut *publisher.cast::<Publisher<'_, CEntity>>();
        let given = value(entity, "entity")?;
        let (id, entity) = (EntityId(given.id), CEntity::new(given)?);
        match given.flags & FDSYNC_ENTITY_ALWAYS_VISIBLE {
            0 => publisher.add(id, &entity),
            _ => publisher.add_always_visible(id, &entity),
        }
        Ok(())
    })
}

/// In a world's `step`, gives every entity as the player in `seat` saw it at `time`, to judge a shot
/// in. Have them send FDSYNC_STAT_VIEW_TIME with the shot. A time that is older than the room allows
/// gives the oldest that is not, and FDSYNC_NO_SEAT the frame before this one. The array is valid
/// until the next such call, or the frame's end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_seen_by(
    frame: *mut FdsyncFrame,
    seat: u32,
    time: u64,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    call(|| unsafe {
        let frame = FrameContext::of(frame)?;
        let FrameEntities::Past(past) = frame.entities else {
            return Err(FdsyncErrorState.because("only a world's `step` can do that"));
        };
        let seen = match u8::try_from(seat) {
            Ok(seat) => past.seen_by(Seat(seat), time_of(time)),
            Err(_) if seat == FDSYNC_NO_SEAT => past.present(),
            Err(_) => return Err(FdsyncErrorArgument.because(format_args!("{seat} is no seat"))),
        };
        frame.lent_others.lend(seen.entities().map(|(id, it)| (id, it, 0)), entities, count)
    })
}

/// In `predict`, gives the player's group: their own entity first, and then those that `predicts`
/// names or that were spawned. The array is valid until the next such call, or the frame's end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_group(
    frame: *mut FdsyncFrame,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    call(|| unsafe {
        let frame = FrameContext::of(frame)?;
        let group = frame.entities.group()?;
        let own = group.own().map(|(id, _)| id);
        let members = group.iter().map(|(id, entity)| {
            let own = if own == Some(id) { FDSYNC_ENTITY_OWN } else { 0 };
            (id, entity.clone(), own | FDSYNC_ENTITY_PREDICTED)
        });
        frame.lent_group.lend(members, entities, count)
    })
}

/// Likewise for the rest of what is in sight, as the server last sent it, to collide with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_surroundings(
    frame: *mut FdsyncFrame,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    call(|| unsafe {
        let frame = FrameContext::of(frame)?;
        let others = frame.entities.group()?.others().map(|(id, entity)| (id, entity, 0));
        frame.lent_others.lend(others, entities, count)
    })
}

/// In `predict`, replaces the entity of the group that has this one's id. FDSYNC_NONE if none has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_move(
    frame: *mut FdsyncFrame,
    entity: *const FdsyncEntity,
) -> FdsyncResult {
    call(|| unsafe {
        let (group, given) = (FrameContext::of(frame)?.entities.group()?, value(entity, "entity")?);
        *group.get_mut(EntityId(given.id)).ok_or(NOTHING)? = CEntity::new(given)?;
        Ok(())
    })
}

/// In `predict`, adds an entity that the server should spawn too, with the same `spawn_key`. It shows
/// at once under a provisional id, which goes to `id` unless that is NULL. A group has up to 64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_spawn(
    frame: *mut FdsyncFrame,
    entity: *const FdsyncEntity,
    id: *mut u32,
) -> FdsyncResult {
    call(|| unsafe {
        let group = FrameContext::of(frame)?.entities.group()?;
        let entity = CEntity::new(value(entity, "entity")?)?;
        if fdsync_smol::Entity::spawn_key(&entity).is_none() {
            return Err(FdsyncErrorArgument.because("a spawn needs FDSYNC_ENTITY_KEYED"));
        }
        let full = || FdsyncErrorFull.because("the group has 64 entities");
        give(id, group.spawn(entity).ok_or_else(full)?.0);
        Ok(())
    })
}

/// In `predict`, takes an entity out of the group. FDSYNC_NONE if it is not there, or is the own one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_despawn(frame: *mut FdsyncFrame, id: u32) -> FdsyncResult {
    call(|| {
        let mut was_there = false;
        unsafe { FrameContext::of(frame) }?.entities.group()?.retain(|other, _| {
            was_there |= other.0 == id;
            other.0 != id
        });
        was_there.then_some(()).ok_or(NOTHING)
    })
}

/// As fdsync_frame_emit, for those who have a place within sight. That is three floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_emit_at(
    frame: *mut FdsyncFrame,
    key: u64,
    place: *const f32,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        let audience = Audience::Near(place_of(*value(place.cast(), "place")?));
        FrameContext::of(frame)?.step()?.emit_to(key, bytes(data, len, "data")?.into(), audience)
    })
}

/// As fdsync_frame_emit, for those who see an entity. So it keeps to `may_see`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_emit_of(
    frame: *mut FdsyncFrame,
    key: u64,
    entity: u32,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        let audience = Audience::Seeing(EntityId(entity));
        FrameContext::of(frame)?.step()?.emit_to(key, bytes(data, len, "data")?.into(), audience)
    })
}
