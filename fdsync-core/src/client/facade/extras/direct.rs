//! How a driver carries a client's direct paths.

use core::net::SocketAddr;

use crate::client::facade::Client;
use crate::client::modes::ClientMode;
use crate::client::peers::Peers;
use crate::client::syncable::Syncable;
use crate::direct::write_addresses;
use crate::ids::Seat;
use crate::memory::Memory;
use crate::time::{Instant, Span};
use crate::wire::notice::PeerInfo;

impl<S: Syncable, M: Memory> Client<S, M> {
    /// Whether it is a player's, in a room whose inputs may take [direct
    /// paths](crate::RoomSettings::with_direct_paths), and has not [refused
    /// them](crate::ClientConfig::with_direct_paths).
    pub fn takes_direct_paths(&self) -> bool {
        self.config.takes_direct_paths
            && self.connection.is_welcomed()
            && !self.seats().is_empty()
            && self.settings().is_some_and(crate::RoomSettings::has_early_inputs)
    }

    /// Says that the driver carries direct paths, on the socket that reaches the room. Besides where
    /// the room sees that, the other players are told up to three addresses of its `own`, as on a LAN.
    ///
    /// From then on give [`handle_direct`](Self::handle_direct) the datagrams [of
    /// peers](crate::DatagramSource::Peer), and call [`poll_direct`](Self::poll_direct) whenever
    /// [`poll_transmit`](Self::poll_transmit) is called.
    pub fn open_direct_paths(&mut self, own: &[SocketAddr]) {
        let peers = self.extras.peers.get_or_insert_with(|| Peers::new(self.connection.secret()));
        peers.own_addresses = write_addresses(own);
        if self.connection.is_welcomed() {
            self.introduce_itself();
        }
    }

    /// Takes another player's datagram, and decrypts it in place. Any other changes nothing.
    pub fn handle_direct(&mut self, now: Instant, from: SocketAddr, datagram: &mut [u8]) {
        let Self { extras, frames, connection, .. } = self;
        let (Some(peers), Some(frames)) = (&mut extras.peers, S::frames_mut(frames)) else {
            return;
        };
        peers.handle_datagram(now, (from, datagram), frames.own_stream(now, connection));
    }

    /// Writes the next datagram for another player, and returns where it goes and its length.
    pub fn poll_direct(&mut self, now: Instant, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        let Self { extras, frames, connection, config, .. } = self;
        let (peers, frames) = (extras.peers.as_mut()?, S::frames_mut(frames)?);
        frames.set_lead(peers.lead(), config.window, connection);
        let buffer = buffer.get_mut(..connection.link()?.max_datagram())?;
        let sent = peers.poll_transmit(now, frames.own_stream(now, connection), buffer)?;
        connection.note_sent(sent.1);
        Some(sent)
    }

    /// The round trip to a seat's player, if its inputs come on a direct path just now.
    pub fn direct_rtt(&self, seat: Seat) -> Option<Span> {
        self.extras.peers.as_ref()?.open().find(|it| it.0.contains(seat)).map(|(_, rtt)| rtt)
    }

    /// Has `tamper` change its early inputs before they are sealed, once its paths are open.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub fn lie_to_peers(&mut self, tamper: fn(&mut alloc::vec::Vec<u8>)) {
        self.extras.peers.iter_mut().for_each(|peers| peers.tamper = Some(tamper));
    }

    pub(in crate::client::facade) fn handle_peer(&mut self, number: u8, info: Option<PeerInfo>) {
        if let Some((peers, frames)) =
            self.extras.peers.as_mut().zip(S::frames_mut(&mut self.frames))
        {
            frames.mode.pipeline_mut().inputs.forget_early(peers.handle_notice(number, info));
        }
    }
}
