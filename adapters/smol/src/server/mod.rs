//! Many rooms behind one socket.

mod archive;
mod config;
mod open;
mod referee;
mod rooms;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::future::poll_fn;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::task::{Context, Poll};

use fdsync_core::{Disconnect, Gate, Key, Knock, Name, Room, RoomEvent, RoomStats, Simulation};

pub use self::archive::Archive;
use self::archive::Ledger;
pub use self::config::ServerConfig;
pub use self::referee::Referee;
use self::rooms::Rooms;
use crate::alarm::Alarm;
use crate::peer::Peer;
use crate::socket::{Socket, resolve};
use crate::system::{entropy, now, unix_secs};
use crate::{Client, Error};

/// Something that happened on a [`Server`], with the name of its room.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// The first valid token for the room has opened it.
    Opened(Name),
    /// Something happened in the room.
    Room(Name, RoomEvent),
    /// A match of the room is being recorded to this file.
    Recording(Name, PathBuf),
    /// The match goes on unrecorded, for this reason. The next one is recorded again.
    RecordingStopped(Name, String),
    /// The room goes on without its referee, for this reason.
    RefereeLost(Name, String),
    /// The room was deserted and is gone.
    Freed(Name),
}

/// Relays any game for whoever has a token that was minted with its key.
///
/// It has no thread: it serves while [`next_event`](Self::next_event) is awaited, on any executor
/// or under [`block_on`](crate::block_on). Dropping it closes its rooms.
pub struct Server {
    socket: Socket,
    gate: Gate,
    rooms: Rooms,
    alarm: Alarm,
    is_shut_down: bool,
}

impl Server {
    /// Opens the socket. Listening on `[::]` takes both IPv6 and IPv4.
    pub fn bind(listen: impl ToSocketAddrs, key: Key, config: ServerConfig) -> Result<Self, Error> {
        config.check()?;
        Ok(Self {
            socket: Socket::bind(resolve(listen)?)?,
            gate: Gate::new(key, entropy()?),
            rooms: Rooms::new(config),
            alarm: Alarm::new(),
            is_shut_down: false,
        })
    }

    /// Gives a referee to each room of the game `S` that opens from now on. Add one for each game.
    pub fn add_referee<S>(&mut self, referee: Referee<S>) -> Result<(), Error>
    where
        S: Simulation<Assets: Clone + Send>,
        Client<S>: Send,
    {
        referee.check()?;
        self.rooms.services.referees.push(Box::new(referee));
        Ok(())
    }

    /// Records every match, of any game, that starts from now on. It deletes at once what the
    /// archive's limits do not allow.
    pub fn record(&mut self, archive: Archive) -> Result<(), Error> {
        self.rooms.services.ledger = Some(Ledger::open(archive)?);
        Ok(())
    }

    /// Where it listens. This tells the port after binding port 0.
    pub fn local_addr(&self) -> SocketAddr {
        self.socket.address()
    }

    /// Serves until something happens. It gives nothing once the server has been shut down and
    /// its last room is gone. The future can be dropped at any time and no event is lost.
    pub async fn next_event(&mut self) -> Option<ServerEvent> {
        poll_fn(|task| self.poll_event(task)).await
    }

    /// The figures of a room, if it is open.
    pub fn room_stats(&self, room: &Name) -> Option<RoomStats> {
        self.rooms.stats(self.rooms.find(room)?)
    }

    /// Removes a user from a room and frees their seats. Returns whether the room had them. Their
    /// token stays valid until it expires.
    pub fn kick(&mut self, room: &Name, user: &Name) -> bool {
        let Some(id) = self.rooms.find(room) else { return false };
        self.rooms.visit(id, &self.socket, |room, now| room.kick(now, user)) == Some(true)
    }

    /// Tells everyone that their room is closed, and lets nobody else in. Await
    /// [`next_event`](Self::next_event) to its end for the last of the goodbyes to go out.
    pub fn shut_down(&mut self) {
        self.is_shut_down = true;
        for id in self.rooms.ids() {
            self.rooms.visit(id, &self.socket, Room::close);
        }
    }

    fn poll_event(&mut self, task: &mut Context<'_>) -> Poll<Option<ServerEvent>> {
        // Not serving while events wait keeps their number bounded.
        if self.rooms.services.events.is_empty() {
            self.receive();
            self.rooms.run_timers(&self.socket);
        }
        let event = self.rooms.services.events.pop_front();
        if event.is_some() || (self.is_shut_down && self.rooms.is_empty()) {
            return Poll::Ready(event);
        }
        let expiry = self.rooms.services.ledger.as_mut().and_then(Ledger::expire);
        self.alarm.wake_by(task, self.rooms.next_deadline().into_iter().chain(expiry).min());
        self.socket.wake_when_readable(task);
        Poll::Pending
    }

    fn receive(&mut self) {
        let Self { socket, gate, rooms, is_shut_down, .. } = self;
        socket.receive(|from, datagram| {
            let peer = Peer::Remote(from);
            match gate.handle_datagram(now(), unix_secs(), &from, datagram) {
                Knock::Reply(reply) => socket.send(from, reply.as_bytes()),
                Knock::Room(id) => {
                    rooms.visit(id, socket, |room, now| room.handle_datagram(now, peer, datagram));
                }
                Knock::Applicant(applicant) => {
                    let id = match rooms.find(applicant.grant().room()) {
                        _ if *is_shut_down => Err(Disconnect::Closed),
                        Some(id) => Ok(id),
                        None => rooms.open(&applicant),
                    };
                    let refusal = id.map_or_else(Some, |id| {
                        rooms
                            .visit(id, socket, |room, now| room.admit(now, &applicant, peer))?
                            .err()
                    });
                    if let Some(reason) = refusal {
                        socket.send(from, applicant.refuse(reason).as_bytes());
                    }
                }
                _ => {}
            }
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shut_down();
    }
}
