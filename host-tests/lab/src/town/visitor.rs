//! One run of a guest's program, driven as a session of `fdsync-smol` drives it.

use std::net::SocketAddr;

use fdsync_core::lobby::{GameId, Guest, Hop, MAX_TUNNELLED, RoomRequest};
use fdsync_core::math::Rng;
use fdsync_core::{
    Client, ClientConfig, DatagramSource, Heap, Instant, Key, MAX_DATAGRAM, Migration,
    MigrationConfig, PeerAddr, RoomLocation, Syncable, Token, micros,
};

use super::{SERVER, server_key};
use crate::network::mesh::Parcel;
use crate::runner::draw_entropy as entropy;
use crate::transcript::Transcript;

pub(super) struct Visitor<S: Syncable> {
    pub(super) client: Client<S, Heap>,
    pub(super) guest: Guest,
    pub(super) migration: Option<Migration>,
    pub(super) socket: SocketAddr,
    pub(super) transcript: Transcript<S>,
    pub(super) is_quitting: bool,
    pub(super) due: Instant,
    /// For its socket.
    pub(super) outbox: Vec<(SocketAddr, Vec<u8>)>,
    /// Where its room has answered from.
    origin: SocketAddr,
    has_direct_paths: bool,
    entropy: [u8; 32],
}

fn migration_config() -> MigrationConfig {
    MigrationConfig::new().with_port(Guest::ROOM.port()).with_hold_back(true)
}

impl<S: Syncable> Visitor<S> {
    pub(super) fn new(
        (now, socket): (Instant, SocketAddr),
        (identity, assets): (Key, S::Assets),
        request: RoomRequest,
        rng: &mut Rng,
    ) -> Self {
        const SOUND: &str = "the request is within its limits";
        let hosted = if let RoomRequest::Host(options) = &request {
            Some(*options.settings())
        } else {
            None
        };
        let asker = (identity, GameId::of::<S>(&assets));
        let guest = Guest::new(now, asker, Some(server_key()), request, entropy(rng)).expect(SOUND);
        let (mut migration, mut token) = (None, Token::PENDING);
        if let Some(settings) = hosted {
            let (key, grant) = (Key::from_bytes(entropy(rng)), guest.own_grant(settings));
            let config = migration_config().with_max_datagram(MAX_TUNNELLED);
            migration = Some(
                Migration::host::<S>(now, &assets, (&key, &grant), &[], config, entropy(rng))
                    .expect(SOUND),
            );
            token = Migration::own_token(&key, &grant).expect(SOUND);
        }
        let config = ClientConfig::new().with_max_snapshot(16 << 10);
        let mut client = Client::new(now, &mut Heap, config, assets, token, entropy(rng))
            .expect("a heap has space");
        hosted.inspect(|_| client.set_max_datagram(MAX_TUNNELLED));
        Self {
            client,
            guest,
            migration,
            socket,
            transcript: Transcript::default(),
            is_quitting: false,
            due: now,
            outbox: Vec::new(),
            origin: Guest::ROOM,
            has_direct_paths: false,
            entropy: entropy(rng),
        }
    }

    pub(super) fn receive(&mut self, now: Instant, Parcel { from, mut bytes, .. }: Parcel) {
        self.due = now;
        let Some((from, datagram)) = self.guest.handle_datagram(now, from, &mut bytes) else {
            return;
        };
        let datagram = &mut datagram.to_vec();
        if DatagramSource::of(datagram) == DatagramSource::Peer {
            return self.client.handle_direct(now, from, datagram);
        }
        self.origin = from;
        if self
            .migration
            .as_mut()
            .is_none_or(|it| it.handle_datagram(now, None, PeerAddr::Remote(from), datagram))
        {
            self.client.handle_datagram(now, datagram);
        }
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        let mut buffer = [0; MAX_DATAGRAM];
        if let Some((hop, len)) = self.guest.wrap(to, datagram, &mut buffer) {
            self.push(hop, &buffer[..len]);
        }
    }

    fn push(&mut self, hop: Hop, datagram: &[u8]) {
        self.outbox.push((if let Hop::Peer(to) = hop { to } else { SERVER }, datagram.into()));
    }

    pub(super) fn step(&mut self, now: Instant) {
        if self.migration.is_none() {
            self.migration =
                Migration::guest(now, &self.client, self.origin, migration_config(), self.entropy);
        }
        self.run_migration(now);
        self.client.handle_timeout(now);
        self.client.advance(now);
        self.transcript.take_from(&mut self.client);
        self.migration.iter_mut().for_each(|it| it.steer(now, &mut self.client));
        self.run_guest(now);
        self.run_client(now);
        if self.is_quitting && !self.client.is_leaving() {
            self.migration.iter_mut().for_each(Migration::leave);
        }
        self.run_migration(now);
        if self.has_ended() {
            self.guest.leave();
        }
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((hop, len)) = self.guest.poll_transmit(now, &mut buffer) {
            self.push(hop, &buffer[..len]);
        }
        let migration = self.migration.as_ref().and_then(Migration::poll_timeout);
        let due = [
            self.client.poll_timeout(),
            self.client.next_tick(),
            migration,
            self.guest.poll_timeout(),
        ];
        let due = due.into_iter().flatten().min().unwrap_or(Instant::from_micros(u64::MAX));
        self.due = due.max(now + micros(100));
    }

    fn run_guest(&mut self, now: Instant) {
        let Self { client, guest, migration, .. } = self;
        guest.steer(now, client);
        if guest.is_relayed() && client.settings().is_some_and(|it| it.has_direct_paths()) {
            guest.open_direct_paths(&[]);
        }
        let room = migration.as_mut().and_then(Migration::room).map(|room| &*room);
        guest.set_hosted(room);
        if let Some((settings, migration)) =
            room.map(|room| *room.settings()).zip(migration.as_mut())
        {
            guest.admit(now, settings, |grant| migration.issue_token(now, grant));
        }
    }

    fn run_client(&mut self, now: Instant) {
        let mut buffer = [0; MAX_DATAGRAM];
        if !std::mem::replace(&mut self.has_direct_paths, self.client.takes_direct_paths())
            && self.has_direct_paths
        {
            self.client.open_direct_paths(&[]);
        }
        while let Some((to, len)) = self.client.poll_direct(now, &mut buffer) {
            self.send(to, &buffer[..len]);
        }
        while let Some(len) = self.client.poll_transmit(now, &mut buffer) {
            match self.migration.as_mut().map(|it| (it.location(), it)) {
                Some((RoomLocation::Local, migration)) => {
                    migration.handle_datagram(now, None, PeerAddr::Local, &mut buffer[..len]);
                }
                Some((RoomLocation::Peer(to), _)) => self.send(to, &buffer[..len]),
                _ => self.send(Guest::ROOM, &buffer[..len]),
            }
        }
    }

    fn run_migration(&mut self, now: Instant) {
        let mut buffer = [0; MAX_DATAGRAM];
        self.migration
            .iter_mut()
            .for_each(|it| it.drive(now, |_, room| while room.poll_event().is_some() {}));
        while let Some((to, len)) =
            self.migration.as_mut().and_then(|it| it.poll_transmit(now, &mut buffer))
        {
            match to {
                PeerAddr::Local => self.client.handle_datagram(now, &mut buffer[..len]),
                PeerAddr::Remote(to) => self.send(to, &buffer[..len]),
            }
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        let has_left = self.is_quitting && !self.client.is_leaving();
        has_left && self.migration.as_ref().is_none_or(Migration::is_done)
    }
}
