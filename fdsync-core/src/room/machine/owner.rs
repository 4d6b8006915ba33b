//! What a room's owner can ask of it and do to it, besides driving it.

use core::ops::DerefMut;

use super::Room;
use crate::disconnect::Disconnect;
use crate::game::packing::expand;
use crate::game::{GameSpec, fingerprint};
use crate::ids::{FrameId, Name};
use crate::journal::{Presence, RoomPhase, RoomRecord};
use crate::memory::Memory;
use crate::replay::{RecordedEntities, RecordedMatch, Recorder, Recording};
use crate::room::closing::Closing;
use crate::room::event::RoomEvent;
use crate::room::member::MemberConnection;
use crate::room::recording::SavedStateFetch;
use crate::room::stats::{ClientReport, RoomStats};
use crate::settings::MAX_SNAPSHOT;
use crate::time::Instant;
use crate::violation::Broken;
use crate::wire::notice::Checkpoint;

/// LZ4 packs no tighter.
const MAX_RATIO: usize = 255;

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<RoomEvent> {
        self.events.pop(RoomEvent::Missed)
    }

    /// The next report that has not been polled. Only the newest of each member is kept.
    pub fn poll_report(&mut self) -> Option<ClientReport> {
        self.members.admitted_mut().find_map(|(_, member)| {
            member.report.take().map(|report| ClientReport::new(member.user.clone(), report))
        })
    }

    /// The figures as they stand.
    pub fn stats(&self) -> RoomStats {
        let (inputs, missing_inputs) = self.sequencer.totals();
        RoomStats {
            members: self.members.admitted().count(),
            open_frame: self.sequencer.first_open(),
            offered_frame: self.sequencer.first_unoffered(),
            inputs,
            missing_inputs,
            waited: self.sequencer.waited(),
            is_playing: self.state.is_playing(),
            ..self.counts
        }
    }

    /// Has the room refuse any other game. Otherwise its first player says which it plays.
    pub fn set_game<S: GameSpec>(&mut self, assets: &S::Assets) {
        self.fix_game(fingerprint::<S>(assets));
    }

    pub(crate) fn fix_game(&mut self, fingerprint: u64) {
        self.apply(&RoomRecord::GameChosen { fingerprint, is_fixed: true });
    }

    /// Whether the latest match was begun by another process.
    pub fn is_taken_over(&self) -> bool {
        self.takeover.is_some() || self.terms.newest().1 > FrameId(0)
    }

    /// Whether a user is connected or about to be, or has a seat to return to.
    pub fn knows(&self, user: &Name) -> bool {
        self.users().any(|known| known == user)
    }

    /// The users whom the room [knows](Self::knows), some of them more than once.
    pub fn users(&self) -> impl Iterator<Item = &Name> {
        let members = self.members.iter().map(|(_, member)| member);
        let connected = members.filter(|it| !it.role.is_referee() && !it.is_dismissed());
        connected.map(|member| &member.user).chain(self.state.seats().map(|(_, seat)| &seat.user))
    }

    /// The users who are connected, and play or write.
    pub fn connected_players(&self) -> impl Iterator<Item = &Name> {
        self.members.players().map(|member| &member.user)
    }

    /// How many connections are open, with those that are not yet in.
    pub fn open_connections(&self) -> usize {
        self.members.iter().filter(|(_, member)| !member.is_dismissed()).count()
    }

    /// Whether nobody but a referee is connected, no seat is held and nothing is left to send, so
    /// that a server can drop the room.
    pub fn is_deserted(&self) -> bool {
        self.seating.first_hold_ends().is_none()
            && self.members.iter().all(|(_, member)| {
                member.role.is_referee()
                    || matches!(
                        member.connection,
                        MemberConnection::Dismissed { goodbyes_left: 0, .. }
                    )
            })
    }

    /// Has a connected user's inputs take as long to count as the other players' do. For a player
    /// in the room's own process, who would otherwise see everything first.
    pub fn hold_back(&mut self, user: &Name) {
        self.members.admitted_mut().for_each(|(_, it)| it.is_held_back |= it.user == *user);
    }

    /// Removes a user, frees their seats, and refuses them for the rest of the room's life, whatever
    /// token they bring. Returns whether the room knew them.
    pub fn kick(&mut self, now: Instant, user: &Name) -> bool {
        self.apply(&RoomRecord::UserKicked(user.clone()));
        self.remove(now, user, Disconnect::Kicked)
    }

    /// Lets a user who was kicked come back. Returns whether they were kept out.
    pub fn lift_kick(&mut self, user: &Name) -> bool {
        let was_kicked = self.state.is_kicked(user);
        if was_kicked {
            self.apply(&RoomRecord::KickLifted(user.clone()));
        }
        was_kicked
    }

    /// Tells a user `reason` and frees their seats, but does not keep them out. Returns whether the
    /// room knew them.
    pub fn remove(&mut self, now: Instant, user: &Name, reason: Disconnect) -> bool {
        let is_known = self.knows(user);
        self.change(now, |room| room.put_out(now, user, reason));
        is_known
    }

    pub(super) fn put_out(
        &mut self,
        now: Instant,
        user: &Name,
        reason: Disconnect,
    ) -> Result<(), Broken> {
        self.dismiss_where(now, reason, |_, _, member| member.is(user, false))?;
        self.free_seats(self.state.seats_of(user));
        Ok(())
    }

    /// Says where other players could reach a member that the room reaches at an `A`. Without that,
    /// [direct paths](crate::RoomSettings::with_direct_paths) open only to the addresses that members
    /// know of themselves, and so through no NAT.
    #[cfg(any(test, feature = "alloc"))]
    pub fn set_locator(&mut self, locate: fn(&A) -> Option<core::net::SocketAddr>) {
        self.peers.locate = locate;
    }

    /// Where it reaches the players who are connected.
    #[cfg(feature = "lobby")]
    pub(crate) fn player_addresses(&self) -> impl Iterator<Item = &A> {
        self.members.players().map(|member| &member.path.address)
    }

    #[cfg(feature = "lobby")]
    pub(crate) fn migrates(&self) -> bool {
        self.config.migrates
    }

    /// How many seats a newcomer could take.
    pub fn open_seats(&self) -> usize {
        if self.state.is_locked() { 0 } else { self.state.open_seats().len() }
    }

    /// The users who have a seat that they have not given up, some of them more than once.
    pub fn seated_users(&self) -> impl Iterator<Item = &Name> {
        self.state.seats().filter(|it| it.1.presence != Presence::Left).map(|it| &it.1.user)
    }

    /// Starts no more matches, and closes the room with
    /// [`ShuttingDown`](crate::Disconnect::ShuttingDown) once the one that runs has ended. Until
    /// then players can still return to it.
    pub fn wind_down(&mut self, now: Instant) {
        if !self.closing.is_asked() {
            self.closing = Closing::AwaitsEnd;
        }
        self.change(now, |_| Ok(()));
    }

    /// Lets nobody else in, and tells each member that the room is closed once it has the frames,
    /// commits and entities so far. That takes at most 2 s: drive the room and its authority until
    /// it [is deserted](Self::is_deserted).
    pub fn close(&mut self, now: Instant) {
        let reason =
            if self.closing.is_asked() { Disconnect::ShuttingDown } else { Disconnect::Closed };
        self.close_with(now, reason);
    }

    /// As [`close`](Self::close), with another reason for the members.
    pub fn close_with(&mut self, now: Instant, reason: Disconnect) {
        self.change(now, |room| room.begin_flush(now, reason));
    }

    /// Hands `sink` the next bytes of a replay of the match. Call it whenever the room has been
    /// driven, and append the bytes to one file. A room has no simulation, so its replays have no
    /// snapshots and seek from the start; those of its referee have.
    ///
    /// A match that goes on from a saved state needs [`record_any`](Self::record_any).
    pub fn record(&self, recorder: &mut Recorder, sink: impl FnMut(&[u8])) -> Recording {
        self.record_from(None, recorder, sink)
    }

    /// As [`record`](Self::record), and it begins a match that goes on from a saved state, or was
    /// taken over, with a snapshot that it asks a player for. `buffer` gives so many bytes to unpack that in, up to
    /// 64 MiB. If none can be had, it returns [`Recording::Missed`].
    pub fn record_any<B: DerefMut<Target = [u8]>>(
        &mut self,
        recorder: &mut Recorder,
        buffer: impl FnOnce(usize) -> B,
        sink: impl FnMut(&[u8]),
    ) -> Recording {
        let lacks_start = self.state.is_resumed()
            || (self.is_taken_over() && self.sequencer.oldest() > FrameId(0));
        let needs_state =
            lacks_start && recorder.status() == Recording::Waiting && self.takeover.is_none();
        let Some(sync) = self.mode.frames_mut().filter(|_| needs_state) else {
            return self.record(recorder, sink);
        };
        let Some(may_wait) = sync.fetch.request(&self.state, sync.recovery.transfer.number())
        else {
            return Recording::Waiting;
        };
        let status = match self.mode.frames().and_then(|sync| sync.recovery.transfer.whole()) {
            Some((label, packed)) if self.state.is_playing() => {
                let mut plain = buffer(packed.len().saturating_mul(MAX_RATIO).min(MAX_SNAPSHOT));
                match expand(packed, &mut plain, (label.at, label.digest)) {
                    Ok(Some(bytes)) => self.record_from(Some((label.at, bytes)), recorder, sink),
                    Ok(None) | Err(_) => Recording::Missed,
                }
            }
            _ if may_wait => Recording::Waiting,
            _ => Recording::Missed,
        };
        if let Some(sync) = self.mode.frames_mut().filter(|_| status != Recording::Waiting) {
            sync.fetch = SavedStateFetch::Done { match_id: self.state.match_id() };
        }
        status
    }

    fn record_from(
        &self,
        snapshot: Option<(Checkpoint, &[u8])>,
        recorder: &mut Recorder,
        mut sink: impl FnMut(&[u8]),
    ) -> Recording {
        let (state, settings) = (&self.state, self.settings());
        if let Some((_, last)) = state.previous_match().filter(|&(id, _)| recorder.is_of(id)) {
            recorder.end_at(last, &mut sink);
        }
        let (settled, is_over) = match state.phase() {
            _ if self.takeover.is_some() => return recorder.status(),
            RoomPhase::Lobby => return recorder.status(),
            RoomPhase::Playing => (self.sequencer.first_open() - 1, false),
            RoomPhase::Ended(last) => (last, true),
        };
        let (named, name) = (self.game_name.0, self.game_name.1.as_str());
        let subject = RecordedMatch {
            match_id: state.match_id(),
            fingerprint: state.fingerprint().unwrap_or_default(),
            game_name: if state.fingerprint() == Some(named) { name } else { "" },
            settings,
            entries: self.sequencer.log(),
            settled,
            is_over,
            term: self.journal.as_ref().map(|_| (self.terms.newest().1, self.sequencer.oldest())),
            players: state.seats().map(|(seat, state)| (seat, &state.user)),
            hashes: self.mode.frames().into_iter().flat_map(|sync| sync.vote.agreed()),
            snapshot,
            is_resumed: state.is_resumed(),
            store: self.store.server.replica(),
            entities: self.mode.entities().zip(settings.updates()).map(|(entities, updates)| {
                RecordedEntities {
                    rows: entities.world.history(),
                    through: entities.world.last_update(),
                    tracks: None,
                    max_entity: updates.max_entity,
                }
            }),
        };
        recorder.capture(subject, &mut sink)
    }
}
