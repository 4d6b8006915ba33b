//! The calls of a C world's functions, by the room that simulates it and the client that predicts.

use std::any::TypeId;
use std::ffi::c_void;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use fdsync_smol::{
    EntityId, Frame, Heap, MAX_EFFECT, Memory, Name, Past, PredictedGroup, Publisher, SavedState,
    SchemaRef, Seat, Setup, Sight, StateSaver, StateSync, Store, World, WorldEffect,
};

use crate::boundary::{FdsyncBytes, in_world};
use crate::entity::{CEntity, FDSYNC_NO_ENTITY, place_of, wide_of};
use crate::frame::{Audience, FDSYNC_NO_SEAT, FrameEntities, Playable, lend_start, lend_step};
use crate::result::FdsyncResult::FdsyncErrorTooLarge;
use crate::result::{Fallible, c_text};
use crate::session::{SessionSource, SessionState, lend_session};
use crate::values::{Bytes, Controls, saved};
use crate::world::{FdsyncSight, SyncedWorld, WorldRules};

const MAX_SAVED: usize = 64 << 20;

/// A world fails by unwinding, on which its room is closed with the message. Nothing is printed.
fn or_close<T>(result: Fallible<T>) -> T {
    result.unwrap_or_else(|failure| resume_unwind(Box::new(failure.message)))
}

fn seat_number(seat: Option<Seat>) -> u32 {
    seat.map_or(FDSYNC_NO_SEAT, |seat| seat.0.into())
}

impl<const R: bool> SyncedWorld<R> {
    fn new(rules: &Arc<WorldRules>) -> Self {
        let factory = rules.factory.as_ref().expect("only a world with `create` is simulated");
        let (world, (buffer, unpolled)) = (or_close(factory.make()), Default::default());
        Self { rules: Arc::clone(rules), world, buffer, unpolled }
    }

    /// Nothing if the world has no such function.
    fn call<F, T>(&self, function: Option<F>, call: impl FnOnce(F, *mut c_void) -> T) -> Option<T> {
        function.map(|function| in_world(|| call(function, self.world.pointer)))
    }

    fn write(&self, saver: &mut StateSaver<'_>, save: impl Fn(*mut c_void, usize) -> usize) {
        let bytes = saved(&mut self.buffer.borrow_mut(), MAX_SAVED, save);
        saver.write(&or_close(bytes.map_err(|len| {
            FdsyncErrorTooLarge.because(format_args!("it wants to save {len} bytes, over 64 MiB"))
        })));
    }
}

impl<const R: bool> World for SyncedWorld<R> {
    type Input = Controls;
    type Command = Bytes;
    type Choice = Bytes;
    type Assets = Arc<WorldRules>;
    type Entity = CEntity;

    const NAME: &'static str = "C world";
    const KEEPS_RECORDS: bool = R;

    fn name(rules: &Arc<WorldRules>) -> &str {
        &rules.name
    }

    fn assets_hash(rules: &Arc<WorldRules>) -> u64 {
        rules.functions.assets_hash
    }

