//! One room, with its referee or its authority, and its recording.

mod authority;
mod budget;
mod records;
mod referee;

use std::mem;
use std::sync::Arc;

use fdsync_core::{
    Disconnect, Heap, Instant, MAX_DATAGRAM, Name, Pacing, Recording, Room, RoomEvent, RoomStats,
    World,
};

use self::authority::AuthorityRunner;
pub use self::authority::WorldFactory;
use self::records::BorrowedRecords;
pub(crate) use self::records::RecordRequest;
pub use self::referee::Referee;
use self::referee::{RefereeFactory, RefereeRunner};
use crate::event::ServerEvent;
use crate::panics::catch_panic;
use crate::replay::ReplayWriter;
use crate::runtime::{PeerAddress, Runtime};
use crate::storage::{RoomChange, StoredKind};

/// The games that a server can simulate.
#[derive(Clone)]
pub(crate) struct Catalog<A: PeerAddress> {
    pub(crate) referees: Vec<Arc<dyn RefereeFactory>>,
    pub(crate) worlds: Vec<Arc<WorldFactory<A>>>,
}

/// What a room has to tell its server, in order.
pub(crate) enum RoomOutput {
    Event(ServerEvent),
    Chunk { bytes: Vec<u8>, is_last: bool },
    Write(StoredKind, RoomChange),
    Record(RecordRequest),
}

/// What the server knows of a room while that runs elsewhere.
#[derive(Default)]
pub(crate) struct RoomSummary {
    pub(crate) stats: RoomStats,
    /// Those who are connected or have a seat to return to.
    pub(crate) users: Vec<Name>,
    /// In a guests' room, those of them who have not given their seat up.
    pub(crate) seated: Vec<Name>,
    pub(crate) free_seats: usize,
    /// Without its referee's.
    pub(crate) connections: usize,
    pub(crate) has_referee: bool,
    /// Freeing it would lose something of its store.
    pub(crate) has_unstored: bool,
    /// Its store is known to have nothing that lasts.
    pub(crate) can_forget_store: bool,
    /// Likewise of a journal that storage must keep.
    pub(crate) awaits_journal: bool,
    /// It has run, and its journal can go with it.
    pub(crate) can_forget_journal: bool,
    pub(crate) is_lasting: bool,
    pub(crate) is_deserted: bool,
}

/// The game's code that runs beside a room.
enum Simulator<A> {
    /// No player has said yet which game the room plays.
    Undecided,
    /// The room only relays.
    None,
    Referee(Box<RefereeRunner>),
    Authority(AuthorityRunner<A>),
}

/// A server's room, with the game's code that runs beside it.
pub struct RoomRunner<A: PeerAddress> {
    name: Name,
    room: Room<A, Heap>,
    catalog: Catalog<A>,
    simulator: Simulator<A>,
    /// A stored world that lasts is given its authority before anyone gets in.
    has_stored_world: bool,
    records: BorrowedRecords,
    /// Nothing while the server does not record.
    replay: Option<ReplayWriter>,
}

impl<A: PeerAddress> RoomRunner<A> {
    /// The room.
    pub fn room(&self) -> &Room<A, Heap> {
        &self.room
    }

    /// The room, to change.
    pub fn room_mut(&mut self) -> &mut Room<A, Heap> {
        &mut self.room
    }

    /// The world of the latest match, if the room plays a `W`.
    pub fn world_mut<W: World>(&mut self) -> Option<&mut W> {
        if let Simulator::Authority(it) = &mut self.simulator { it.world_mut() } else { None }
    }

    pub(crate) fn new(name: Name, room: Room<A, Heap>, catalog: Catalog<A>) -> Self {
        Self {
            has_stored_world: room.is_lasting(),
            name,
            room,
            catalog,
            simulator: Simulator::Undecided,
            records: BorrowedRecords::default(),
            replay: None,
        }
    }

    pub(crate) fn handle_record(&mut self, user: &Name, record: Vec<u8>) {
        self.records.handle_record(user, record);
    }

    pub(crate) fn start_recording(&mut self) {
        self.replay.get_or_insert_with(ReplayWriter::continuing);
        self.room.expect_recording();
    }

    pub(crate) fn finish_recording(&mut self, outputs: &mut Vec<RoomOutput>) {
        if let Some(replay) = &mut self.replay {
            replay.finish(chunks_to(outputs));
        }
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        let referee = self.referee().and_then(RefereeRunner::poll_timeout);
        self.room.poll_timeout().into_iter().chain(referee).min()
    }

    /// It keeps the memory of `summary`.
    pub(crate) fn summarize(&mut self, summary: &mut RoomSummary) {
        summary.stats = self.room.stats();
        summary.users.clear();
        summary.users.extend(self.room.users().cloned());
        summary.seated.clear();
        if self.name.is_guest() {
            summary.seated.extend(self.room.seated_users().cloned());
            summary.free_seats = self.room.open_seats();
        }
        summary.has_referee = self.referee().is_some();
        summary.connections =
            self.room.open_connections().saturating_sub(summary.has_referee.into());
        summary.is_deserted = self.room.is_deserted();
        summary.can_forget_journal = self.room.can_forget_journal();
        summary.is_lasting = self.room.is_lasting();
        summary.can_forget_store = self.room.can_forget_store();
    }

