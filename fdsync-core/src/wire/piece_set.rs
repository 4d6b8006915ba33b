//! Which pieces of a bulk transfer have arrived.

use serde::{Deserialize, Serialize};

/// How far past the first missing piece the set reaches: a second of a link of 5 Mbit/s.
pub(crate) const WINDOW: u32 = 512;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PieceSet {
    first_missing: u32,
    /// A ring with a bit for each piece of the window, so that nothing is shifted as that moves.
    later: [u32; (WINDOW / u32::BITS) as usize],
}

impl PieceSet {
    pub(crate) fn all_before(first_missing: u32) -> Self {
        Self { first_missing, ..Self::default() }
    }

    pub(crate) fn first_missing(&self) -> u32 {
        self.first_missing
    }

    pub(crate) fn contains(&self, index: u32) -> bool {
        let (word, bit) = place_of(index);
        index.checked_sub(self.first_missing).is_none_or(|ahead| {
            ahead < WINDOW && self.later.get(word).is_some_and(|word| word & bit != 0)
        })
    }

    /// Returns whether the piece is new, and within the window.
    pub(crate) fn insert(&mut self, index: u32) -> bool {
        if self.contains(index) || index - self.first_missing >= WINDOW {
            return false;
        }
        self.flip(index);
        while self.contains(self.first_missing) {
            self.flip(self.first_missing);
            self.first_missing += 1;
        }
        true
    }

    /// Takes in another state of the same set, which may be an earlier one.
    pub(crate) fn merge(&mut self, other: &Self) {
        if other.first_missing > self.first_missing {
            *self = *other;
        } else if other.first_missing == self.first_missing {
            self.later.iter_mut().zip(other.later).for_each(|(word, other)| *word |= other);
        }
    }

    fn flip(&mut self, index: u32) {
        let (word, bit) = place_of(index);
        self.later.get_mut(word).into_iter().for_each(|word| *word ^= bit);
    }
}

fn place_of(index: u32) -> (usize, u32) {
    ((index % WINDOW / u32::BITS) as usize, 1 << (index % u32::BITS))
}
