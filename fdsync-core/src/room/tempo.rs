//! When a room sends settled inputs: on every tick or every other, and a change before its tick.

use super::member::{Member, Members};
use crate::ids::Seats;
use crate::memory::Memory;
use crate::time::{Instant, Span, secs};
use crate::wire::section::Headroom;

/// A change goes early while that has cost a packet in no more of the last 16 ticks.
const COSTLY_TICKS: u32 = 6;
/// By then no player skips ticks any more, nor is any such packet on its way.
const SKIPPING_ENDS: Span = secs(1);

#[derive(Default)]
pub(super) struct Tempo {
    /// Every player has plenty of headroom.
    pub(super) is_relaxed: bool,
    skipping_ends: Instant,
    /// How many packets have brought a change since the last tick.
    changes: u8,
    /// A bit for each of the last ticks on which early packets cost one more. They always do for a
    /// member who gets one on every tick, but otherwise the first takes the place of the tick's.
    had_any: u16,
    had_several: u16,
}

impl Tempo {
    /// Whether a player's unchanged inputs may be on their way later than they could be.
    pub(super) fn may_skip(&self, now: Instant) -> bool {
        now < self.skipping_ends
    }

    /// Counts a packet that has brought a change. Returns whether it pays to settle that now.
    pub(super) fn handle_change(&mut self) -> bool {
        self.changes = self.changes.saturating_add(1);
        self.pays_early(self.is_relaxed)
    }

    fn pays_early(&self, skips: bool) -> bool {
        (if skips { self.had_several } else { self.had_any }).count_ones() <= COSTLY_TICKS
    }

    pub(super) fn skips_for<A>(&self, member: &Member<A>) -> bool {
        self.is_relaxed && headroom_of(member) == Some(Headroom::Plenty)
    }

    /// Takes the seats with a change that has just been settled, which may be between two ticks.
    pub(super) fn pass_on<A, M: Memory>(
        &self,
        changed: Seats,
        members: &mut Members<A, M>,
        is_early: bool,
    ) {
        for (_, member) in
            members.iter_mut().filter(|(_, it)| !changed.without(it.seats()).is_empty())
        {
            let predicts = headroom_of(member).is_some_and(|it| it != Headroom::None);
            let goes_early = is_early && predicts && self.pays_early(self.skips_for(member));
            member.sync.stream_mut().into_iter().for_each(|it| it.cadence.note_change(goes_early));
            member.needs_send |= goes_early;
        }
    }

    pub(super) fn tick<A, M: Memory>(&mut self, now: Instant, members: &mut Members<A, M>) {
        let (players, is_relaxed) =
            members.players().filter_map(headroom_of).fold((0, true), |(count, all), headroom| {
                (count + 1, all && headroom == Headroom::Plenty)
            });
        self.is_relaxed = is_relaxed && players > 0;
        if self.is_relaxed {
            self.skipping_ends = now + SKIPPING_ENDS;
        }
        // Of two players, each gets only the other's.
        let (changes, free) = (core::mem::take(&mut self.changes), if players > 2 { 1 } else { 2 });
        self.had_any = self.had_any << 1 | u16::from(changes > 0);
        self.had_several = self.had_several << 1 | u16::from(changes > free);

        for (_, member) in members.iter_mut() {
            let skips = self.skips_for(member);
            let Some(stream) = member.sync.stream_mut() else { continue };
            if !skips || stream.cadence.tick(1, &member.link) {
                member.needs_send = true;
            } else {
                member.link.skipped_tick = now;
            }
        }
    }
}

fn headroom_of<A>(member: &Member<A>) -> Option<Headroom> {
    member.sync.stream().map(|stream| stream.headroom)
}
