//! How a connection opens: the handshake's answers, the room's first packet, and its welcome.

use super::probe::RestartProbe;
use super::{Connection, ConnectionState, LinkStage, SHORTEST_PAUSE};
use crate::client::error::ClientError;
use crate::ids::Seats;
use crate::link::dial::Answer;
use crate::link::{Link, PathSize, Rates, Received};
use crate::settings::{MAX_DATAGRAM, RoomSettings};
use crate::time::Instant;
use crate::trace::trace;
use crate::wire::term::RoomTerm;
use crate::wire::topic::ClientTopic;

/// Three quarters of a home uplink of 1 Mbit/s, in bytes a second.
const FIRST_RATE: u32 = 94_000;

impl Connection {
    /// Decrypts a datagram in place, and gives the packet if it is the room's and new.
    #[inline]
    pub(crate) fn open<'a>(
        &mut self,
        now: Instant,
        datagram: &'a mut [u8],
    ) -> Result<Option<Received<'a>>, ClientError> {
        let len = datagram.len();
        if self.link().is_some_and(|link| self.probe.shows_restart(now, link, datagram)) {
            return Err(ClientError::ServerRestarted);
        }
        let (last_heard, packet) = match self.link_mut() {
            Some(link) => (link.last_heard(), link.open(now, datagram)),
            None => (now, self.handle_handshake(now, datagram)?),
        };
        if packet.is_some() {
            self.probe.note_packet(now - last_heard);
            self.received.add(len);
        }
        Ok(packet)
    }

    fn handle_handshake<'a>(
        &mut self,
        now: Instant,
        datagram: &'a mut [u8],
    ) -> Result<Option<Received<'a>>, ClientError> {
        let ConnectionState::Dialing(dial) = &mut self.state else { return Ok(None) };
        match dial.handle(now, &self.token, datagram) {
            None => Ok(None),
            Some(Answer::Refused(reason)) => Err(ClientError::Dismissed(reason)),
            Some(Answer::Accepted { connection, keys, round_trip, gate }) => {
                let rates = Rates { first: FIRST_RATE, cap: self.config.send_limit };
                let mut link = Link::new(now, connection, keys, None, round_trip, rates);
                link.is_reliable = self.config.is_reliable;
                link.set_realtime_share(self.config.realtime_share);
                let Some(packet) = link.open(now, datagram) else { return Ok(None) };
                self.probe = RestartProbe::new(gate);
                trace!("link opened", round_trip = round_trip);
                (self.state, self.needs_send) =
                    (ConnectionState::Linked(link, LinkStage::Greeting), true);
                if self.is_narrow() {
                    self.announce(ClientTopic::LinkLimit);
                }
                Ok(Some(packet))
            }
        }
    }

    pub(super) fn is_narrow(&self) -> bool {
        usize::from(self.link_limit) < MAX_DATAGRAM
    }

    /// Fits datagrams to the room's settings and to both sides' transports.
    pub(crate) fn size_path(&mut self, settings: &RoomSettings, rooms_link_limit: u16) {
        let limit = rooms_link_limit.min(self.link_limit);
        if let Some(link) = self.link_mut() {
            link.size = PathSize::of_room(settings, limit);
        }
    }

    /// Takes the term of a welcome. Returns whether the room is the one that it was in, if any.
    pub(crate) fn handle_term(
        &mut self,
        term: RoomTerm,
        migrates: bool,
    ) -> Result<bool, ClientError> {
        let seen = self.term.filter(|seen| seen.incarnation == term.incarnation);
        if seen.is_some_and(|seen| term.number < seen.number) {
            trace!("a stale holder is refused", term = term.number);
            return Err(ClientError::StaleHolder);
        }
        self.takeovers += u32::from(seen.is_some_and(|seen| seen != term));
        self.migrates = migrates;
        Ok(self.term.replace(term).is_none() || seen.is_some())
    }

    /// Takes a welcome that the client has found no reason to turn down.
    pub(crate) fn handle_welcome(
        &mut self,
        settings: &RoomSettings,
        seats: Seats,
        is_referee: bool,
        device: u32,
    ) {
        let ConnectionState::Linked(_, stage @ LinkStage::Greeting) = &mut self.state else {
            return;
        };
        trace!("welcomed", seats = seats, is_referee = is_referee);
        (*stage, self.pause) = (LinkStage::Welcomed { is_referee }, SHORTEST_PAUSE);
        (self.seats, self.device) = (seats.among(Seats::first(settings.seats)), device);
        if self.settings.replace(*settings).is_some() {
            self.reconnects = self.reconnects.saturating_add(1);
        }
    }

    pub(crate) fn handle_clock(&mut self, now: Instant, micros: u64) {
        let Some(link) = self.link() else { return };
        let room = Instant::from_micros(micros) + link.rtt.smoothed() / 2;
        self.clock_offset = room.as_micros().checked_signed_diff(now.as_micros());
    }
}