    fn schema(rules: &Arc<WorldRules>) -> SchemaRef<'_> {
        (&rules.fields.schema).into()
    }

    fn start(setup: &Setup<'_, StateSync<Self>>, rules: &Arc<WorldRules>) -> Self {
        let world = Self::new(rules);
        or_close(lend_start(setup, |frame| {
            world.call(rules.functions.start, |start, world| unsafe { start(world, frame) });
        }));
        world
    }

    fn step(
        &mut self,
        frame: &mut Frame<'_, StateSync<Self>>,
        past: &Past<'_, CEntity>,
        rules: &Arc<WorldRules>,
    ) {
        or_close(lend_step(frame, FrameEntities::Past(past), |frame| {
            self.call(rules.functions.step, |step, world| unsafe { step(world, frame) });
        }));
    }

    /// Only the default `predict` calls it.
    fn control(_: &mut CEntity, _: &Controls, _: &Arc<WorldRules>) {}

    fn predict(
        group: &mut PredictedGroup<'_, CEntity>,
        frame: &mut Frame<'_, StateSync<Self>>,
        rules: &Arc<WorldRules>,
    ) {
        let predict = rules.functions.predict.filter(|_| rules.health.check().is_ok());
        let Some(predict) = predict else { return };
        let call = |frame| in_world(|| unsafe { predict(rules.functions.user, frame) });
        if let Err(failure) = lend_step(frame, FrameEntities::Group(group), call) {
            rules.health.note(failure);
        }
    }

    fn publish(&self, publisher: &mut Publisher<'_, CEntity>) {
        let publisher = ptr::from_mut(publisher).cast();
        self.call(self.rules.functions.publish, |list, world| unsafe { list(world, publisher) });
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        let mut sight = FdsyncSight { own: FDSYNC_NO_ENTITY, centre: [0.0; 3], radius: f32::MAX };
        self.call(self.rules.functions.sight, |ask, world| unsafe {
            ask(world, seat_number(seat), &mut sight);
        });
        let radius = wide_of(sight.radius.max(0.0)).to_fixed();
        match sight.own {
            FDSYNC_NO_ENTITY => Sight::from_place(place_of(sight.centre), radius),
            own => Sight::of(EntityId(own), radius),
        }
    }

    fn may_see(&self, seat: Option<Seat>, EntityId(id): EntityId) -> bool {
        let (may_see, seat) = (self.rules.functions.may_see, seat_number(seat));
        self.call(may_see, |ask, world| unsafe { ask(world, seat, id) }).unwrap_or(true)
    }

    fn predicts(&self, Seat(seat): Seat, EntityId(id): EntityId) -> bool {
        let predicts = self.rules.functions.predicts;
        self.call(predicts, |ask, world| unsafe { ask(world, seat.into(), id) }).unwrap_or(false)
    }

    fn importance(&self, seat: Option<Seat>, EntityId(id): EntityId) -> u8 {
        let (importance, seat) = (self.rules.functions.importance, seat_number(seat));
        let times = self.call(importance, |ask, world| unsafe { ask(world, seat, id) });
        times.unwrap_or(1).clamp(1, u8::MAX.into()) as u8
    }

    fn enter_room(&mut self, room: &Name, rules: &Arc<WorldRules>) {
        let room = c_text(room.as_str());
        self.call(rules.functions.enter_room, |tell, world| unsafe { tell(world, room.as_ptr()) });
    }

    fn welcome(&mut self, Seat(seat): Seat, user: &Name) {
        let user = c_text(user.as_str());
        self.call(self.rules.functions.welcome, |tell, world| unsafe {
            tell(world, seat.into(), user.as_ptr());
        });
    }

    fn save(&self, saver: &mut StateSaver<'_>) {
        self.call(self.rules.functions.save, |save, world| {
            self.write(saver, |buffer, size| unsafe { save(world, buffer, size) });
        });
    }

    fn restore(saved: SavedState<'_>, rules: &Arc<WorldRules>) -> Option<Self> {
        let (Bytes(state), world) = (saved.read()?, Self::new(rules));
        let has_loaded = world.call(rules.functions.load, |load, world| unsafe {
            load(world, state.as_ptr().cast(), state.len())
        });
        has_loaded?.then_some(world)
    }

    fn save_user(&self, Seat(seat): Seat, saver: &mut StateSaver<'_>) {
        self.call(self.rules.functions.save_user, |save, world| {
            self.write(saver, |buffer, size| unsafe { save(world, seat.into(), buffer, size) });
        });
    }

    fn load_user(&mut self, Seat(seat): Seat, record: Option<SavedState<'_>>) -> bool {
        let record = match record.map(|record| record.read::<Bytes>()) {
            Some(None) => return false,
            record => record.flatten(),
        };
        let FdsyncBytes { data, len } = FdsyncBytes::of(record.as_ref().map(|it| &*it.0));
        let load = self.rules.functions.load_user;
        self.call(load, |load, world| unsafe { load(world, seat.into(), data, len) }) != Some(false)
    }

    fn visit_store<M: Memory>(&mut self, store: &mut fdsync_smol::Store<'_, M>) {
        let Some(visit) = self.rules.functions.visit_store else { return };
        assert_eq!(TypeId::of::<M>(), TypeId::of::<Heap>(), "the adapter's rooms are on the heap");
        let source = SessionSource::Lent(ptr::from_mut(store).cast::<Store<'static>>());
        let mut room = SessionState::new(source, Arc::clone(&self.rules.fields));
        room.store.unpolled = mem::take(&mut self.unpolled);
        let mut room = Mutex::new(room);
        lend_session(&mut room, |room| unsafe { visit(self.world.pointer, room) });
        self.unpolled = room.into_inner().map(|room| room.store.unpolled).unwrap_or_default();
    }
}

impl<const R: bool> Playable for StateSync<SyncedWorld<R>> {
    fn emit(frame: &mut Frame<'_, Self>, key: u64, data: Bytes, audience: Audience) -> Fallible {
        check_len(&data)?;
        let effect = match audience {
            Audience::Everyone => WorldEffect::everywhere(&data),
            Audience::Near(place) => WorldEffect::at(place, &data),
            Audience::Seeing(entity) => WorldEffect::of(entity, &data),
        };
        frame.emit(key, effect);
        Ok(())
    }

    fn end(frame: &mut Frame<'_, Self>, outcome: Bytes) -> Fallible {
        check_len(&outcome).map(|()| frame.end_with(&outcome))
    }
}

fn check_len(Bytes(data): &Bytes) -> Fallible {
    // Its length takes a byte.
    let (len, max) = (data.len(), MAX_EFFECT - 1);
    if len > max {
        let cause = format_args!("a world's effect or outcome has up to {max} bytes, not {len}");
        return Err(FdsyncErrorTooLarge.because(cause));
    }
    Ok(())
}
