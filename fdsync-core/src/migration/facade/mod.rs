//! What a driver sees of host migration.

mod departure;

use core::net::SocketAddr;

use self::departure::Departure;
use super::config::{MigrationConfig, MigrationError};
use super::election::FIRST_TERM;
use super::held::HeldRoom;
use super::log::StoredPart;
use super::node::{NodeAddress, RaftNode};
use super::seal::PeerHeader;
use crate::client::{Client, Status, Syncable};
use crate::heap::Heap;
use crate::link::Entropy;
use crate::link::gate::Reply;
use crate::link::grant::Grant;
use crate::link::token::{Key, Token};
use crate::link::verifier::Verifier;
use crate::loopback::PeerAddr;
use crate::memory::Memory;
use crate::room::Room;
use crate::schema::Schema;
use crate::settings::{RoomSettings, SetupError};
use crate::store::{LoadError, WriteFailure, WriteKind};
use crate::time::{Instant, Span, earliest, secs};
use crate::trace::trace;

/// An election takes less, unless many candidates have gone too.
const HOST_LOST_AFTER: Span = secs(3);

/// The room that a [`Migration`] holds.
pub type MigratingRoom = Room<PeerAddr<SocketAddr>, Heap>;

/// Where a client's datagrams go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomLocation {
    /// Where it joined, by the way that it took then.
    Origin,
    /// To this address, from the migration's socket.
    Peer(SocketAddr),
    /// To [`Migration::handle_datagram`], as from [`PeerAddr::Local`].
    Local,
}

/// One session's part in a room whose host can change. It keeps a replica of the room's storage,
/// votes, and holds the room once it is elected.
///
/// It needs a socket of its own, whose datagrams go to [`handle_datagram`](Self::handle_datagram).
/// After those, and at [`poll_timeout`](Self::poll_timeout), call [`drive`](Self::drive) and send
/// what [`poll_transmit`](Self::poll_transmit) gives. Before the client sends, call
/// [`steer`](Self::steer), and send to the [`location`](Self::location).
pub struct Migration {
    node: RaftNode,
    held: Option<HeldRoom>,
    config: MigrationConfig,
    game: (RoomSettings, Schema),
    /// The one that got it in, which every successor knows.
    token: Token,
    /// The disk's write may be one of a room that has been dropped since.
    is_disk_busy: bool,
    departure: Departure,
    /// The room's answer to the local client's handshake.
    local_reply: Option<Reply>,
    /// The last move of the room that the client was told of.
    moves: u32,
    has_told_loss: bool,
    error: Option<MigrationError>,
    entropy: Entropy,
}

impl Migration {
    /// The token that [`host`](Self::host) gives its own client. It never expires and is the same
    /// each time, so a successor without the key knows it after a restart.
    pub fn own_token(key: &Key, grant: &Grant) -> Result<Token, SetupError> {
        key.mint(&grant.clone().without_expiry(), [0; 32])
    }

    /// Opens the room of `grant` as its first host. `stored` is all that storage has of its store,
    /// which may be nothing. `entropy` must be fresh random bytes.
    pub fn host<S: Syncable>(
        now: Instant,
        assets: &S::Assets,
        (key, grant): (&Key, &Grant),
        stored: &[u8],
        config: MigrationConfig,
        entropy: [u8; 32],
    ) -> Result<Self, MigrationError> {
        let (token, schema) = (Self::own_token(key, grant)?, S::schema(assets));
        let config = config.with_key(Some(key.clone()));
        let max_datagram =
            grant.settings().max_datagram().min(config.max_datagram.unwrap_or(usize::MAX));
        let game = (grant.settings().with_max_datagram(max_datagram as u16), schema.typed());
        let mut this = Self::new(now, (&token, FIRST_TERM, None), game, config, entropy);
        let (token_id, secret) = (token.id(), token.verifier_secret());
        this.node.found(now, Verifier { token_id, secret, grant: grant.clone().without_expiry() });
        let logged = this.node.append_write(now, StoredPart::Store, WriteKind::Replace, stored);
        logged.map_err(|_| LoadError::TooLarge)?;
        let room = this.open_room(now)?;
        room.set_schema(schema)?;
        room.set_game::<S>(assets);
        Ok(this)
    }

    /// Joins in for a client that has reached its room at `origin`. Nothing until it has been let
    /// into a room [that migrates](Client::room_migrates). `entropy` must be fresh random bytes.
    pub fn guest<S: Syncable, M: Memory>(
        now: Instant,
        client: &Client<S, M>,
        origin: SocketAddr,
        config: MigrationConfig,
        entropy: [u8; 32],
    ) -> Option<Self> {
        let term = client.term().filter(|_| client.room_migrates())?;
        let game = (*client.settings()?, S::schema(client.assets()).typed());
        Some(Self::new(now, (client.token(), term, Some(origin)), game, config, entropy))
    }

