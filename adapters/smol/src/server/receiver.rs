//! Reads a server's transports, and leaves what arrives with its core.

use fdsync_server::ServerCore;

use super::network::{ServerPeer, Transports, Via};
use super::shared::Shared;
use crate::system::{now, unix_secs};
use crate::transport::{BATCH, Batch};

#[derive(Default)]
pub(super) struct DatagramReader {
    arrivals: Batch,
    /// They wait here until the lock is released, each with where its bytes end.
    replies: Vec<(ServerPeer, usize)>,
    reply_bytes: Vec<u8>,
    outgoing: Batch,
}

impl DatagramReader {
    /// Takes some of what has arrived over one transport, and wakes nobody for it. Returns whether
    /// more may be waiting.
    pub(super) fn receive(&mut self, via: Via, network: &Transports, shared: &Shared) -> bool {
        let (mut count, mut has_more) = (0, true);
        while has_more && count < BATCH {
            let describe = network.receive(via, &mut self.arrivals);
            has_more = self.arrivals.is_full();
            let (now, unix_secs, mut state) = (now(), unix_secs(), shared.lock());
            for (ends, datagram) in self.arrivals.drain() {
                let from = ServerPeer::Remote(via, ends);
                let reply = state.core.handle_datagram(now, unix_secs, from, datagram, &describe);
                if let Some(reply) = reply {
                    self.reply_bytes.extend(reply.as_bytes());
                    self.replies.push((from, self.reply_bytes.len()));
                }
                count += 1;
            }
            self.take_replies(&mut state.core);
            drop(state);
            self.send_replies(network);
        }
        has_more
    }

    pub(super) fn take_replies(&mut self, core: &mut ServerCore<ServerPeer>) {
        while let Some(to) = core.poll_transmit(&mut self.reply_bytes) {
            self.replies.push((to, self.reply_bytes.len()));
        }
    }

    pub(super) fn send_replies(&mut self, network: &Transports) {
        self.replies.drain(..).fold(0, |start, (to, end)| {
            network.send(&mut self.outgoing, to, &self.reply_bytes[start..end]);
            end
        });
        self.reply_bytes.clear();
        self.outgoing.flush(&network.socket);
    }
}
