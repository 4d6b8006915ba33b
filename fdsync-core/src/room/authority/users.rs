//! Tells a world who plays, and moves their records in and out of it.

use super::Authority;
use crate::disconnect::Disconnect;
use crate::ids::{Name, Seat, Seats};
use crate::memory::Memory;
use crate::replication::{SavedState, StateSaver, UserRecords, World};
use crate::room::event::RoomEvent;
use crate::room::machine::{Room, WorldAccess};
use crate::time::Instant;
use crate::violation::Broken;
use crate::wire::Writer;

/// The user of a seat as of the world's frame. The room's seats are some frames ahead of that.
pub(super) struct WorldUser {
    name: Name,
    /// The world has their record.
    is_loaded: bool,
}

/// For a room whose owner keeps none.
pub(super) struct NoRecords;

impl UserRecords for NoRecords {
    fn get(&mut self, _: &Name) -> Option<&[u8]> {
        Some(&[])
    }

    fn put(&mut self, _: &Name, _: &[u8]) {}
}

impl<W: World, M: Memory> Authority<W, M> {
    /// Whether the world has a user's record, and will yet put it back.
    pub fn holds_record_of(&self, user: &Name) -> bool {
        self.users.iter().flatten().any(|it| it.is_loaded && it.name == *user)
    }

    /// Makes the world's users those of the `present` seats.
    pub(super) fn seat_users<A>(
        &mut self,
        present: Seats,
        room: &mut WorldAccess<A, M>,
        records: &mut dyn UserRecords,
    ) {
        let leaving = self.users_where(|_| true).without(present);
        self.put_back(leaving, room, records);
        let Some(Some(world)) = self.world.first_mut() else { return };
        for (seat, user) in (0..).map(Seat).zip(self.users.iter_mut()) {
            user.take_if(|_| leaving.contains(seat));
            if let Some(new) =
                room.state.seat(seat).filter(|_| user.is_none() && present.contains(seat))
            {
                world.welcome(seat, &new.user);
                *user = Some(WorldUser { name: new.user.clone(), is_loaded: false });
            }
        }
    }

    /// Loads the records that have come, and puts back those that no later frame will.
    pub(super) fn exchange_records<A: Clone + PartialEq>(
        &mut self,
        now: Instant,
        room: &mut Room<A, M>,
        records: &mut dyn UserRecords,
    ) -> Result<(), Broken> {
        if !W::KEEPS_RECORDS {
            return Ok(());
        }
        let is_over = self.is_over || !room.state().is_playing() || room.is_closed();
        let is_paused = room.world_access()?.sequencer.roster().paused;
        let gone = self.users_where(|it| is_over || (is_paused && !room.knows(&it.name)));
        self.put_back(gone, &mut room.world_access()?, records);
        for seat in self.users_where(|it| !it.is_loaded).without(gone).iter() {
            let (Some(Some(world)), Some(Some(user))) =
                (self.world.first_mut(), self.users.get_mut(seat.index()))
            else {
                continue;
            };
            let Some(record) = records.get(&user.name) else { continue };
            user.is_loaded =
                world.load_user(seat, (!record.is_empty()).then_some(SavedState(record)));
            if !user.is_loaded {
                room.remove(now, &user.name, Disconnect::StorageFailed);
            }
        }
        Ok(())
    }

    pub(super) fn save_users<A>(
        &self,
        seats: Seats,
        room: &mut WorldAccess<A, M>,
        records: &mut dyn UserRecords,
    ) {
        let Some(world) = self.world() else { return };
        let users =
            (0..).map(Seat).zip(self.users.iter()).filter(|&(seat, _)| seats.contains(seat));
        for (seat, user) in
            users.filter_map(|(seat, it)| Some((seat, it.as_ref().filter(|it| it.is_loaded)?)))
        {
            let mut saver = StateSaver::after(Writer::new(&mut room.entities.scratch));
            world.save_user(seat, &mut saver);
            match saver.written() {
                Some(Some(record)) => records.put(&user.name, record),
                Some(None) => room.events.push(RoomEvent::WorldNotSaved),
                None => {}
            }
        }
    }

    fn put_back<A>(
        &mut self,
        seats: Seats,
        room: &mut WorldAccess<A, M>,
        records: &mut dyn UserRecords,
    ) {
        if seats.among(self.users_where(|it| it.is_loaded)).is_empty() {
            return;
        }
        self.save_users(seats, room, records);
        let users =
            (0..).map(Seat).zip(self.users.iter_mut()).filter(|(seat, _)| seats.contains(*seat));
        users.flat_map(|(_, it)| it).for_each(|user| user.is_loaded = false);
        // Or a crash could bring back a world that still has what they have taken with them.
        room.entities.saved_at = None;
    }

    fn users_where(&self, test: impl Fn(&WorldUser) -> bool) -> Seats {
        let users = (0..).map(Seat).zip(self.users.iter());
        users.filter(|(_, it)| it.as_ref().is_some_and(&test)).map(|(seat, _)| seat).collect()
    }
}