    fn new(
        now: Instant,
        (token, term, origin): (&Token, u32, Option<SocketAddr>),
        game: (RoomSettings, Schema),
        config: MigrationConfig,
        entropy: [u8; 32],
    ) -> Self {
        let mut entropy = Entropy::new(entropy);
        let address = NodeAddress { port: config.port, advertised: config.advertised, origin };
        Self {
            node: RaftNode::joining(now, token, term, address, Entropy::new(entropy.draw())),
            held: None,
            config,
            game,
            token: token.clone(),
            is_disk_busy: false,
            departure: Departure::Staying,
            local_reply: None,
            moves: 0,
            has_told_loss: false,
            error: None,
            entropy,
        }
    }

    fn open_room(&mut self, now: Instant) -> Result<&mut MigratingRoom, MigrationError> {
        let held = HeldRoom::open(now, &self.node, self.game, &self.config, &mut self.entropy)?;
        self.game.0 = *held.host.settings();
        self.node.set_max_datagram(self.game.0.max_datagram());
        Ok(&mut self.held.insert(held).host)
    }

    /// Its replica of the room's store, as [`host`](Self::host) takes it. It may be behind the
    /// room's, or have commits that the room has yet to answer.
    pub fn stored_store(&self) -> &[u8] {
        self.node.log().stored(StoredPart::Store)
    }

    /// The room, while this session holds it. Closing it ends it for all.
    pub fn room(&mut self) -> Option<&mut MigratingRoom> {
        self.held.as_mut().map(|it| &mut *it.host)
    }

    /// A token for the room that this session holds, whether or not it has the room's key. Nothing
    /// while it cannot have its successors learn of one.
    pub fn issue_token(&mut self, now: Instant, grant: &Grant) -> Option<Token> {
        let held = self.held.as_ref().filter(|_| self.node.is_in_office())?;
        let key = self.config.key.clone().unwrap_or_else(|| Key::from_bytes(self.entropy.draw()));
        let token = key.mint(grant, self.entropy.draw()).ok()?;
        let verifier = Verifier {
            token_id: token.id(),
            secret: token.verifier_secret(),
            grant: grant.clone(),
        };
        self.node.admit(now, verifier, &token.secret(), &|user| held.host.knows(user));
        Some(token)
    }

    /// The term in which this session may settle frames at `now`. No other session has one then.
    pub fn leased_term(&self, now: Instant) -> Option<u32> {
        self.held.as_ref().filter(|_| now < self.node.election().lease()).map(|it| it.term)
    }

    /// How many sessions vote, as far as this one knows. None until it is one of them, and while
    /// that changes. It takes three to outlive a host's death.
    pub fn voters(&self) -> usize {
        let (voters, id) = (self.node.election().voters(), self.node.election().id());
        if voters.contains(id) && voters.change.is_none() { voters.ids.len() } else { 0 }
    }

    /// Where the client's datagrams go.
    pub fn location(&self) -> RoomLocation {
        let leader = self.node.known_leader();
        match leader.address {
            None => RoomLocation::Local,
            Some(_) if leader.moves == 0 => RoomLocation::Origin,
            Some(address) => RoomLocation::Peer(address),
        }
    }

    /// Where someone who joins now finds the room, if the roster tells.
    pub fn holder_address(&self) -> Option<SocketAddr> {
        let leader = self.node.known_leader();
        let listed = leader.id.and_then(|id| self.node.addresses_of(id).next());
        listed.or(leader.address)
    }

    /// Takes a datagram from the socket or the local client, and returns whether it is the
    /// client's instead. Without `unix_secs` no token expires.
    pub fn handle_datagram(
        &mut self,
        now: Instant,
        unix_secs: Option<u64>,
        from: PeerAddr<SocketAddr>,
        datagram: &mut [u8],
    ) -> bool {
        let Self { node, held, .. } = self;
        if let (PeerAddr::Remote(from), Some(header)) = (from, PeerHeader::parse(datagram)) {
            let is_member = |user: &_| held.as_ref().is_some_and(|it| it.host.knows(user));
            node.handle_datagram(now, from, header, datagram, &is_member);
            self.follow_office(now);
            return false;
        }
        let Some(held) = held else { return from != PeerAddr::Local };
        match (from, held.handle_datagram((now, unix_secs), from, datagram, node)) {
            (PeerAddr::Remote(to), Some(reply)) => node.send_plain(to, reply.as_bytes()),
            (PeerAddr::Local, Some(reply)) => self.local_reply = Some(reply),
            (_, None) => {}
        }
        false
    }

