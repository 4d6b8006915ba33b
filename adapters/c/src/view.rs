//! What a client of a world, or its replay, has to draw.

use fdsync_smol::{Session, StateSync};

use crate::entity::{FDSYNC_ENTITY_OWN, FDSYNC_ENTITY_PREDICTED, FdsyncEntity, wide_of};
use crate::handles::FdsyncSession;
use crate::result::Fallible;
use crate::result::FdsyncResult::{self, FdsyncErrorArgument, FdsyncErrorState};
use crate::session::{Live, SessionSource, SessionState, with};
use crate::world::SyncedWorld;

fn live_world(source: &mut SessionSource) -> Fallible<&mut Session<StateSync<SyncedWorld>>> {
    match source.live()? {
        Live::World(session) => Ok(session),
        _ => Err(FdsyncErrorState.because("only a world has entities")),
    }
}

/// Gives the entities to draw after an update: the player's own first, their group as predicted, and
/// the rest a little in the past. The array and its bytes are valid until the next call that gives
/// entities, or fdsync_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_entities(
    session: *mut FdsyncSession,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    let list = |inner: &mut SessionState| {
        let mut client = live_world(&mut inner.source)?.client();
        let view = client.view();
        let flags = |id| if view.is_predicted(id) { FDSYNC_ENTITY_PREDICTED } else { 0 };
        let own = view.own().map(|(id, it)| (id, it.clone(), flags(id) | FDSYNC_ENTITY_OWN));
        let others = view.others().map(|(id, it)| (id, it, flags(id)));
        unsafe { inner.entities.lend(own.into_iter().chain(others), entities, count) }
    };
    unsafe { with(session, list) }
}

/// Likewise, but each as the server last sent it: neither predicted nor blended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_newest_entities(
    session: *mut FdsyncSession,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    let list = |inner: &mut SessionState| {
        let mut client = live_world(&mut inner.source)?.client();
        let view = client.view();
        unsafe {
            inner.entities.lend(view.newest().map(|(id, it, _)| (id, it, 0)), entities, count)
        }
    };
    unsafe { with(session, list) }
}

/// Likewise for a world's replay: `blend` of the way from the update before, at 0, to the one that
/// was last played, at 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_entities(
    session: *mut FdsyncSession,
    blend: f32,
    entities: *mut *const FdsyncEntity,
    count: *mut usize,
) -> FdsyncResult {
    let list = |inner: &mut SessionState| {
        let SessionSource::WorldReplay(replay) = &inner.source else {
            return Err(FdsyncErrorState.because("the session is no replay of a world"));
        };
        if !(0.0..=1.0).contains(&blend) {
            return Err(FdsyncErrorArgument.because("`blend` must be from 0 to 1"));
        }
        let all = replay.entities(wide_of(blend).to_fixed()).map(|(id, it)| (id, it, 0));
        unsafe { inner.entities.lend(all, entities, count) }
    };
    unsafe { with(session, list) }
}
