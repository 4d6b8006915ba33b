//! What a room keeps for each connection. None of it is stored.

mod history;
mod path;
mod role;
mod sync;
mod table;

pub(crate) use history::{ChecksumHistory, DesyncStatus, REMEMBERED};
pub(crate) use path::{MemberPath, PROBE_LEN};
pub(crate) use role::{MemberRole, SeatClaim};
pub(crate) use sync::{InputStream, MemberLog, RecoveryStatus, SyncState};
pub(crate) use table::{MemberId, MemberSet, MemberTable};

use crate::disconnect::Disconnect;
use crate::ids::{FrameId, Name, Seats};
use crate::journal::RoomPhase;
use crate::link::gate::Applicant;
use crate::link::{GOODBYES, Link, PathSize, Rates, Received};
use crate::memory::Memory;
use crate::room::config::RoomConfig;
use crate::settings::RoomSettings;
use crate::time::{Instant, Span, secs};
use crate::token_bucket::TokenBucket;
use crate::wire::LINK_LIMIT;
use crate::wire::datagram::{Join, Salt};
use crate::wire::notice::{DesyncInfo, LogReport, StreamStart, SyncSource};
use crate::wire::section::{Epoch, Report};
use crate::wire::topic::RoomTopic;

/// A downlink of 2 Mbit/s, in bytes a second.
const FIRST_RATE: u32 = 250_000;
/// A member that has been silent for this long has probably heard nothing either.
const CUT_OFF: Span = secs(1);
/// The most that one report adds to the count, so that a false one cannot swamp it.
const MAX_STALLS_REPORTED: u32 = 1_200;

pub(crate) type Members<A, M> = MemberTable<Member<A>, M>;

#[derive(Clone, Copy)]
pub(crate) enum MemberConnection {
    /// It has keys. Its first sealed packet will show that its join was no replay.
    Pending(SeatClaim),
    Admitted,
    /// It is remembered for a while, to be told so.
    Dismissed {
        reason: Disconnect,
        goodbyes_left: u8,
        was_admitted: bool,
    },
}

/// What a member has asked of the lobby, and what that has asked of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct LobbyStanding {
    pub(crate) may_add_players: bool,
    /// That of its last request, which tells a new one from a repeat.
    pub(crate) request: u8,
    pub(crate) refused_players: u8,
    /// Since when it has been waited for and has done nothing.
    pub(crate) idle_since: Option<Instant>,
}

pub(crate) struct Member<A> {
    pub(crate) user: Name,
    pub(crate) role: MemberRole,
    pub(crate) connection: MemberConnection,
    pub(crate) sync: SyncState,
    /// That of its latest stream.
    epoch: Epoch,
    pub(crate) recovery: RecoveryStatus,
    /// Where it last went wrong.
    pub(crate) desync: Option<DesyncInfo>,
    pub(crate) lost_match: Option<u32>,
    pub(crate) lobby: LobbyStanding,
    /// How many times in quick succession it has gone wrong, and when last.
    pub(crate) strikes: (u8, Instant),

    /// The handshake that made this connection, with the device's number as the room gave it.
    pub(crate) join: Join,
    pub(crate) link_limit: u16,
    pub(crate) link: Link,
    pub(crate) path: MemberPath<A>,
    allowance: TokenBucket,
    /// A tick has passed or a turn was closed, so a packet goes out at once.
    pub(crate) needs_send: bool,
    pub(crate) clock_due: Instant,
    pub(crate) is_held_back: bool,
    /// Its newest report until that is polled, and the stalls that it has reported so far.
    pub(crate) report: Option<Report>,
    stalled_ticks: u32,
}