    /// Does all that follows from a change to the room.
    pub(crate) fn poll(
        &mut self,
        now: Instant,
        runtime: &mut dyn Runtime<A>,
        outputs: &mut Vec<RoomOutput>,
    ) {
        if matches!(self.room.settings().pacing(), Pacing::StateSync { .. }) {
            if let Err(cause) = self.drive_authority(now, runtime, outputs) {
                // Nobody else has the world's state, so the room ends with its authority.
                let (room, cause) = (self.name.clone(), format!("its world failed: {cause}"));
                outputs.push(RoomOutput::Event(ServerEvent::Failed { room, cause }));
                self.room.close_with(now, Disconnect::WorldFailed);
            }
            outputs.extend(self.records.requests.drain(..).map(RoomOutput::Record));
        } else if matches!(self.simulator, Simulator::Undecided) && self.forward_events(outputs) {
            // The first player decides which game the room plays, so the referee comes second.
            self.simulator = self.find_referee(now, runtime, outputs);
        }
        while self.exchange(now, runtime, outputs) {}
        if self.referee().is_some_and(RefereeRunner::is_out)
            && let Simulator::Referee(referee) = mem::replace(&mut self.simulator, Simulator::None)
        {
            outputs.extend(referee.leave(now, &mut self.room).map(|it| self.referee_lost(it)));
            self.exchange(now, runtime, outputs);
        }
        self.forward_events(outputs);
        if self.referee().is_none() || self.room.is_taken_over() {
            self.record(now, outputs);
        }
    }

    fn referee(&self) -> Option<&RefereeRunner> {
        if let Simulator::Referee(referee) = &self.simulator { Some(referee) } else { None }
    }

    /// An empty room takes the game of whoever comes next, so an authority is sought with each
    /// player for as long as none fits.
    fn drive_authority(
        &mut self,
        now: Instant,
        runtime: &dyn Runtime<A>,
        outputs: &mut Vec<RoomOutput>,
    ) -> Result<(), String> {
        if let Simulator::Authority(mut it) =
            mem::replace(&mut self.simulator, Simulator::Undecided)
            && it.drive(now, &mut self.room, runtime, &mut self.records)?
        {
            self.simulator = Simulator::Authority(it);
        } else if self.forward_events(outputs) | mem::take(&mut self.has_stored_world) {
            for world in &self.catalog.worlds {
                let mut authority = AuthorityRunner::new(world, self.room.settings())?;
                if authority.drive(now, &mut self.room, runtime, &mut self.records)? {
                    self.simulator = Simulator::Authority(authority);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The room turns away those of other games.
    fn find_referee(
        &mut self,
        now: Instant,
        runtime: &mut dyn Runtime<A>,
        outputs: &mut Vec<RoomOutput>,
    ) -> Simulator<A> {
        for factory in &self.catalog.referees {
            let room = (&self.name, *self.room.settings());
            match RefereeRunner::new(factory.as_ref(), now, room, runtime) {
                Ok(mut referee) => {
                    referee.transmit(now, &mut self.room, runtime);
                    if referee.dismissal() != Some(Disconnect::OtherGame) {
                        return Simulator::Referee(Box::new(referee));
                    }
                }
                Err(cause) => outputs.push(self.referee_lost(cause.to_string())),
            }
        }
        Simulator::None
    }

    fn referee_lost(&self, cause: String) -> RoomOutput {
        RoomOutput::Event(ServerEvent::RefereeLost { room: self.name.clone(), cause })
    }

    /// Returns whether a player has been admitted.
    fn forward_events(&mut self, outputs: &mut Vec<RoomOutput>) -> bool {
        let mut has_admitted = false;
        while let Some(event) = self.room.poll_event() {
            has_admitted |= matches!(event, RoomEvent::Admitted { seats, .. } if !seats.is_empty());
            outputs.push(RoomOutput::Event(ServerEvent::Room { room: self.name.clone(), event }));
        }
        has_admitted
    }

    /// Returns whether the referee has told the room something, which that may answer.
    fn exchange(
        &mut self,
        now: Instant,
        runtime: &mut dyn Runtime<A>,
        outputs: &mut Vec<RoomOutput>,
    ) -> bool {
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((to, len)) = self.room.poll_transmit(now, &mut buffer) {
            if to != A::REFEREE {
                runtime.send(to, &buffer[..len]);
            } else if let Simulator::Referee(referee) = &mut self.simulator {
                referee.handle_datagram(now, &mut buffer[..len], runtime);
            }
        }
        let Simulator::Referee(referee) = &mut self.simulator else { return false };
        runtime.flush();
        // Only the room has the frames from before the referee's snapshot.
        let mut replay = self.replay.as_mut().filter(|_| !self.room.is_taken_over());
        referee.advance(now, runtime, |client| {
            if let Some(replay) = &mut replay {
                replay.capture(now, |it, sink| client.record(it, sink), chunks_to(outputs));
            }
        });
        referee.transmit(now, &mut self.room, runtime)
    }

    /// For a room that has no referee to record it.
    fn record(&mut self, now: Instant, outputs: &mut Vec<RoomOutput>) {
        let Some(replay) = &mut self.replay else { return };
        let status = replay.capture(
            now,
            |recorder, sink| self.room.record_any(recorder, |len| vec![0; len], sink),
            chunks_to(outputs),
        );
        if status == Recording::Missed {
            let cause = "no player gave the state that the match goes on from, which may be \
                larger than `max_snapshot`";
            let (room, cause) = (self.name.clone(), cause.into());
            outputs.push(RoomOutput::Event(ServerEvent::RecordingFailed { room, cause }));
        }
    }
}

/// A game's code may run as it is dropped.
impl<A: PeerAddress> Drop for RoomRunner<A> {
    fn drop(&mut self) {
        let simulator = mem::replace(&mut self.simulator, Simulator::None);
        // The panic has been printed, and there is no room left to close.
        drop(catch_panic(move || drop(simulator)));
    }
}

fn chunks_to(outputs: &mut Vec<RoomOutput>) -> impl FnMut(&[u8], bool) {
    |bytes, is_last| outputs.push(RoomOutput::Chunk { bytes: bytes.into(), is_last })
}