    /// Holds a room exactly while the node leads.
    fn follow_office(&mut self, now: Instant) {
        let election = self.node.election();
        let term = (election.is_leader() && !self.node.has_left()).then_some(election.term());
        if self.held.as_ref().map(|it| it.term) == term {
            return;
        }
        (self.held, self.local_reply) = (None, None);
        if !matches!(self.departure, Departure::Staying | Departure::Gone) {
            self.departure = Departure::Asked;
        }
        if term.is_some()
            && let Err(error) = self.open_room(now)
        {
            // The others elect another once it has been silent for long enough.
            trace!("the room cannot be opened", error = error);
            (self.error, self.departure) = (Some(error), Departure::Gone);
            self.node.leave();
        }
    }

    /// Does all that is due. While it holds the room, `simulate` is lent that with its term, for an
    /// [`Authority`](crate::Authority), which must be a new one in each term.
    pub fn drive(&mut self, now: Instant, simulate: impl FnOnce(u32, &mut MigratingRoom)) {
        self.node.handle_timeout(now);
        self.follow_office(now);
        if self.held.as_ref().is_some_and(|it| it.host.is_closed()) {
            self.leave();
        }
        if self.departure == Departure::Asked {
            self.begin_departure(now);
        }
        if let Some(held) = &mut self.held {
            held.answer_writes(now, &self.node);
            held.host.handle_timeout(now);
            simulate(held.term, &mut held.host);
            held.exchange_writes(now, &mut self.node);
        }
        self.go_on_departing(now);
        // A room that ends dismisses its members, who must still get its last record.
        let host = self.held.as_ref().map(|it| &it.host);
        self.node.send_all(now, &|user| host.is_some_and(|it| it.is_closed() || it.knows(user)));
    }

    /// When to [`drive`](Self::drive) it next.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let departure = match self.departure {
            _ if self.local_reply.is_some() || !self.node.is_quiet() => Some(Instant::ZERO),
            Departure::Asked => Some(Instant::ZERO),
            Departure::Suspending { until }
            | Departure::Closing { until }
            | Departure::Lingering { until } => Some(until),
            Departure::Staying | Departure::Gone => None,
        };
        let room = self.held.as_ref().and_then(|it| it.host.poll_timeout());
        earliest([departure, room, self.node.poll_timeout()])
    }

    /// Writes the next datagram, for the socket or the local client. `buffer` must hold
    /// [`MAX_DATAGRAM`](crate::MAX_DATAGRAM) bytes.
    pub fn poll_transmit(
        &mut self,
        now: Instant,
        buffer: &mut [u8],
    ) -> Option<(PeerAddr<SocketAddr>, usize)> {
        let mut copy = |to, bytes: &[u8]| {
            buffer.get_mut(..bytes.len())?.copy_from_slice(bytes);
            Some((to, bytes.len()))
        };
        if let Some(reply) = self.local_reply.take() {
            return copy(PeerAddr::Local, reply.as_bytes());
        }
        if let Some((to, bytes)) = self.node.poll_transmit() {
            return copy(PeerAddr::Remote(to), &bytes);
        }
        self.held.as_mut()?.host.poll_transmit(now, buffer)
    }

    /// Has the client dial again when the room has moved, and tells it when the host is lost. A
    /// guest whose client is out for good stops voting.
    pub fn steer<S: Syncable, M: Memory>(&mut self, now: Instant, client: &mut Client<S, M>) {
        let leader = self.node.known_leader();
        if core::mem::replace(&mut self.moves, leader.moves) != leader.moves {
            if self.node.log().roster().verifier(client.token().id()).is_none() {
                client.set_token(now, self.token.clone());
            }
            client.redial(now);
        }
        let status = client.status();
        if matches!(status, Status::Disconnected(_)) && self.held.is_none() {
            return self.leave();
        }
        // A firewall may keep this socket alone from a host who is well.
        let is_lost = self.node.leaderless_for(now) >= HOST_LOST_AFTER
            && (leader.id.is_some() || status == Status::Reconnecting);
        if !core::mem::replace(&mut self.has_told_loss, is_lost) && is_lost {
            client.tell_host_lost();
        }
    }

    /// Hands `sink` the next write of the store for [the disk](MigrationConfig::with_disk), if one is due. There is
    /// no other until [`handle_written`](Self::handle_written).
    pub fn poll_write(&mut self, sink: impl FnMut(&[u8])) -> Option<WriteKind> {
        let held = self.held.as_mut().filter(|_| !self.is_disk_busy)?;
        held.poll_disk_write(&self.node, sink).inspect(|_| self.is_disk_busy = true)
    }

    /// Says whether that write would now survive a power cut.
    pub fn handle_written(&mut self, now: Instant, result: Result<(), WriteFailure>) {
        self.is_disk_busy = false;
        self.held.iter_mut().for_each(|it| it.handle_disk_written(now, result, &mut self.node));
    }

    /// Why it could not open the room when it was elected, once. It takes no further part.
    pub fn take_error(&mut self) -> Option<MigrationError> {
        self.error.take()
    }
}
