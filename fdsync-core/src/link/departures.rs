//! When the packets that are on their way were sent, so that an acknowledgement times a round trip.

use crate::time::{Instant, Span, micros, millis};

const SLOTS: usize = 32;
/// With more in flight than there are slots, about so many are remembered, evenly spread.
const SPREAD: u16 = 12;
/// Bytes in flight are kept in this unit, which makes 4 MB fit in 16 bits.
const UNIT: u32 = 64;
/// Between two departures that are further apart, a guess at the time could be far off.
const CLOSE: Span = millis(40);

/// Every count wraps.
#[derive(Clone, Copy, Default)]
struct Departure {
    number: u16,
    /// With this packet.
    in_flight: u16,
    at_micros: u32,
    bytes_so_far: u32,
}

/// What the acknowledgement of a packet tells.
pub(super) struct RoundTrip {
    pub(super) time: Span,
    /// All that had been sent up to that packet. It wraps.
    pub(super) bytes_so_far: u32,
    /// What has left the path within that time.
    pub(super) delivered: u32,
    /// The packet was not remembered, so the time may be too short.
    pub(super) is_guessed: bool,
}

#[derive(Default)]
pub(super) struct Departures {
    remembered: heapless::Deque<Departure, SLOTS>,
    /// The newest that has been acknowledged.
    acked: Departure,
    bytes: u32,
}

impl Departures {
    pub(super) fn in_flight(&self) -> u32 {
        self.bytes.wrapping_sub(self.acked.bytes_so_far)
    }

    pub(super) fn record(&mut self, now: Instant, number: u16, len: usize) {
        self.bytes = self.bytes.wrapping_add(len as u32);
        let stride = number.wrapping_sub(self.acked.number) / SPREAD;
        let is_crowded = self.remembered.len() >= SLOTS / 2;
        let is_close = |last: &Departure| number.wrapping_sub(last.number) < stride;
        if is_crowded && self.remembered.back().is_some_and(is_close) {
            return;
        }
        if self.remembered.is_full() {
            self.remembered.pop_front();
        }
        let in_flight = (self.in_flight() / UNIT).try_into().unwrap_or(u16::MAX);
        let (at_micros, bytes_so_far) = (now.as_micros() as u32, self.bytes);
        let _ = self.remembered.push_back(Departure { number, in_flight, at_micros, bytes_so_far });
    }

    /// Takes the newest packet that has arrived. One that was not remembered is taken to have left
    /// between its neighbours, if both are close.
    pub(super) fn handle_ack(&mut self, now: Instant, number: u16) -> Option<RoundTrip> {
        let is_passed = |it: &mut Departure| number.wrapping_sub(it.number).cast_signed() >= 0;
        while let Some(passed) = self.remembered.pop_front_if(is_passed) {
            self.acked = passed;
        }
        let (before, behind) = (self.acked, u32::from(number.wrapping_sub(self.acked.number)));
        if behind > 0 {
            let Some(after) = self.remembered.front() else {
                self.acked.bytes_so_far = self.bytes;
                return None;
            };
            let apart = u32::from(after.number.wrapping_sub(before.number));
            let between = |from: u32, to: u32| {
                from.wrapping_add(
                    to.wrapping_sub(from).checked_div(apart).unwrap_or(0) * behind.min(apart),
                )
            };
            self.acked = Departure {
                number,
                at_micros: between(before.at_micros, after.at_micros),
                bytes_so_far: between(before.bytes_so_far, after.bytes_so_far),
                ..before
            };
            if micros(after.at_micros.wrapping_sub(before.at_micros).into()) > CLOSE {
                return None;
            }
        }
        let Departure { in_flight, at_micros, bytes_so_far, .. } = self.acked;
        let time = micros((now.as_micros() as u32).wrapping_sub(at_micros).into());
        Some(RoundTrip {
            time,
            bytes_so_far,
            delivered: u32::from(in_flight) * UNIT,
            is_guessed: behind > 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_round_trip_is_timed_with_far_more_in_flight_than_is_remembered() {
        let (mut departures, mut timed) = (Departures::default(), 0);
        for number in 1..70_000_u64 {
            let now = Instant::ZERO + micros(500 * number);
            if let Some(trip) = number.checked_sub(200).filter(|&it| it > 0).and_then(|acked| {
                departures.handle_ack(now, acked as u16).filter(|_| acked > 1_000)
            }) {
                assert_eq!((trip.time, trip.delivered), (millis(100), 200 * 640));
                timed += 1;
            }
            departures.record(now, number as u16, 640);
        }
        assert_eq!(timed, 70_000 - 1_201);
    }

    #[test]
    fn no_acknowledgement_overflows_after_a_wrap_without_any() {
        for number in (0..=u16::MAX).step_by(5_000).chain([u16::MAX]) {
            let mut departures = Departures::default();
            for sent in 1..70_000 {
                departures.record(Instant::ZERO + millis(17 * sent), sent as u16, 1_200);
            }
            departures.handle_ack(Instant::ZERO + millis(1_200_000), number);
            assert!(departures.remembered.len() <= SLOTS);
        }
    }
}
