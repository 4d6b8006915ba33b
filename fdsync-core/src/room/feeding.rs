//! Gets each member a state to go on from: frame 0, its own, or another member's snapshot.

use super::Room;
use super::admission::{Holder, Presence};
use super::audit::Record;
use super::lifecycle::Phase;
use super::member::{Fed, Feeding, Member, Topic};
use crate::disconnect::Disconnect;
use crate::ids::FrameId;
use crate::link::bulk::{self, Block};
use crate::link::repeat::{Cursor, Repeater};
use crate::memory::{Memory, OutOfMemory, row_mut};
use crate::time::{Instant, Span, millis, secs};
use crate::wire::datagram::Resume;
use crate::wire::notice::{Checkpoint, Feed, Origin};
use crate::wire::section::Piece;

/// Frames that any client has room for, before it has said how many.
const FIRST_SPACE: u32 = 31;
/// A match younger than this is quicker to simulate from its start than to get a snapshot of.
const YOUNG_MATCH_SECS: u32 = 2;
/// How long a donor may send nothing before another is asked.
const DONOR_PATIENCE: Span = secs(1);
/// How long the room waits once every donor has failed, before it asks them again.
const DONOR_REST: Span = millis(200);

struct Donation {
    donor: u8,
    receiver: bulk::Receiver,
    /// What the donor says that it is sending, once that is checked against the agreed hash.
    at: Option<Checkpoint>,
}

/// The one snapshot that is passing through the room. Its pieces go out as they come in.
pub(super) struct Relay<M: Memory> {
    bytes: M::Table<u8>,
    donation: Option<Donation>,
    transfer: u8,
    last_donor: u8,
    /// A bit for each member that has been asked in vain.
    failed: u128,
    deadline: Option<Instant>,
}

impl<M: Memory> Relay<M> {
    pub(super) fn new(memory: &mut M, max_len: usize) -> Result<Self, OutOfMemory> {
        Ok(Self {
            bytes: memory.bytes(max_len)?,
            donation: None,
            transfer: 0,
            last_donor: 0,
            failed: 0,
            deadline: None,
        })
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(super) fn block(&self) -> Option<Block<'_>> {
        self.donation.as_ref().map(|donation| donation.receiver.block(&self.bytes))
    }

    /// The end of the transfer that this member has been asked to send.
    pub(super) fn receiver_from(&self, member: u8) -> Option<&bulk::Receiver> {
        self.donation
            .as_ref()
            .filter(|donation| donation.donor == member)
            .map(|donation| &donation.receiver)
    }

