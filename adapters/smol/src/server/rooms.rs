//! A server's open rooms, by id, by name and by deadline.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use fdsync_core::{Applicant, Disconnect, Instant, Name, Room, RoomId, RoomStats, micros};

use super::open::{Open, Services};
use super::{ServerConfig, ServerEvent};
use crate::Heap;
use crate::peer::Peer;
use crate::socket::Socket;
use crate::system::{entropy, now};

pub(super) type UdpRoom = Room<Peer, Heap>;

#[derive(Default)]
pub(super) struct Rooms {
    config: ServerConfig,
    by_id: HashMap<RoomId, Box<Open>>,
    by_name: HashMap<Name, RoomId>,
    /// Ids below the highest ever used that no room has now.
    free_ids: Vec<RoomId>,
    timers: BinaryHeap<Reverse<(Instant, RoomId)>>,
    pub(super) services: Services,
}

impl Rooms {
    pub(super) fn new(config: ServerConfig) -> Self {
        Self { config, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn ids(&self) -> Vec<RoomId> {
        self.by_id.keys().copied().collect()
    }

    pub(super) fn find(&self, name: &Name) -> Option<RoomId> {
        self.by_name.get(name).copied()
    }

    pub(super) fn stats(&self, id: RoomId) -> Option<RoomStats> {
        self.by_id.get(&id).map(|open| open.room.stats())
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.timers.peek().map(|&Reverse((deadline, _))| deadline)
    }

    /// Opens the room that an applicant's token names.
    pub(super) fn open(&mut self, applicant: &Applicant) -> Result<RoomId, Disconnect> {
        if applicant.has_expired() {
            return Err(Disconnect::TokenExpired);
        } else if self.by_id.len() >= self.config.max_rooms as usize {
            return Err(Disconnect::ServerFull);
        }
        let id = self.free_ids.last().copied().unwrap_or(RoomId(self.by_id.len() as u32));
        let (name, settings) = (applicant.grant().room(), *applicant.grant().settings());
        let new = |entropy| Room::new(&mut Heap, id, settings, self.config.room, entropy).ok();
        let room = entropy().ok().and_then(new).ok_or(Disconnect::ServerFull)?;
        self.free_ids.pop();
        self.by_id.insert(id, Box::new(Open::new(name.clone(), room)));
        self.by_name.insert(name.clone(), id);
        self.services.events.push_back(ServerEvent::Opened(name.clone()));
        Ok(id)
    }

    /// Does something to a room, if it is open, and then all that follows from it.
    pub(super) fn visit<T>(
        &mut self,
        id: RoomId,
        socket: &Socket,
        action: impl FnOnce(&mut UdpRoom, Instant) -> T,
    ) -> Option<T> {
        let (open, now) = (&mut **self.by_id.get_mut(&id)?, now());
        let result = action(&mut open.room, now);
        open.settle(now, socket, &mut self.services);
        // Strictly later, so that `run_timers` comes to an end.
        let deadline = open.deadline().map(|deadline| deadline.max(now + micros(1)));
        let Open { name, room, timer, .. } = open;
        if room.is_deserted() {
            self.by_name.remove(name);
            self.services.events.push_back(ServerEvent::Freed(name.clone()));
            self.by_id.remove(&id);
            self.free_ids.push(id);
        } else if let Some(deadline) = deadline.filter(|&new| timer.is_none_or(|set| new < set)) {
            *timer = Some(deadline);
            self.timers.push(Reverse((deadline, id)));
        }
        Some(result)
    }

    pub(super) fn run_timers(&mut self, socket: &Socket) {
        let now = now();
        while let Some(&Reverse((deadline, id))) = self.timers.peek()
            && deadline <= now
        {
            self.timers.pop();
            let timer = self.by_id.get_mut(&id).map(|open| &mut open.timer);
            if timer.and_then(|timer| timer.take_if(|set| *set == deadline)).is_some() {
                self.visit(id, socket, UdpRoom::handle_timeout);
            }
        }
    }
}
