//! The traffic that comes after inputs: a reliable [pipe](super::pipe), and then a section that is
//! sent once. Both ride in packets that are going anyway, and get their own only if there is much.

use super::pipe::{RecvStream, SendStream};
use super::{Link, Packet, Priority};
use crate::settings::MAX_DATAGRAM;
use crate::time::{Instant, Span, earliest, millis};
use crate::violation::Full;
use crate::wire::Writer;
use crate::wire::section::Section;

/// While no clock ticks, what is written within this long shares a packet.
const IDLE_LINGER: Span = millis(15);
/// A header and an acknowledgement.
const BARE_PACKET: usize = 12;

#[derive(Default)]
pub(crate) struct Lanes {
    pub(crate) outflow: SendStream,
    pub(crate) inflow: RecvStream,
    /// When a packet last had room offered to them.
    offered_at: Instant,
    /// A realtime section has arrived, which any packet acknowledges.
    pub(crate) owes_packet: bool,
    /// The outbox has an answer that the other side is waiting for, and so holds back its ack for.
    pub(crate) has_answer: bool,
    /// The last realtime section had no room for all that was waiting, or even for any of it.
    is_cut_short: bool,
    is_stuck: bool,
    /// What the packet being filled may take for its realtime section, if it is to have one.
    realtime_portion: Option<usize>,
}

/// The length of a room's tick, and whether ticks are sending packets just now.
#[derive(Clone, Copy)]
pub(crate) struct Beat {
    pub(crate) tick: Span,
    pub(crate) is_ticking: bool,
}

impl Beat {
    /// How long an answer may take: the other side holds it back for its own next packet.
    pub(crate) fn timeout(self, link: &Link) -> Span {
        link.rtt.timeout() + (self.tick * 3 / 2).max(IDLE_LINGER)
    }
}

impl Lanes {
    /// When they need a packet of their own.
    pub(crate) fn due(&self, link: &Link, beat: Beat, has_realtime: bool) -> Option<Instant> {
        let unhurried = if link.skipped_tick > self.offered_at {
            link.skipped_tick
        } else {
            self.offered_at + if beat.is_ticking { beat.tick * 3 / 2 } else { IDLE_LINGER }
        };
        let datagram = link.max_datagram();
        let is_one_a_tick_enough = link.budget.background.portion() < datagram;
        let hurried = if is_one_a_tick_enough { unhurried } else { Instant::ZERO };
        let (reliable, realtime) =
            (link.spare_at(Priority::Reliable), link.spare_at(Priority::Realtime));
        // As in Nagle's algorithm, what waits for an answer anyway does not also wait for company.
        let is_prompt = !beat.is_ticking && (self.has_answer || self.outflow.is_starting());
        let due = earliest([
            self.outflow
                .due(datagram, hurried, if is_prompt { hurried } else { unhurried })
                .map(|due| due.max(reliable)),
            self.inflow.ack_due(unhurried),
            self.owes_packet.then_some(unhurried),
            has_realtime.then(|| {
                realtime.max(match (self.is_stuck, self.is_cut_short) {
                    (true, _) => Instant::ZERO,
                    (false, true) => hurried,
                    (false, false) => unhurried,
                })
            }),
        ]);
        due.map(|due| due.max(link.open_at()))
    }

    /// Writes the pipe's part of a packet. `mark` goes with its acknowledgement.
    pub(crate) fn write_reliable(
        &mut self,
        now: Instant,
        packet: &mut Packet,
        (outbox, inbox): (&[u8], &[u8]),
        mark: u32,
        (beat, has_realtime): (Beat, bool),
    ) {
        (self.offered_at, self.owes_packet) = (now, false);
        self.inflow.write_ack(packet, inbox.len(), mark);
        let Packet { link, out, .. } = packet;
        link.budget.background.set_tick(beat.is_ticking.then_some(beat.tick));
        self.realtime_portion = None;
        if now < link.spare_at(Priority::Reliable) {
            return;
        }
        // Were the pipe always served first, a backlog in it would freeze every cursor.
        let has_realtime = has_realtime && now >= link.budget.realtime_share_at();
        let portion = link.budget.background.portion().min(out.space());
        let kept = match (has_realtime, self.is_stuck) {
            (false, _) => 0,
            (true, false) => portion / 3,
            (true, true) => portion,
        };
        let (start, patience) = (out.len(), (beat.timeout(link), link.loss.tries()));
        out.within(portion - kept, |out| self.outflow.write(now, out, outbox, patience));
        link.budget.background.spend(now, out.len() - start);
        self.has_answer = false;
        self.realtime_portion = has_realtime.then_some(portion - (out.len() - start));
    }

    /// Writes a realtime section after the pipe's part, if the path has room for one. `fill`
    /// returns whether it had room for everything.
    pub(crate) fn write_realtime(
        &mut self,
        now: Instant,
        packet: &mut Packet,
        opening: Section<()>,
        fill: impl FnOnce(&mut Writer) -> bool,
    ) {
        let Packet { link, out, .. } = packet;
        let Some(portion) = self.realtime_portion.take() else { return };
        // A value can be larger than any portion.
        let (start, portion) = (out.len(), if self.is_stuck { usize::MAX } else { portion });
        self.is_cut_short = true;
        let written = out.value(&opening).and_then(|()| {
            out.with_length(|out| {
                let opened = out.len();
                self.is_cut_short = !out.within(portion, fill);
                if out.len() > opened { Ok(()) } else { Err(Full) }
            })
        });
        let was_stuck = self.is_stuck;
        self.is_stuck = written.is_err() && self.is_cut_short;
        if written.is_err() {
            out.truncate(start);
            // A crowded packet says nothing of the value, and a larger one might not pass.
            if was_stuck
                && self.is_stuck
                && start <= BARE_PACKET
                && !packet.ask_for_more_space(MAX_DATAGRAM)
            {
                packet.link.size.give_up();
            }
            return;
        }
        link.budget.spend_realtime(now, out.len() - start);
        link.budget.background.spend(now, out.len() - start);
    }
}
