//! One run of a player's program, driven as a session of `fdsync-smol` drives it.

use std::net::SocketAddr;

use fdsync_core::{
    Client, Heap, Instant, MAX_DATAGRAM, MigratingRoom, Migration, MigrationConfig, PeerAddr,
    RoomLocation, Syncable, micros,
};

use crate::network::mesh::{Mesh, Parcel};
use crate::transcript::Transcript;

/// Simulates the world of one term.
pub(super) type Simulate = Box<dyn FnMut(Instant, &mut MigratingRoom)>;

pub(super) struct Process<S: Syncable> {
    pub(super) client: Client<S, Heap>,
    pub(super) migration: Option<Migration>,
    /// What a guest joins the migration with.
    pub(super) joining: (MigrationConfig, [u8; 32]),
    pub(super) origin: SocketAddr,
    /// That of the migration. The client's own socket has the next port.
    pub(super) socket: SocketAddr,
    pub(super) world: Option<(u32, Simulate)>,
    pub(super) is_quitting: bool,
    pub(super) frozen_until: Instant,
    pub(super) due: Instant,
    pub(super) transcript: Transcript<S>,
    /// The term of its room, and how many inputs that had settled when last seen.
    pub(super) settled: (u32, u64),
}

impl<S: Syncable> Process<S> {
    fn client_socket(&self) -> SocketAddr {
        SocketAddr::new(self.socket.ip(), self.socket.port() + 1)
    }

    pub(super) fn receive(&mut self, now: Instant, Parcel { from, to, mut bytes }: Parcel) {
        let is_for_client = match &mut self.migration {
            Some(migration) if to == self.socket => {
                migration.handle_datagram(now, None, PeerAddr::Remote(from), &mut bytes)
            }
            _ => to == self.client_socket(),
        };
        if is_for_client {
            self.client.handle_datagram(now, &mut bytes);
        }
        self.due = now;
    }

    pub(super) fn step(&mut self, now: Instant, mesh: &mut Mesh, new_world: &dyn Fn() -> Simulate) {
        if self.migration.is_none() {
            let (config, entropy) = self.joining.clone();
            self.migration = Migration::guest(now, &self.client, self.origin, config, entropy);
        }
        self.run_migration(now, mesh, new_world);
        self.client.handle_timeout(now);
        self.client.advance(now);
        self.transcript.take_from(&mut self.client);
        let mut buffer = [0; MAX_DATAGRAM];
        if let Some(migration) = &mut self.migration {
            migration.steer(now, &mut self.client);
        }
        while let Some(len) = self.client.poll_transmit(now, &mut buffer) {
            let (own, datagram) = (self.client_socket(), &mut buffer[..len]);
            match self.migration.as_mut().map(|it| (it.location(), it)) {
                Some((RoomLocation::Local, migration)) => {
                    migration.handle_datagram(now, None, PeerAddr::Local, datagram);
                }
                Some((RoomLocation::Peer(to), _)) => mesh.send(now, self.socket, to, datagram),
                _ => mesh.send(now, own, self.origin, datagram),
            }
        }
        if self.is_quitting && !self.client.is_leaving() {
            self.migration.iter_mut().for_each(Migration::leave);
        }
        self.run_migration(now, mesh, new_world);
        let migration = self.migration.as_ref().and_then(Migration::poll_timeout);
        let due = [self.client.poll_timeout(), self.client.next_tick(), migration];
        let due = due.into_iter().flatten().min().unwrap_or(Instant::from_micros(u64::MAX));
        self.due = due.max(now + micros(100));
    }

    fn run_migration(&mut self, now: Instant, mesh: &mut Mesh, new_world: &dyn Fn() -> Simulate) {
        let Some(migration) = &mut self.migration else { return };
        migration.drive(now, |term, room| {
            self.world.take_if(|it| it.0 != term);
            self.world.get_or_insert_with(|| (term, new_world())).1(now, room);
            while room.poll_event().is_some() {}
        });
        assert_eq!(migration.take_error(), None, "a successor opens its replica");
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((to, len)) = migration.poll_transmit(now, &mut buffer) {
            match to {
                PeerAddr::Local => self.client.handle_datagram(now, &mut buffer[..len]),
                PeerAddr::Remote(to) => mesh.send(now, self.socket, to, &buffer[..len]),
            }
        }
    }

    /// The term of its room, if that has settled an input since this was last asked.
    pub(super) fn poll_settling(&mut self) -> Option<u32> {
        let stats = self.migration.as_mut()?.room()?.stats();
        let now = (self.world.as_ref()?.0, stats.inputs + stats.missing_inputs);
        let before = std::mem::replace(&mut self.settled, now);
        (now.0 == before.0 && now.1 > before.1).then_some(now.0)
    }

    pub(super) fn has_ended(&self) -> bool {
        let has_left = self.is_quitting && !self.client.is_leaving();
        has_left && self.migration.as_ref().is_none_or(Migration::is_done)
    }
}
