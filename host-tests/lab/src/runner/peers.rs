//! Direct paths between clients, and what a test can do to them.

use fdsync_core::{MAX_DATAGRAM, Memory, Span, Syncable};

use super::Match;
use crate::{Address, Conditions};

/// The link between two clients, from [`Match::peer_link`]. Only a room with [direct
/// paths](fdsync_core::RoomSettings::with_direct_paths) uses it.
pub struct PeerLink<'a, S: Syncable, M: Memory + 'static> {
    game: &'a mut Match<S, M>,
    both_ways: [(usize, usize); 2],
}

impl<S: Syncable, M: Memory + 'static> PeerLink<'_, S, M> {
    /// Changes the conditions for the datagrams that are sent from now on, or makes the link.
    pub fn set(&mut self, conditions: Conditions) {
        for way in self.both_ways {
            self.game.network.peer_links.lane(way, conditions).impairment.set(conditions);
        }
    }

    /// Loses everything that is sent during the next `span`, in place of any earlier cut.
    pub fn cut_for(&mut self, span: Span) {
        let Match { network, now, .. } = self.game;
        for way in self.both_ways {
            network.peer_links.find(way).into_iter().for_each(|lane| lane.cut_until = *now + span);
        }
    }
}

impl<S: Syncable, M: Memory + 'static> Match<S, M> {
    /// The link between two clients. There is none unless it is [set](PeerLink::set), here or [for
    /// all](crate::MatchBuilder::with_peer_links).
    #[track_caller]
    pub fn peer_link(&mut self, one: usize, other: usize) -> PeerLink<'_, S, M> {
        self.machine(one.max(other));
        PeerLink { game: self, both_ways: [(one, other), (other, one)] }
    }

    pub(super) fn deliver_from_peer(&mut self, from: Address, to: Address, bytes: &mut [u8]) {
        let (now, machine) = (self.now, self.machine_mut(to.client()));
        if now >= machine.suspended_until {
            machine.client.handle_direct(machine.clock.read(now), from.to_socket(), bytes);
            self.flush_client(to.client());
        }
    }

    pub(super) fn send_to_peers(&mut self, index: usize) {
        let Some(machine) =
            self.machines[index].as_mut().filter(|it| it.client.takes_direct_paths())
        else {
            return;
        };
        if !std::mem::replace(&mut machine.has_direct_paths, true) {
            machine.client.open_direct_paths(&[]);
        }
        let (reading, mut buffer) = (machine.clock.read(self.now), [0; MAX_DATAGRAM]);
        while let Some((to, len)) = machine.client.poll_direct(reading, &mut buffer) {
            self.network.send_to_peer(self.now, index, to, &buffer[..len]);
        }
    }
}
