//! The effects that a client has been sent, until it is time to tell its game.

use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::effect::{EffectBytes, WorldEffect};
use crate::wire::entity::{MAX_PENDING, SentEffect};

const MAX_WAITING: usize = 2 * MAX_PENDING as usize;

struct ArrivedEffect {
    frame: FrameId,
    key: u64,
    bytes: EffectBytes,
}

pub(crate) struct EffectInbox<M: Memory> {
    /// The first `len` are in use, in the order in which they came.
    waiting: M::Table<Option<ArrivedEffect>>,
    len: usize,
    /// The number after the highest so far, and which of those before it are missing: bit 0 is the last.
    end: u32,
    missing: u128,
    /// One will never be told, and the game does not know.
    has_missed: bool,
}

impl<M: Memory> EffectInbox<M> {
    pub(super) fn new(memory: &mut M) -> Result<Self, OutOfMemory> {
        let waiting = memory.table(MAX_WAITING, || None)?;
        Ok(Self { waiting, len: 0, end: 0, missing: 0, has_missed: false })
    }

    /// A new stream numbers its effects afresh.
    pub(super) fn restart(&mut self) {
        (self.end, self.missing) = (0, 0);
    }

    pub(super) fn handle(&mut self, update: FrameId, SentEffect { number, kept }: SentEffect) {
        let ahead = number.wrapping_add(1).wrapping_sub(self.end).cast_signed();
        if ahead > 0 {
            let ahead = ahead.cast_unsigned();
            self.has_missed |= ahead > MAX_PENDING || self.missing.leading_zeros() < ahead;
            self.missing = self.missing.unbounded_shl(ahead) | !u128::MAX.unbounded_shl(ahead);
            self.end = number.wrapping_add(1);
        }
        let bit = 1u128.unbounded_shl(self.end.wrapping_sub(number).wrapping_sub(1));
        if self.missing & bit == 0 {
            return;
        }
        self.missing &= !bit;
        let kept = kept.and_then(|(age, key, bytes)| Some((age, key, bytes.try_into().ok()?)));
        match self.waiting.get_mut(self.len).zip(kept) {
            Some((free, (age, key, bytes))) => {
                (*free, self.len) =
                    (Some(ArrivedEffect { frame: update - age, key, bytes }), self.len + 1);
            }
            None => self.has_missed = true,
        }
    }

    pub(crate) fn take_missed(&mut self) -> bool {
        core::mem::take(&mut self.has_missed)
    }

    /// Forgets each one for which `tell` returns true.
    pub(crate) fn drain(&mut self, mut tell: impl FnMut(FrameId, u64, WorldEffect) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            let Some(slot) = self.waiting.get_mut(index) else { break };
            slot.take_if(|it| tell(it.frame, it.key, WorldEffect::received(it.bytes.clone())));
            if slot.is_some() {
                self.waiting.swap(kept, index);
                kept += 1;
            }
        }
        self.len = kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Heap;

    fn told(numbers: &[u32]) -> (Vec<u64>, bool) {
        let (mut inbox, mut keys) = (EffectInbox::new(&mut Heap).unwrap(), Vec::new());
        for &number in numbers {
            inbox.handle(FrameId(9), SentEffect { number, kept: Some((1, number.into(), &[])) });
        }
        inbox.drain(|_, key, _| {
            keys.push(key);
            true
        });
        (keys, inbox.take_missed())
    }

    #[test]
    fn each_is_told_once_in_whatever_order_they_come() {
        assert_eq!(told(&[1, 1, 0, 3, 0, 2, 3, 130, 4]), (vec![1, 0, 3, 2, 130, 4], false));
    }

    #[test]
    fn one_that_the_room_has_given_up_on_is_missed() {
        assert_eq!(told(&[1, 127]), (vec![1, 127], false));
        assert_eq!(told(&[1, 128, 0]), (vec![1, 128], true));
    }
}