impl<A> Member<A> {
    /// A pending member, whose keys follow from `salt`.
    pub(crate) fn new(
        now: Instant,
        (applicant, address): (&Applicant, A),
        (connection, salt): (u32, Salt),
        settings: &RoomSettings,
        config: &RoomConfig,
    ) -> Self {
        let rates = Rates { first: FIRST_RATE, cap: config.send_limit };
        let keys = applicant.keys(&salt);
        let mut link = Link::new(now, connection, keys, Some(salt), applicant.round_trip, rates);
        if applicant.join.capabilities & LINK_LIMIT == 0 {
            link.size = PathSize::of_room(settings, applicant.link_limit);
        }
        link.set_realtime_share(config.realtime_share);
        link.is_reliable = applicant.is_reliable;
        let claim = SeatClaim::of(applicant);
        Self {
            user: applicant.grant.user().clone(),
            role: claim.role(config.spectator_delay(settings) > 0),
            connection: MemberConnection::Pending(claim),
            sync: SyncState::InLobby,
            epoch: Epoch::default(),
            recovery: RecoveryStatus::new(now),
            desync: None,
            lost_match: None,
            lobby: LobbyStanding { may_add_players: claim.may_add_players, ..Default::default() },
            strikes: (0, now),
            join: applicant.join,
            link_limit: applicant.link_limit,
            link,
            path: MemberPath::new(address),
            allowance: TokenBucket::for_datagrams(config.receive_limit),
            needs_send: true,
            clock_due: now,
            is_held_back: false,
            report: None,
            stalled_ticks: 0,
        }
    }

    /// A referee's name is its own, whatever the users are called.
    pub(crate) fn is(&self, user: &Name, is_referee: bool) -> bool {
        self.role.is_referee() == is_referee && (is_referee || self.user == *user)
    }

    pub(crate) fn seats(&self) -> Seats {
        self.role.seats()
    }

    pub(crate) fn is_pending(&self) -> bool {
        matches!(self.connection, MemberConnection::Pending(_))
    }

    pub(crate) fn is_admitted(&self) -> bool {
        matches!(self.connection, MemberConnection::Admitted)
    }

    pub(crate) fn is_dismissed(&self) -> bool {
        matches!(self.connection, MemberConnection::Dismissed { .. })
    }

    pub(crate) fn admit(&mut self, granted: Seats, room_seats: u8) {
        if let MemberRole::Player { seats, .. } = &mut self.role {
            *seats = granted;
        }
        (self.connection, self.needs_send) = (MemberConnection::Admitted, true);
        self.announce(RoomTopic::Welcome);
        self.announce(RoomTopic::Outcome);
        self.announce(RoomTopic::Match);
        self.announce(RoomTopic::Lobby);
        self.announce_seats(Seats::first(room_seats));
    }

    /// Returns whether it was admitted until now. The first reason stands.
    pub(crate) fn dismiss(&mut self, reason: Disconnect) -> bool {
        let was_admitted = self.is_admitted();
        if !self.is_dismissed() {
            self.connection =
                MemberConnection::Dismissed { reason, goodbyes_left: GOODBYES, was_admitted };
            self.sync = SyncState::InLobby;
        }
        was_admitted
    }

    /// A dismissed member is remembered for as long again, to tell it so if it speaks.
    pub(crate) fn silence_ends(&self, settings: &RoomSettings) -> Instant {
        self.link.last_alive() + settings.silence() * if self.is_dismissed() { 2 } else { 1 }
    }

