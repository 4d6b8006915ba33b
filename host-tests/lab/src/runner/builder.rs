//! Setting a match up.

use fdsync_core::math::Rng;
use fdsync_core::{
    ClientConfig, Host, Instant, Memory, RoomConfig, RoomSettings, Status, Syncable,
};
#[cfg(feature = "std")]
use fdsync_server::{ServerConfig, ServerCore};

use super::agreement::Ledger;
use super::backend::Backend;
use super::guest::{KEY, room_name};
use super::log::Log;
use super::machine::entropy;
use super::{Guest, Match, PATIENCE, set_up};
#[cfg(feature = "std")]
use super::{authority::LabAuthority, server::SimulatedServer};
use crate::Conditions;
use crate::network::Network;

/// One for each seat; nothing for a client that does not connect.
type Guests<S, M> = <M as Memory>::Table<Option<Guest<S>>>;

#[cfg(feature = "std")]
type NewAuthority<S, M> =
    fn(&mut M, &RoomSettings, <S as fdsync_core::GameSpec>::Assets) -> Box<dyn LabAuthority<M>>;
#[cfg(feature = "std")]
type PrepareServer = Box<dyn FnOnce(&mut ServerCore<crate::Address>)>;

/// The sizes of the runner's own tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    spare_clients: usize,
    datagrams: usize,
    hashes: usize,
}

impl Capacity {
    /// What `Match::players` takes: 8 spare clients, 8,192 datagrams and 32,768 hashes, which is
    /// further than any client can fall behind.
    pub const LARGE: Self = Self { spare_clients: 8, datagrams: 8192, hashes: 32_768 };
    /// What [`Match::players_in`] takes: no spare client, 32 datagrams and 256 hashes.
    pub const SMALL: Self = Self { spare_clients: 0, datagrams: 32, hashes: 256 };

    /// How many clients can be added beyond one for each seat.
    pub const fn with_spare_clients(mut self, count: usize) -> Self {
        self.spare_clients = count;
        self
    }

    /// How many datagrams can be in flight, at 1,200 bytes each. One more is a panic.
    pub const fn with_datagrams(mut self, count: usize) -> Self {
        self.datagrams = count;
        self
    }

    /// For how many frames hashes are kept. A client that is further behind is not compared.
    pub const fn with_hashes(mut self, frames: usize) -> Self {
        self.hashes = frames;
        self
    }
}

/// A [`Match`] before anyone has connected. Later calls override earlier ones.
#[must_use = "nothing runs until `start` or `lobby`"]
pub struct MatchBuilder<S: Syncable, M: Memory> {
    memory: M,
    settings: RoomSettings,
    room_config: RoomConfig,
    seed: u64,
    capacity: Capacity,
    keeps_logs: bool,
    /// What clients that are added later start from.
    template: Guest<S>,
    guests: Guests<S, M>,
    #[cfg(feature = "std")]
    peer_links: Option<Conditions>,
    #[cfg(feature = "std")]
    pub(super) new_authority: Option<NewAuthority<S, M>>,
    #[cfg(feature = "std")]
    pub(super) server: Option<(ServerConfig, PrepareServer)>,
}

#[cfg(feature = "std")]
impl<S: Syncable<Assets: Clone + Default>> Match<S, crate::Heap> {
    /// A room with so many seats and a client for each, on perfect links, with default settings and
    /// assets.
    pub fn players(count: u8) -> MatchBuilder<S, crate::Heap> {
        Self::players_in(crate::Heap, count, S::Assets::default()).with_capacity(Capacity::LARGE)
    }
}

impl<S: Syncable<Assets: Clone>, M: Memory + 'static> Match<S, M> {
    /// As `players`, with every table taken from `memory` and with [`Capacity::SMALL`].
    pub fn players_in(mut memory: M, count: u8, assets: S::Assets) -> MatchBuilder<S, M> {
        let guest = || Guest::new(ClientConfig::new(), Conditions::new(), assets.clone());
        MatchBuilder {
            guests: set_up("the lab", memory.table(count.into(), || Some(guest()))),
            template: guest(),
            memory,
            settings: RoomSettings::new(count),
            room_config: RoomConfig::new(),
            seed: 0,
            capacity: Capacity::SMALL,
            keeps_logs: true,
            #[cfg(feature = "std")]
            peer_links: None,
            #[cfg(feature = "std")]
            new_authority: None,
            #[cfg(feature = "std")]
            server: None,
        }
    }
}

