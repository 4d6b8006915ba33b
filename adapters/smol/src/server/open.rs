//! One open room, with its referee and its recording.

use std::collections::VecDeque;

use fdsync_core::{Disconnect, Instant, MAX_DATAGRAM, Name};

use super::ServerEvent;
use super::archive::{Filing, Ledger};
use super::referee::{Candidate, Official};
use super::rooms::UdpRoom;
use crate::peer::Peer;
use crate::replay::Tape;
use crate::socket::Socket;

pub(super) struct Open {
    pub(super) name: Name,
    pub(super) room: UdpRoom,
    /// Its entry in the heap of timers. Any other entry with its id is stale.
    pub(super) timer: Option<Instant>,
    has_sought_referee: bool,
    referee: Option<Box<dyn Official>>,
    tape: Tape,
}

/// What all rooms of a server share.
#[derive(Default)]
pub(super) struct Services {
    pub(super) referees: Vec<Box<dyn Candidate>>,
    pub(super) ledger: Option<Ledger>,
    pub(super) events: VecDeque<ServerEvent>,
}

impl Services {
    fn filing<'a>(&'a mut self, room: &'a Name) -> Option<Filing<'a>> {
        Some(Filing { ledger: self.ledger.as_mut()?, room, events: &mut self.events })
    }
}

impl Open {
    pub(super) fn new(name: Name, room: UdpRoom) -> Self {
        let (has_sought_referee, tape) = (false, Tape::default());
        Self { name, room, timer: None, has_sought_referee, referee: None, tape }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let referee = self.referee.as_ref().and_then(|referee| referee.deadline());
        self.room.poll_timeout().into_iter().chain(referee).min()
    }

    /// Does all that follows from a change to the room.
    pub(super) fn settle(&mut self, now: Instant, socket: &Socket, services: &mut Services) {
        // The first member decides which game the room plays, so the referee comes second.
        if !self.has_sought_referee && !self.room.is_deserted() {
            self.has_sought_referee = true;
            self.seek_referee(now, services);
        }
        while self.exchange(now, socket, services) {}
        while let Some(event) = self.room.poll_event() {
            services.events.push_back(ServerEvent::Room(self.name.clone(), event));
        }
        if let Some(reason) = self.referee.as_ref().and_then(|referee| referee.dismissal()) {
            self.referee = None;
            if reason != Disconnect::Closed {
                let event = ServerEvent::RefereeLost(self.name.clone(), reason.to_string());
                services.events.push_back(event);
            }
        }
        let Some(mut filing) = services.filing(&self.name) else { return };
        if self.referee.is_none() {
            self.tape.capture(&mut filing, |recorder, sink| self.room.record(recorder, sink));
        }
        if self.room.is_deserted() {
            self.tape.finish(&mut filing);
        }
    }

    /// The room turns away those of other games.
    fn seek_referee(&mut self, now: Instant, services: &mut Services) {
        self.referee = services.referees.iter().find_map(|candidate| {
            let lost = |cause| ServerEvent::RefereeLost(self.name.clone(), format!("{cause}"));
            let appointed = candidate.appoint(now, &self.name, *self.room.settings());
            let mut referee =
                appointed.map_err(|cause| services.events.push_back(lost(cause))).ok()?;
            referee.transmit(now, &mut self.room);
            (referee.dismissal() != Some(Disconnect::OtherGame)).then_some(referee)
        });
    }

    /// Returns whether the referee has told the room something, which it may answer.
    fn exchange(&mut self, now: Instant, socket: &Socket, services: &mut Services) -> bool {
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((to, len)) = self.room.poll_transmit(now, &mut buffer) {
            match (to, &mut self.referee) {
                (Peer::Remote(to), _) => socket.send(to, &buffer[..len]),
                (Peer::OwnClient, Some(referee)) => {
                    referee.handle_datagram(now, &mut buffer[..len])
                }
                (Peer::OwnClient, None) => {}
            }
        }
        let Some(referee) = &mut self.referee else { return false };
        while referee.advance(now) {
            if let Some(mut filing) = services.filing(&self.name) {
                self.tape.capture(&mut filing, |recorder, sink| referee.record(recorder, sink));
            }
        }
        referee.transmit(now, &mut self.room)
    }
}