    /// Decrypts in place. Nothing unless it is a new, authentic packet within the member's limit.
    pub(crate) fn open<'a>(
        &mut self,
        now: Instant,
        datagram: &'a mut [u8],
    ) -> Option<Received<'a>> {
        if !self.allowance.has_tokens(now) {
            return None;
        }
        self.link.handle_heartbeat(now, datagram);
        let (len, was_cut_off) = (datagram.len(), now - self.link.last_heard() > CUT_OFF);
        let packet = self.link.open(now, datagram)?;
        // Charged only once it is authentic, or a stranger could use up a member's allowance.
        self.allowance.spend_datagram(now, len);
        if let Some(stream) = self.sync.stream_mut().filter(|_| was_cut_off) {
            stream.repeater.rewind();
        }
        if let MemberConnection::Dismissed { reason, goodbyes_left, .. } = &mut self.connection {
            *goodbyes_left = (*goodbyes_left).max(u8::from(*reason != Disconnect::Left));
        }
        Some(packet)
    }

    pub(crate) fn announce(&mut self, topic: RoomTopic) {
        self.link.notices.changed(topic);
    }

    pub(crate) fn announce_seats(&mut self, seats: Seats) {
        seats.iter().for_each(|seat| self.announce(RoomTopic::Seat(seat)));
    }

    /// As [`announce`](Self::announce), for a question whose answer the room waits for.
    pub(crate) fn ask(&mut self, topic: RoomTopic) {
        self.announce(topic);
        self.needs_send = true;
    }

    pub(crate) fn is_unaware_of_match(&self) -> bool {
        self.link.notices.is_pending(RoomTopic::Match)
    }

    pub(crate) fn log_report(&self) -> Option<(&LogReport, &[u8])> {
        let SyncState::Returning(MemberLog::Reported(report, tags)) = &self.sync else {
            return None;
        };
        Some((report, tags))
    }

    pub(crate) fn history(&self) -> Option<&ChecksumHistory> {
        self.sync.stream().map(|stream| &stream.history)
    }

    pub(crate) fn history_mut(&mut self) -> Option<&mut ChecksumHistory> {
        self.sync.stream_mut().map(|stream| &mut stream.history)
    }

    /// It has no state that the match can go on from. While that runs, it waits for one.
    pub(crate) fn lose_state(&mut self, phase: RoomPhase) {
        let is_playing = phase == RoomPhase::Playing;
        self.sync = if is_playing { SyncState::AwaitingState } else { SyncState::InLobby };
        self.ask(RoomTopic::Match);
    }

    /// Has it get a state from `source`, and then the frames from `needed` on.
    pub(crate) fn start_stream(&mut self, source: SyncSource, needed: FrameId, own_from: FrameId) {
        self.epoch = self.epoch.next();
        let start = StreamStart { epoch: self.epoch, source, own_from };
        self.sync = SyncState::Streaming(InputStream::new(start, needed));
        self.recovery.bad_transfer = None;
        self.recovery.is_healing &= self.sync.is_downloading();
        self.ask(RoomTopic::Match);
    }

    /// Returns how many stalled ticks are news. A report that was overtaken has none.
    pub(crate) fn handle_report(&mut self, report: Report) -> u32 {
        let Some(stalled) = report.stalled_ticks.checked_sub(self.stalled_ticks) else { return 0 };
        (self.report, self.stalled_ticks) = (Some(report), report.stalled_ticks);
        stalled.min(MAX_STALLS_REPORTED)
    }
}

impl<A, M: Memory> Members<A, M> {
    pub(crate) fn admitted(&self) -> impl Iterator<Item = (MemberId, &Member<A>)> + Clone {
        self.iter().filter(|(_, member)| member.is_admitted())
    }

    pub(crate) fn admitted_mut(&mut self) -> impl Iterator<Item = (MemberId, &mut Member<A>)> {
        self.iter_mut().filter(|(_, member)| member.is_admitted())
    }

    /// Whether the test holds for some admitted member.
    pub(crate) fn any(&self, test: impl Fn(&Member<A>) -> bool) -> bool {
        self.admitted().any(|(_, member)| test(member))
    }

    pub(crate) fn players(&self) -> impl Iterator<Item = &Member<A>> + Clone {
        self.admitted().map(|(_, member)| member).filter(|member| member.role.is_player())
    }

    /// What the referee has reported, unless it has gone wrong itself.
    pub(crate) fn referee(&self) -> Option<&ChecksumHistory> {
        let (_, referee) = self.admitted().find(|(_, member)| member.role.is_referee())?;
        referee.history().filter(|history| history.status == DesyncStatus::InSync)
    }

    /// The mean one-way delay of the players who are not held back.
    pub(crate) fn mean_distance(&self) -> Span {
        let others = self.players().filter(|player| !player.is_held_back);
        let (total, count) = others.fold((Span::ZERO, 0), |(total, count), player| {
            (total + player.link.rtt.smoothed(), count + 1)
        });
        total / (2 * count).max(1)
    }

    /// Has a packet go at once to each member who is being sent frames.
    pub(crate) fn flush_streams(&mut self) {
        self.iter_mut().for_each(|(_, member)| member.needs_send |= member.sync.stream().is_some());
    }

    /// A free slot, or else that of the dismissed member who has been silent the longest.
    pub(crate) fn vacancy(&mut self) -> Option<u16> {
        self.free_slot().or_else(|| {
            let dismissed = self.iter().filter(|(_, member)| member.is_dismissed());
            dismissed.min_by_key(|(_, member)| member.link.last_heard()).map(|(id, _)| id.slot())
        })
    }
}
