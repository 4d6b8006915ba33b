//! How many bytes may be sent, and by whom: token buckets, priorities and congestion back-off.

use super::background::Background;
use super::departures::RoundTrip;
use super::loss::Loss;
use super::rtt::Rtt;
use crate::settings::MAX_DATAGRAM;
use crate::time::{Instant, Span, micros, millis, secs};
use crate::token_bucket::TokenBucket;
use crate::trace::trace;

/// The classes of traffic, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Priority {
    /// Lobby, hashes, acknowledgements and snapshots. A snapshot takes only what inputs leave.
    Control,
    /// Frame inputs and commands.
    Inputs,
    /// Fields of which every write must arrive.
    Reliable,
    /// Fields of which only the newest value matters.
    Realtime,
}

/// Bytes a second.
#[derive(Clone, Copy)]
pub(crate) struct Rates {
    /// What the path is taken to carry until it shows otherwise.
    pub(crate) first: u32,
    pub(crate) cap: u32,
}

const LEAST_RATE: u32 = 2_000;
/// A route that has become longer passes for a queue for at most twice this.
const BASE_RTT_LIFE: Span = secs(5);
/// A path overflows once so many more packets have been lost than have arrived. By chance that
/// takes minutes even at 40% loss.
const OVERFLOW: u64 = 24;

/// About one round trip of measurements.
#[derive(Default)]
struct Round {
    started: Instant,
    samples: u32,
    bytes_before: u32,
    losses_before: (u32, u32),
    /// Bytes a second in the round before, if that was congested.
    delivered_before: u32,
    /// The rate, and not the lack of anything to send, held the sender back.
    limited: bool,
}

pub(super) struct Budget {
    /// The sender's cap, which nothing exceeds.
    cap: TokenBucket,
    /// What the path seems to carry.
    path: TokenBucket,
    /// The part of that which realtime fields may take, and what is left of it.
    realtime_percent: u8,
    realtime: TokenBucket,
    pub(super) background: Background,
    first_rate: u32,
    pub(super) has_backed_off: bool,
    /// What the path delivered when it was last congested.
    capacity: u32,
    /// The most that it has delivered since then, in a round trip's time.
    best_delivery: u32,
    /// How many more packets have been lost than have arrived, since that was last not so.
    excess_losses: u64,
    round: Round,
    latest_rtts: heapless::HistoryBuf<Span, 4>,
    base_rtt: [Option<Span>; 2],
    base_rtt_since: Instant,
}

impl Budget {
    pub(super) fn new(now: Instant, Rates { first, cap }: Rates) -> Self {
        Self {
            cap: TokenBucket::for_datagrams(cap),
            path: TokenBucket::for_datagrams(first.min(cap)),
            realtime_percent: 100,
            realtime: TokenBucket::for_datagrams(cap),
            background: Background::default(),
            first_rate: first,
            has_backed_off: false,
            capacity: 0,
            best_delivery: 0,
            excess_losses: 0,
            round: Round { started: now, ..Round::default() },
            latest_rtts: heapless::HistoryBuf::new(),
            base_rtt: [None; 2],
            base_rtt_since: now,
        }
    }

    pub(super) fn rate(&self) -> u32 {
        self.path.per_sec()
    }

    /// From when on notices and new inputs may go: a match cannot do without them.
    pub(super) fn open_at(&self) -> Instant {
        self.cap.above_at(0)
    }