    pub(super) fn receiver_from_mut(&mut self, member: u8) -> Option<&mut bulk::Receiver> {
        self.donation
            .as_mut()
            .filter(|donation| donation.donor == member)
            .map(|donation| &mut donation.receiver)
    }
}

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    /// Feeds a member that has just connected from where it is, if the history reaches back there.
    pub(super) fn resume(&mut self, index: u8, resume: Resume) {
        let needed = FrameId(resume.confirmed) + 1;
        let is_at_hand =
            (self.arbiter.oldest()..=self.arbiter.entries().first_open()).contains(&needed);
        let is_in_match = self.members.get(index).is_some_and(|member| self.is_in_match(member));
        if self.phase != Phase::Lobby
            && resume.match_id == self.match_id
            && is_at_hand
            && is_in_match
        {
            self.feed_afresh(index, Origin::Confirmed, needed);
        }
    }

    pub(super) fn feed_members(&mut self, now: Instant) {
        for index in self.members.indices() {
            self.review_feeding(index);
        }
        if self.relay.deadline.take_if(|&mut deadline| now >= deadline).is_some() {
            self.give_up_on_donor();
        }
        let is_wanted = |(_, member): (u8, &Member<A>)| matches!(member.feeding, Feeding::Wanted);
        if self.members.iter().any(is_wanted) {
            self.find_origin(now);
        } else if self
            .members
            .iter()
            .all(|(_, member)| member.fed().is_none_or(|fed| fed.upload.is_none()))
        {
            self.drop_relay();
        }
    }

    fn is_in_match(&self, member: &Member<A>) -> bool {
        member.seats.without(self.seats_where(|holder| holder.is_in_match)).is_empty()
    }

    fn review_feeding(&mut self, index: u8) -> Option<()> {
        let member = self.members.get(index).filter(|member| member.dismissal.is_none())?;
        let wanted = if self.phase == Phase::Playing { Feeding::Wanted } else { Feeding::No };
        match &member.feeding {
            Feeding::No if self.phase == Phase::Playing => {
                if !self.is_in_match(member) {
                    let is_ready =
                        member.seats.without(self.seats_where(Holder::is_ready)).is_empty();
                    (is_ready && self.settings.allows_late_join()).then_some(())?;
                    self.enter_match(member.seats);
                }
                self.members.get_mut(index)?.feeding = wanted;
            }
            // A client with no room for frames is not running its game, and a snapshot can wait.
            Feeding::Yes(fed)
                if fed.needed < self.arbiter.oldest()
                    && fed.horizon > fed.needed
                    && fed.record.finish.is_none() =>
            {
                self.members.get_mut(index)?.set_feeding(wanted);
            }
            Feeding::Yes(Fed { upload: Some(upload), .. })
                if self.relay.block().is_some_and(|block| upload.is_done(block)) =>
            {
                self.members.get_mut(index)?.fed_mut()?.upload = None;
            }
            _ => {}
        }
        Some(())
    }

    fn find_origin(&mut self, now: Instant) {
        let (oldest, open) = (self.arbiter.oldest(), self.arbiter.entries().first_open());
        let has_donor = self
            .members
            .iter()
            .any(|(_, member)| member.fed().is_some_and(|fed| fed.record.can_vouch()));
        let offer = self.relay.donation.as_ref().and_then(|donation| donation.at);
        if oldest == FrameId(0)
            && (!has_donor || open.0 < YOUNG_MATCH_SECS * u32::from(self.settings.rate))
        {
            self.feed_wanted(Origin::Start, FrameId(0));
        } else if let Some(at) = offer.filter(|at| at.frame >= oldest) {
            self.feed_wanted(Origin::Snapshot { transfer: self.relay.transfer, at }, at.frame + 1);
        } else if offer.is_some() {
            self.give_up_on_donor();
            self.ask_donor(now);
        } else if self.relay.donation.is_some() || self.relay.deadline.is_some() {
            // An answer is on its way.
        } else if has_donor {
            self.ask_donor(now);
        } else if self.is_state_lost() {
            self.end_match(None);
        }
    }

    /// Whether nobody who is here, or may come back, has the match's state.
    fn is_state_lost(&self) -> bool {
        let may_return = |holder: &Holder| {
            holder.is_in_match && matches!(holder.presence, Presence::HeldUntil(_))
        };
        self.seats_where(may_return).is_empty()
            && self.members.iter().all(|(_, member)| member.fed().is_none())
    }

    fn feed_wanted(&mut self, origin: Origin, needed: FrameId) {
        for index in self.members.indices() {
            if self
                .members
                .get(index)
                .is_some_and(|member| matches!(member.feeding, Feeding::Wanted))
            {
                self.feed_afresh(index, origin, needed);
            }
        }
    }

    fn feed_afresh(&mut self, index: u8, origin: Origin, needed: FrameId) -> Option<()> {
        let own_from = self.arbiter.reopen(self.members.get(index)?.seats);
        self.feed(index, origin, needed, own_from)
    }

    pub(super) fn feed(
        &mut self,
        index: u8,
        origin: Origin,
        needed: FrameId,
        own_from: FrameId,
    ) -> Option<()> {
        let member = self.members.get_mut(index).filter(|member| member.dismissal.is_none())?;
        member.epoch = member.epoch.next();
        let upload = match origin {
            Origin::Snapshot { transfer, .. } => Some(bulk::Sender::new(transfer)),
            Origin::Start | Origin::Confirmed => None,
        };
        member.set_feeding(Feeding::Yes(Fed {
            feed: Feed { epoch: member.epoch, origin, own_from },
            needed,
            horizon: needed + FIRST_SPACE,
            repeater: Repeater::default(),
            upload,
            record: Record::from(needed),
        }));
        row_mut(&mut self.cursors, usize::from(self.settings.seats) + 1, index.into())
            .fill(Cursor::default());
        Some(())
    }

    /// Asks the member whose hashes were agreed on most recently, and of those the nearest.
    fn ask_donor(&mut self, now: Instant) {
        let untried = self.members.iter().filter(|&(index, _)| self.relay.failed >> index & 1 == 0);
        let rank = |(index, member): (u8, &Member<A>)| {
            let record = member.fed().map(|fed| &fed.record).filter(|record| record.can_vouch())?;
            Some((core::cmp::Reverse(record.agreed), member.link.rtt.smoothed(), index))
        };
        let Some((.., donor)) = untried.filter_map(rank).min() else {
            (self.relay.failed, self.relay.deadline) = (0, Some(now + DONOR_REST));
            return;
        };
        self.relay.transfer = self.relay.transfer.wrapping_add(1);
        let receiver = bulk::Receiver::new(
            self.relay.transfer,
            bulk::piece_len(self.settings.max_datagram.into()),
        );
        (self.relay.donation, self.relay.last_donor) =
            (Some(Donation { donor, receiver, at: None }), donor);
        if let Some(member) = self.members.get_mut(donor) {
            self.relay.deadline = Some(now + DONOR_PATIENCE + member.link.rtt.patience());
            member.announce(Topic::SnapshotWanted);
            member.has_ticked = true;
        }
    }

    /// Those who were being sent the snapshot wait for another.
    fn give_up_on_donor(&mut self) {
        if self.relay.donation.is_none() {
            return;
        }
        let failed = self.relay.failed | 1 << self.relay.last_donor;
        self.drop_relay();
        self.relay.failed = failed;
        let is_playing = self.phase == Phase::Playing;
        for member in self
            .members
            .iter_mut()
            .filter(|member| member.fed().is_some_and(|fed| fed.upload.is_some()))
        {
            member.set_feeding(if is_playing { Feeding::Wanted } else { Feeding::No });
        }
    }

    pub(super) fn drop_relay(&mut self) {
        (self.relay.failed, self.relay.deadline) = (0, None);
        if let Some(donor) =
            self.relay.donation.take().and_then(|donation| self.members.get_mut(donation.donor))
        {
            donor.announce(Topic::SnapshotWanted);
        }
    }

    pub(super) fn hear_offer(
        &mut self,
        index: u8,
        transfer: u8,
        at: Option<Checkpoint>,
    ) -> Option<()> {
        let is_asked = |donation: &&mut Donation| {
            donation.donor == index && donation.receiver.transfer() == transfer
        };
        let donation = self
            .relay
            .donation
            .as_mut()
            .filter(is_asked)
            .filter(|donation| donation.at.is_none())?;
        donation.at = at.filter(|&at| self.audit.has_agreed(at));
        if donation.at.is_none() {
            self.give_up_on_donor();
        } else if donation.receiver.complete_len().is_some() {
            self.relay.deadline = None;
        }
        Some(())
    }

    pub(super) fn hear_piece(&mut self, now: Instant, index: u8, piece: Piece) -> Option<()> {
        let donation = self.relay.donation.as_mut().filter(|donation| donation.donor == index)?;
        let before = donation.receiver.block(&self.relay.bytes).available;
        if donation.receiver.handle_piece(now, piece, &mut self.relay.bytes).is_err() {
            for waiting in self.members.indices() {
                let feeding = self.members.get(waiting).map(|member| &member.feeding);
                if matches!(
                    feeding,
                    Some(Feeding::Wanted | Feeding::Yes(Fed { upload: Some(_), .. }))
                ) {
                    self.dismiss(now, waiting, Disconnect::StateTooLarge);
                }
            }
        } else if donation.receiver.complete_len().is_some() && donation.at.is_some() {
            self.relay.deadline = None;
        } else if donation.receiver.block(&self.relay.bytes).available > before {
            self.relay.deadline =
                Some(now + DONOR_PATIENCE + self.members.get(index)?.link.rtt.patience());
        }
        Some(())
    }

    pub(super) fn hear_bad_snapshot(&mut self, index: u8, transfer: u8) -> Option<()> {
        let member = self.members.get_mut(index)?;
        matches!(member.fed()?.feed.origin, Origin::Snapshot { transfer: sent, .. } if sent == transfer).then_some(())?;
        member.set_feeding(if self.phase == Phase::Playing {
            Feeding::Wanted
        } else {
            Feeding::No
        });
        if transfer == self.relay.transfer {
            self.give_up_on_donor();
            self.relay.failed |= 1 << self.relay.last_donor;
        }
        Some(())
    }
}
