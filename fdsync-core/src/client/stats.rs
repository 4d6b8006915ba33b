//! What a client has measured and counted.

use crate::ids::{FrameId, Seats};
use crate::link::Priority;
use crate::time::Span;

/// A client's figures. The counts run over its whole life, across matches and reconnects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientStats {
    /// The smoothed round trip to the room.
    pub rtt: Span,
    /// The median of the last 64 round trips.
    pub rtt_p50: Span,
    /// Their 95th percentile.
    pub rtt_p95: Span,
    /// Their 99th percentile.
    pub rtt_p99: Span,
    /// By how much one round trip differs from the next, on average.
    pub jitter: Span,
    /// How many of the last few hundred datagrams sent were lost, in thousandths.
    pub loss_per_mille: u16,
    /// The bytes a second that the path to the room seems to carry.
    pub send_rate: u32,
    /// Frames between sampling an input and simulating it.
    pub input_delay: u32,
    /// Settled frames that wait to be simulated.
    pub buffer_depth: u32,
    /// Frames that are simulated but not confirmed.
    pub predicted_frames: u32,
    /// Frames confirmed, not counting frame 0.
    pub confirmed_frames: u64,
    /// Logic ticks that have passed.
    pub ticks: u64,
    /// Those on which the client could not advance.
    pub stalled_ticks: u64,
    /// Times that a prediction was wrong.
    pub rollbacks: u64,
    /// Frames simulated again because of that.
    pub resimulated_frames: u64,
    /// Bytes sent, without the headers of IP and UDP.
    pub bytes_sent: u64,
    /// Bytes received, likewise.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Datagrams received.
    pub datagrams_received: u64,
    /// Times that the client connected again.
    pub reconnects: u32,
    /// Times that it found its room in the hands of another process.
    pub takeovers: u32,
    /// Desyncs that it was told of, its own and others'.
    pub desyncs: u32,
    /// The first differing frame of the first of them.
    pub first_desync_frame: Option<FrameId>,
    /// Times that its state was replaced by a snapshot.
    pub restores: u32,
    /// Parts of the room's packets that made no sense, and were dropped. No loss, duplication or
    /// reordering causes one: the room has a bug, or is hostile.
    pub violations: u32,
    /// The seats whose inputs come on a direct path just now. The rest come only through the room.
    pub direct_seats: Seats,
    /// How many clients those are.
    pub direct_peers: u8,
    /// The most that there have been at once.
    pub most_direct_peers: u8,
    pub(super) input_bytes_sent: u64,
    /// For reliable fields, and for realtime ones.
    pub(super) field_bytes_sent: (u64, u64),
}

impl ClientStats {
    /// The part of [`bytes_sent`](Self::bytes_sent) of one class. Headers count as control.
    pub fn bytes_sent_as(&self, priority: Priority) -> u64 {
        let (reliable, realtime) = self.field_bytes_sent;
        match priority {
            Priority::Control => self.bytes_sent - self.input_bytes_sent - reliable - realtime,
            Priority::Inputs => self.input_bytes_sent,
            Priority::Reliable => reliable,
            Priority::Realtime => realtime,
        }
    }
}