    /// From when on traffic that can wait may go. Each class leaves more in the bucket than the
    /// one before, so it runs dry first.
    pub(super) fn spare_at(&self, priority: Priority) -> Instant {
        let for_fields = |quarters| {
            self.above_at(quarters).min(self.background.starved_at).max(self.background.open_at())
        };
        match priority {
            Priority::Inputs => self.above_at(0),
            Priority::Control => self.above_at(1),
            Priority::Reliable => for_fields(2),
            Priority::Realtime => for_fields(3).max(self.realtime_share_at()),
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn above_at(&self, quarters: u32) -> Instant {
        self.path.above_at(quarters).max(self.cap.above_at(quarters))
    }

    pub(super) fn realtime_share_at(&self) -> Instant {
        self.realtime.above_at(0)
    }

    pub(super) fn set_realtime_share(&mut self, percent: u8) {
        self.realtime_percent = percent;
    }

    pub(super) fn spend_realtime(&mut self, now: Instant, bytes: usize) {
        self.realtime.set_path_rate(self.rate() / 100 * u32::from(self.realtime_percent));
        self.realtime.spend_datagram(now, bytes);
    }

    /// How much of a bulk transfer may be on its way. A queue shows a round trip after it has formed,
    /// and this keeps a rate that has grown too far from making it much longer meanwhile.
    pub(super) fn window(&self, rtt: &Rtt) -> u64 {
        let base = self.base_rtt().unwrap_or(rtt.smoothed());
        let time = base + (longest_queue(rtt) + millis(20)).max(base / 2);
        u64::from(self.best_delivery.max(self.first_rate)) * time.as_micros() / 1_000_000
    }

    fn base_rtt(&self) -> Option<Span> {
        self.base_rtt.into_iter().flatten().min()
    }

    pub(super) fn spare_bytes(&self, now: Instant) -> usize {
        self.path.level(now)
    }

    pub(super) fn spend(&mut self, now: Instant, bytes: usize) {
        self.cap.spend_datagram(now, bytes);
        self.path.spend_datagram(now, bytes);
        self.round.limited |= now < self.path.above_at(2);
    }

    /// Radio links lose packets without being full, so the sign of congestion is a queue: even the
    /// quickest of the last trips was slow. Loss counts only when it is very heavy.
    pub(super) fn handle_round_trip(
        &mut self,
        now: Instant,
        trip: &RoundTrip,
        rtt: &Rtt,
        loss: &Loss,
    ) {
        if now - self.base_rtt_since > BASE_RTT_LIFE {
            (self.base_rtt, self.base_rtt_since) = ([None, self.base_rtt[0]], now);
        }
        if !trip.is_guessed {
            self.base_rtt[0] = Some(self.base_rtt[0].map_or(trip.time, |it| it.min(trip.time)));
        }
        self.latest_rtts.write(trip.time);
        // Anything less says no more than the first rate does, and a division is slow on a handheld.
        if trip.delivered as usize > 2 * MAX_DATAGRAM {
            let delivery = u64::from(trip.delivered) * 1_000 / trip.time.as_millis().max(1);
            self.best_delivery = self.best_delivery.max(delivery.try_into().unwrap_or(u32::MAX));
        }
        self.round.samples += 1;
        let elapsed = now - self.round.started;
        if self.round.samples < 4 || elapsed < rtt.smoothed().max(millis(50)) {
            return;
        }

        let base = self.base_rtt().unwrap_or(trip.time);
        let queue = self.latest_rtts.iter().copied().min().unwrap_or_default() - base;
        let judged = u64::from(loss.totals.0.wrapping_sub(self.round.losses_before.0));
        let lost = u64::from(loss.totals.1.wrapping_sub(self.round.losses_before.1));
        // A round that spans an outage has lost everything, and says nothing of the path.
        let is_brief = elapsed < secs(1) + rtt.smoothed() * 2;
        let excess = (self.excess_losses + 2 * lost).saturating_sub(judged);
        let excess = if is_brief && self.round.limited { excess } else { 0 };
        let overflowing = excess >= OVERFLOW;
        self.excess_losses = if overflowing { 0 } else { excess };
        // The first samples, of one burst, say little of the jitter.
        let queue = if rtt.is_settled() { queue } else { queue / 3 };
        let is_clear = queue < millis(10) + rtt.jitter() * 2;
        let sent = u64::from(trip.bytes_so_far.wrapping_sub(self.round.bytes_before));
        let (rate, mut delivered) = (u64::from(self.rate()), 0);
        let rate = if queue > longest_queue(rtt) || overflowing {
            trace!("the path is congested", rate = rate, queue = queue, overflowing = overflowing);
            self.has_backed_off = true;
            // A few losses are the radio's, and have taken the path's time all the same.
            let arrived = sent * (judged + 1 - lost.saturating_sub(judged / 8)) / (judged + 1);
            let capacity = arrived * 1_000_000 / elapsed.max(micros(1)).as_micros();
            let latest = capacity.min(self.cap.per_sec().into()) as u32;
            self.capacity = latest.max(self.round.delivered_before);
            (self.best_delivery, delivered) = (self.capacity, latest);
            // The queue shows for some rounds more, in which the path delivers no less.
            rate.min(capacity * 3 / 4)
        } else if !self.round.limited {
            // An idle sender forgets a back-off, or one hiccup would slow the next snapshot.
            self.has_backed_off &= self.rate() < self.first_rate;
            rate.max((rate + rate / 4).min(self.first_rate.into()))
        } else if self.has_backed_off {
            // A path that carries twice as much as it did is another.
            self.has_backed_off = self.rate() / 2 < self.capacity.max(LEAST_RATE);
            let grown = rate + rate * elapsed.min(secs(1)).as_millis() / 4_000;
            if is_clear { grown.max(u64::from(self.capacity) * 15 / 16) } else { grown }
        } else if is_clear {
            rate * 2
        } else {
            rate + rate / 4
        };
        self.path.set_path_rate(rate.max(LEAST_RATE.into()).min(self.cap.per_sec().into()) as u32);
        if delivered > 0 && self.round.delivered_before == 0 {
            // Or what the bucket holds would go into the queue too.
            self.path.spend_datagram(now, self.path.level(now).min(sent as usize));
        }
        self.background.end_round(elapsed, queue, rtt.jitter(), self.path.per_sec());
        self.round = Round {
            started: now,
            bytes_before: trip.bytes_so_far,
            losses_before: loss.totals,
            delivered_before: delivered,
            ..Round::default()
        };
    }
}

/// One that is no longer may be jitter.
fn longest_queue(rtt: &Rtt) -> Span {
    millis(25) + rtt.jitter() * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_gets_its_cap_and_one_burst() {
        let mut budget = Budget::new(Instant::ZERO, Rates { first: 64_000, cap: 10_000 });
        let mut sent = 0;
        for now in (0..10_000).map(|ms| Instant::ZERO + millis(ms)) {
            while now >= budget.open_at() {
                budget.spend(now, 100);
                sent += 100;
            }
        }
        assert_eq!(sent, 100_000 + 4 * MAX_DATAGRAM);
    }

    #[test]
    fn fields_run_dry_before_snapshots_and_snapshots_before_inputs() {
        let (mut budget, now) = (
            Budget::new(Instant::ZERO, Rates { first: 64_000, cap: 1_000_000 }),
            Instant::ZERO + secs(1),
        );
        let classes = [Priority::Realtime, Priority::Reliable, Priority::Control, Priority::Inputs];
        for (index, class) in classes.into_iter().enumerate() {
            while now >= budget.spare_at(class) {
                budget.spend(now, 100);
                budget.background.spend(now, 100);
            }
            assert!(classes[index + 1..].iter().all(|&next| now >= budget.spare_at(next)));
        }
        assert!(now >= budget.open_at(), "new inputs still go");
    }

    #[test]
    fn a_guessed_round_trip_that_is_too_short_makes_no_queue_of_the_true_ones() {
        let mut budget = Budget::new(Instant::ZERO, Rates { first: 64_000, cap: 1_000_000 });
        let (mut rtt, loss) = (Rtt::default(), Loss::default());
        for step in 0..200 {
            let is_guessed = step == 50;
            let time = millis(if is_guessed { 20 } else { 60 });
            rtt.record(time);
            let trip = RoundTrip { time, bytes_so_far: 0, delivered: 0, is_guessed };
            budget.handle_round_trip(Instant::ZERO + millis(16 * step), &trip, &rtt, &loss);
        }
        assert_eq!(budget.rate(), 64_000);
    }
}