impl<S: Syncable<Assets: Clone>, M: Memory + 'static> MatchBuilder<S, M> {
    /// What decides everything left to chance: 0 by default.
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Changes the room's settings.
    pub fn with_settings(mut self, change: impl FnOnce(RoomSettings) -> RoomSettings) -> Self {
        self.settings = change(self.settings);
        self
    }

    /// Changes the room's configuration.
    pub fn with_room_config(mut self, change: impl FnOnce(RoomConfig) -> RoomConfig) -> Self {
        self.room_config = change(self.room_config);
        self
    }

    /// Changes every client's configuration.
    pub fn with_client_config(self, change: impl Fn(ClientConfig) -> ClientConfig) -> Self {
        self.for_all(|guest| guest.config = change(guest.config))
    }

    /// The conditions of every client's link.
    pub fn with_link(self, conditions: Conditions) -> Self {
        self.for_all(|guest| guest.link = conditions)
    }

    /// Links each client straight to every other, for [direct
    /// paths](RoomSettings::with_direct_paths). By default none reaches another.
    #[cfg(feature = "std")]
    pub fn with_peer_links(mut self, conditions: Conditions) -> Self {
        self.peer_links = Some(conditions);
        self
    }

    /// Every client's assets.
    pub fn with_assets(self, assets: S::Assets) -> Self {
        self.for_all(|guest| guest.assets = assets.clone())
    }

    /// Changes one client. If it takes several seats, fewer clients connect after it.
    #[track_caller]
    pub fn with_guest(mut self, index: usize, change: impl FnOnce(Guest<S>) -> Guest<S>) -> Self {
        let Some(guest) = self.guests.get_mut(index).and_then(Option::take) else {
            panic!("there is no client {index}");
        };
        self.guests[index] = Some(change(guest));
        self
    }

    /// Connects only the first so many clients, and leaves the other seats free.
    pub fn with_clients(mut self, count: usize) -> Self {
        self.guests.iter_mut().skip(count).for_each(|guest| *guest = None);
        self
    }

    /// The sizes of the runner's own tables.
    pub fn with_capacity(mut self, capacity: Capacity) -> Self {
        self.capacity = capacity;
        self
    }

    /// Keeps no log of events and hashes, so that the runner allocates nothing after set-up.
    pub fn without_logs(mut self) -> Self {
        self.keeps_logs = false;
        self
    }

    /// Connects the clients, readies them and runs until everyone plays.
    #[track_caller]
    pub fn start(self) -> Match<S, M> {
        let mut game = self.lobby();
        game.start_match();
        game
    }

    /// Connects the clients, one after another so that they are seated in order.
    #[track_caller]
    pub fn lobby(self) -> Match<S, M> {
        let (mut game, mut guests) = self.open();
        let mut free_seats = usize::from(game.settings.seats()) + game.settings.writers();
        for guest in guests.iter_mut().filter_map(Option::take) {
            let Some(left) = free_seats.checked_sub(guest.local_players.into()) else { break };
            free_seats = left;
            let index = game.connect(guest.unready());
            game.run_until(PATIENCE, |game| game.status(index) != Status::Connecting);
            let status = game.status(index);
            assert!(status == Status::Lobby, "client {index} did not get in: {status:?}");
        }
        game
    }

    fn new_backend(&mut self, rng: &mut Rng) -> Backend<M> {
        let Self { settings, room_config, .. } = *self;
        #[cfg(feature = "std")]
        if let Some((config, prepare)) = self.server.take() {
            assert!(self.new_authority.is_none(), "a server takes its worlds from `add_world`");
            let config = config.with_room_config(room_config);
            let mut core = set_up("the server", ServerCore::new(KEY, config, entropy(rng)));
            prepare(&mut core);
            let server =
                SimulatedServer::new((core, config), Rng::new(!self.seed), self.keeps_logs);
            return Backend::Server(Box::new(server));
        }
        let memory = &mut self.memory;
        let host = Host::new(memory, KEY, room_name(), settings, room_config, entropy(rng));
        #[cfg(feature = "std")]
        let host = host.map(|mut host| {
            host.set_locator(fdsync_server::PeerAddress::socket_addr);
            host
        });
        Backend::Host {
            host: set_up("the room", host),
            #[cfg(feature = "std")]
            authority: self
                .new_authority
                .map(|new| new(memory, &settings, self.template.assets.clone())),
        }
    }

    fn open(mut self) -> (Match<S, M>, Guests<S, M>) {
        let mut rng = Rng::new(self.seed);
        let backend = self.new_backend(&mut rng);
        let Self { mut memory, settings, capacity, .. } = self;
        let clients = self.guests.len() + capacity.spare_clients;
        let game = Match {
            now: Instant::ZERO,
            backend,
            settings,
            is_room_touched: false,
            matches_started: 0,
            room_log: Log::new(self.keeps_logs),
            machines: set_up("the lab", memory.table(clients, || None)),
            network: set_up("the lab", Network::new(&mut memory, clients, capacity.datagrams)),
            ledger: set_up("the lab", Ledger::new(&mut memory, capacity.hashes)),
            template: self.template,
            keeps_logs: self.keeps_logs,
            rng,
            memory,
        };
        #[cfg(feature = "std")]
        let game = {
            let mut game = game;
            let links = &mut game.network.peer_links;
            (links.conditions, links.seed) = (self.peer_links, !self.seed);
            game
        };
        (game, self.guests)
    }

    fn for_all(mut self, change: impl Fn(&mut Guest<S>)) -> Self {
        self.guests.iter_mut().flatten().chain([&mut self.template]).for_each(change);
        self
    }
}
