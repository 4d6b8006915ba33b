//! The passes that take a match from its start to its end, and keep each member in it.

use super::Room;
use crate::disconnect::Disconnect;
use crate::ids::{FrameId, Seats};
use crate::inputs::entries::Roster;
use crate::journal::{Presence, RoomPhase, RoomRecord};
use crate::memory::Memory;
use crate::room::desync::keeps_diverging;
use crate::room::event::RoomEvent;
use crate::room::journaling::JournalWriter;
use crate::room::lifecycle::{
    end_by_players, has_newcomer, is_abandoned, joining_seats, lead_in, still_playing,
};
use crate::room::member::{MemberId, SyncState};
use crate::room::mode::SyncMode;
use crate::room::recovery::{Unobtainable, is_state_lost};
use crate::time::Instant;
use crate::trace::trace;
use crate::violation::Broken;
use crate::wire::datagram::Resume;
use crate::wire::notice::SyncSource;
use crate::wire::term::TermHistory;
use crate::wire::topic::RoomTopic;

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    pub(super) fn start_match_if_ready(&mut self, now: Instant) -> Result<(), Broken> {
        // A player who readied up early must not cut short another's last frames.
        if self.state.is_playing()
            || self.closing.is_asked()
            || still_playing(&self.members, self.sequencer.active(now)) > 0
        {
            return Ok(());
        }
        match self.starter.ready_seats(&self.state) {
            None => Ok(()),
            Some(_) if self.mode.entities().is_some_and(|entities| !entities.is_attended()) => {
                self.dismiss_where(now, Disconnect::NoAuthority, |_, _, _| true)
            }
            Some(seats) => self.start_match(now, seats),
        }
    }

    fn start_match(&mut self, now: Instant, seats: Seats) -> Result<(), Broken> {
        let with_state = self.state.seats_where(|seat| seat.has_saved_state).among(seats);
        let saved_by = with_state.iter().next().filter(|_| self.mode.clients_simulate());
        let (id, is_resumed) = (u32::from_le_bytes(self.entropy.draw()).max(1), saved_by.is_some());
        self.apply(&RoomRecord::MatchStarted { id, seats, is_resumed });
        self.fix_choices(seats);
        self.kept.clear();
        self.journal.iter_mut().for_each(JournalWriter::begin_match);
        self.terms = TermHistory::default().followed_by(self.state.term().number, FrameId(0));
        let roster = Roster::new(seats, is_resumed);
        let lead_in = lead_in(&self.members, self.settings());
        self.sequencer.start(now, roster, self.entropy.draw(), lead_in);
        self.mode.begin_match(self.state.settings(), &mut self.members, is_resumed);
        for slot in self.members.slots() {
            let admitted = self.members.in_slot_mut(slot).filter(|(_, it)| it.is_admitted());
            let Some((id, member)) = admitted else { continue };
            let source = match saved_by {
                None => SyncSource::Start,
                Some(seat) if member.seats().contains(seat) => SyncSource::Saved,
                Some(_) => {
                    member.lose_state(RoomPhase::Playing);
                    continue;
                }
            };
            self.start_stream(id, source, FrameId(0), FrameId(1))?;
        }
        self.events.push(RoomEvent::MatchStarted(seats));
        Ok(())
    }

    /// The seats enter the match with the choices that they have now.
    pub(super) fn fix_choices(&mut self, seats: Seats) {
        for (seat, state) in self.state.seats().filter(|&(seat, _)| seats.contains(seat)) {
            self.sequencer.set_choice(seat, &state.choice);
        }
    }

    pub(super) fn run_match(&mut self, now: Instant) {
        if !self.state.is_playing() || self.is_closed() {
            return;
        }
        let progress = |room: &Self| (room.sequencer.first_unbegun(), room.sequencer.first_open());
        let waited_at = (!self.sequencer.is_running()).then(|| progress(self));
        // Were the foremost member's next frame to leave the history, no state could be brought up
        // to date. With no member in the match, the frame stays kept for whoever may return.
        let needed = self.members.iter().filter_map(|(_, it)| Some(it.sync.stream()?.needed));
        if let Some(frame) = needed.max().filter(|_| self.mode.clients_simulate()) {
            self.sequencer.keep(frame);
        }
        if let Some(sync) = self.mode.frames().filter(|_| M::growing().is_some()) {
            let pinned = sync.recovery.pinned(&self.members, self.view(), &self.kept);
            self.sequencer.pin(pinned, sync.recovery.history_lengths.clone());
        }
        self.sequencer.allow_skipping(self.tempo.may_skip(now));
        self.sequencer.settle(now);
        let entered = self.sequencer.take_entered();
        if !entered.is_empty() {
            self.apply(&RoomRecord::SeatsEntered(entered));
        }
        let tick = self.next_tick.filter(|&tick| now >= tick);
        if let Some(due) = tick {
            self.counts.count_ticks(now - due, self.state.settings().rate);
        }
        // In state sync, packets go with the updates.
        let changed = self.sequencer.take_changed();
        if self.mode.clients_simulate() {
            if !changed.is_empty() {
                self.tempo.pass_on(changed, &mut self.members, tick.is_none());
            }
            if tick.is_some() {
                self.tempo.tick(now, &mut self.members);
            }
        }
        // What ends a wait, a pause or a turn should not sit until the next tick.
        if waited_at.is_some_and(|before| progress(self) != before) {
            self.members.flush_streams();
        }
        self.next_tick = self.sequencer.next_tick(now);
    }

    /// Only those who simulate know that the game has ended. If there is a referee it decides.
    pub(super) fn end_match_if_over(&mut self, now: Instant) {
        if !self.state.is_playing() {
            return;
        }
        let last = match self.members.referee() {
            Some(referee) => referee.finish.map(|finish| finish.frame),
            None if self.mode.clients_simulate() => {
                end_by_players(&self.state, &self.members, || self.sequencer.active(now))
            }
            None => None,
        };
        // A world that anyone can enter waits for the next who does.
        let is_open = || self.is_lasting() && !self.mode.clients_simulate();
        if last.is_some() || (is_abandoned(&self.state) && !is_open()) {
            self.sequencer.complete_private_frames();
            self.end_match(last);
        }
    }

    /// Without a `last` frame, the match is cut short at the last that is settled.
    pub(crate) fn end_match(&mut self, last: Option<FrameId>) {
        let last = last.unwrap_or(self.sequencer.first_open() - 1);
        self.apply(&RoomRecord::MatchEnded { last });
        self.next_tick = None;
        // An endless hold ends with its match.
        let is_endless = self.settings().has_endless_hold();
        self.free_seats(self.state.seats_where(|seat| {
            seat.presence == Presence::Left || (is_endless && seat.presence == Presence::Held)
        }));
        for (_, member) in self.members.admitted_mut() {
            if member.sync.is_waiting() {
                member.sync = SyncState::InLobby;
            }
            member.announce(RoomTopic::Outcome);
            member.announce(RoomTopic::Match);
        }
        self.events.push(RoomEvent::MatchEnded(last));
    }

    pub(super) fn find_desyncs(&mut self, now: Instant) -> Result<(), Broken> {
        let view = self.view();
        let Some(sync) = self.mode.frames_mut() else { return Ok(()) };
        sync.vote.run(now, &mut self.members, view);
        let diverged = sync.search.compare(now, &mut self.members);
        for slot in self.members.slots().filter(|&slot| diverged.contains(slot)) {
            let Some((id, member)) = self.members.in_slot(slot) else { continue };
            let Some(desync) = member.desync else { continue };
            let (seats, is_out) = (member.seats(), keeps_diverging(member));
            self.counts.desyncs += 1;
            self.events.push(RoomEvent::Desync { user: member.user.clone(), frame: desync.frame });
            self.seating.set_desync(seats, desync);
            self.members.admitted_mut().for_each(|(_, other)| other.announce_seats(seats));
            if is_out {
                self.dismiss(now, id, Disconnect::KeepsDiverging)?;
            }
        }
        if let Some(sync) = self.mode.frames_mut() {
            sync.search.ask(now, &mut self.members);
        }
        Ok(())
    }

    /// Takes each member a step on: into the match, out of a stream that is of no use, or into one.
    pub(super) fn sync_members(&mut self, now: Instant) -> Result<(), Broken> {
        if let Some(sync) = self.mode.frames_mut() {
            sync.recovery.transfer.handle_timeout(now, &mut self.members, self.state.phase());
        }
        for slot in self.members.slots() {
            let admitted = self.members.in_slot(slot).filter(|(_, member)| member.is_admitted());
            let Some((id, member)) = admitted else { continue };
            if matches!(member.sync, SyncState::InLobby) && self.state.is_playing() {
                self.join_late(id)?;
            }
            self.sync_member(now, id)?;
        }
        Ok(())
    }

    fn join_late(&mut self, id: MemberId) -> Result<(), Broken> {
        let member = self.members.get_mut(id)?;
        let Some(seats) = joining_seats(&self.state, member.role) else { return Ok(()) };
        member.lose_state(RoomPhase::Playing);
        if !seats.is_empty() {
            self.apply(&RoomRecord::MatchJoined(seats));
            self.fix_choices(seats);
        }
        Ok(())
    }

    fn sync_member(&mut self, now: Instant, id: MemberId) -> Result<(), Broken> {
        let view = self.view();
        let recovery = match &mut self.mode {
            SyncMode::Frames(sync) => &mut sync.recovery,
            // Its client needs no state. The authority starts its next stream.
            SyncMode::State(_) => {
                let member = self.members.get_mut(id)?;
                if member.sync.stream().is_some_and(|it| it.has_fallen_behind(view.oldest)) {
                    member.lose_state(view.phase);
                }
                return Ok(());
            }
        };
        let is_late = recovery.has_outlasted_history(self.members.get(id)?, view);
        recovery.review_stream(&mut self.members, id, view)?;
        if is_late || recovery.is_too_slow(now, self.members.get_mut(id)?, view) {
            return self.dismiss(now, id, Disconnect::TooSlowToCatchUp);
        }
        let member = self.members.get(id)?;
        if member.sync.is_awaiting_state() {
            self.sequencer.excuse(member.seats());
            let is_resumed = self.state.is_resumed();
            if let Some((source, needed)) =
                recovery.choose_source(&self.members, member, view, is_resumed)
            {
                self.restart_stream(id, source, needed)?;
            }
        }
        Ok(())
    }

    pub(super) fn fetch_snapshot(&mut self, now: Instant) -> Result<(), Broken> {
        let view = self.view();
        let Some(sync) = self.mode.frames_mut() else { return Ok(()) };
        let is_for_recorder = sync.fetch.is_running(&self.state);
        let is_stored = self.journal.is_some() && !self.state.settings().is_clocked();
        let wanted = (is_for_recorder, has_newcomer(&self.state, &self.members));
        let (members, kept) = (&mut self.members, &mut self.kept);
        sync.recovery.keep_snapshot(members, view, kept, (is_stored, self.state.is_resumed()));
        match sync.recovery.fetch_snapshot(now, members, view, kept, wanted) {
            Err(Unobtainable::TooLarge) => {
                let reason = Disconnect::SnapshotTooLarge;
                self.dismiss_where(now, reason, |_, _, member| member.sync.is_awaiting_state())?;
            }
            Err(Unobtainable::NoDonor) if is_state_lost(&self.state, &self.members) => {
                self.lose_match();
            }
            // No piece will come of the one that the room has kept, so nothing else would wake it.
            Ok(()) if sync.recovery.transfer.whole().is_some() => self.sync_members(now)?,
            Err(Unobtainable::NoDonor) | Ok(()) => {}
        }
        Ok(())
    }

    /// Ends the pause that a match from a saved state begins in.
    pub(super) fn play_if_loaded(&mut self, now: Instant) {
        let Some(sync) = self.mode.frames_mut().filter(|sync| sync.is_loading) else { return };
        if !self.members.players().any(|it| it.sync.is_awaiting_state() || it.sync.is_downloading())
            && self.lease.holds(now)
        {
            sync.is_loading = false;
            self.sequencer.begin_play();
            self.run_match(now);
        }
    }

    /// Has a member that has just connected go on from where it is, if the history reaches there.
    pub(super) fn resume_stream(&mut self, id: MemberId, resume: Resume) -> Result<(), Broken> {
        let (needed, view) = (FrameId(resume.confirmed) + 1, self.view());
        let term = resume.term_in(self.state.match_id(), self.state.term().number);
        if view.phase != RoomPhase::Lobby
            && term.is_some_and(|term| term != 0 && term == self.terms.term_at(needed - 1))
            && (view.oldest..=view.open).contains(&needed)
            && self.members.get(id)?.seats().without(self.state.seats_in_match()).is_empty()
        {
            self.restart_stream(id, SyncSource::Confirmed, needed)?;
        }
        Ok(())
    }

    /// Starts a stream in mid-match, and hands the member's seats to it.
    pub(crate) fn restart_stream(
        &mut self,
        id: MemberId,
        source: SyncSource,
        needed: FrameId,
    ) -> Result<(), Broken> {
        let own_from = self.sequencer.reopen(self.members.get(id)?.seats());
        self.start_stream(id, source, needed, own_from)
    }

    fn start_stream(
        &mut self,
        id: MemberId,
        source: SyncSource,
        needed: FrameId,
        own_from: FrameId,
    ) -> Result<(), Broken> {
        let member = self.members.get_mut(id)?;
        trace!(
            "stream started",
            room = self.id,
            user = member.user,
            source = source,
            from = needed
        );
        member.start_stream(source, needed, own_from);
        if member.role.is_referee()
            && matches!(source, SyncSource::Snapshot { .. })
            && let Some(sync) = self.mode.frames_mut()
        {
            sync.vote.reopen(needed, &mut self.members);
        }
        self.forwarder.reset(id);
        if let Some(entities) = self.mode.entities_mut() {
            entities.reset(id);
        }
        Ok(())
    }
}
