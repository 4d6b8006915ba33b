//! The authority of a room of state sync, for any world.

use std::any::Any;

use fdsync_core::{
    Authority, Heap, Instant, Name, Room, RoomSettings, SetupError, UserRecords, World,
};

use super::budget::CpuBudget;
use super::records::BorrowedRecords;
use crate::config::check;
use crate::panics::catch_panic;
use crate::runtime::{PeerAddress, Runtime};

/// An [`Authority`] with its world's type hidden.
trait DynAuthority<A>: Any + Send {
    fn drive(
        &mut self,
        now: Instant,
        room: &mut Room<A, Heap>,
        records: &mut dyn UserRecords,
    ) -> bool;
    fn keeps_records(&self) -> bool;
    fn holds_record_of(&self, user: &Name) -> bool;
}

impl<A: PeerAddress, W: World<Input: Send, Assets: Send> + Send> DynAuthority<A>
    for Authority<W, Heap>
{
    fn drive(
        &mut self,
        now: Instant,
        room: &mut Room<A, Heap>,
        records: &mut dyn UserRecords,
    ) -> bool {
        self.drive_with(now, room, records)
    }

    fn keeps_records(&self) -> bool {
        W::KEEPS_RECORDS
    }

    fn holds_record_of(&self, user: &Name) -> bool {
        Authority::holds_record_of(self, user)
    }
}

type NewAuthority<A> =
    dyn Fn(&RoomSettings) -> Result<Box<dyn DynAuthority<A>>, SetupError> + Send + Sync;

/// Makes an authority for each room that plays one [`World`].
#[must_use]
pub struct WorldFactory<A: PeerAddress> {
    new_authority: Box<NewAuthority<A>>,
    max_load_percent: u8,
}

impl<A: PeerAddress> WorldFactory<A> {
    /// Each room gets a clone of `assets`, so put large ones in an `Arc`.
    pub fn new<W>(assets: W::Assets) -> Self
    where
        W: World<Input: Send, Assets: Clone + Send + Sync> + Send,
    {
        Self {
            new_authority: Box::new(move |settings| {
                Ok(Box::new(Authority::<W, _>::new(&mut Heap, settings, assets.clone())?))
            }),
            max_load_percent: 50,
        }
    }

    /// The share of a thread's time that one room's world may take: 1 to 100, 50 by default. The
    /// room is closed once it has taken two seconds more than that.
    pub fn with_max_load_percent(mut self, percent: u8) -> Self {
        self.max_load_percent = percent;
        self
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        check("max_load_percent", self.max_load_percent, 1..=100)
    }
}

/// The authority of one room. Its errors say why the room cannot go on.
pub(super) struct AuthorityRunner<A> {
    authority: Box<dyn DynAuthority<A>>,
    budget: CpuBudget,
}

impl<A: PeerAddress> AuthorityRunner<A> {
    pub(super) fn new(factory: &WorldFactory<A>, settings: &RoomSettings) -> Result<Self, String> {
        let authority = catch_panic(|| (factory.new_authority)(settings))?;
        let budget = CpuBudget::new(factory.max_load_percent);
        Ok(Self { authority: authority.map_err(|error| error.to_string())?, budget })
    }

    /// Returns whether the room plays its world.
    pub(super) fn drive(
        &mut self,
        now: Instant,
        room: &mut Room<A, Heap>,
        runtime: &dyn Runtime<A>,
        records: &mut BorrowedRecords,
    ) -> Result<bool, String> {
        let is_ours = self.budget.spend(runtime, || self.authority.drive(now, room, records))?;
        if is_ours && self.authority.keeps_records() {
            // A held seat takes no record from the room that its user has gone on to.
            room.connected_players().for_each(|user| records.borrow(user));
            records.return_unless(|user| room.knows(user) || self.authority.holds_record_of(user));
        }
        Ok(is_ours)
    }

    pub(super) fn world_mut<W: World>(&mut self) -> Option<&mut W> {
        let authority: &mut dyn Any = self.authority.as_mut();
        authority.downcast_mut::<Authority<W, Heap>>()?.world_mut()
    }
}
