//! Which pieces of a bulk transfer have arrived.

/// How far past the first missing piece the set reaches: a second of a link of 5 Mbit/s.
pub(crate) const WINDOW: u32 = 512;

#[derive(Clone, Copy)]
pub(crate) struct PieceSet {
    first_missing: u32,
    /// A ring with a bit for each piece of the window, so that nothing is shifted as that moves.
    later: [u8; (WINDOW / u8::BITS) as usize],
}

impl PieceSet {
    pub(crate) fn all_before(first_missing: u32) -> Self {
        Self { first_missing, later: [0; _] }
    }

    pub(crate) fn first_missing(&self) -> u32 {
        self.first_missing
    }

    pub(crate) fn contains(&self, index: u32) -> bool {
        let (byte, bit) = place_of(index);
        index.checked_sub(self.first_missing).is_none_or(|ahead| {
            ahead < WINDOW && self.later.get(byte).is_some_and(|byte| byte & bit != 0)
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

    /// The ring, without the zeros at its end.
    pub(crate) fn ring(&self) -> &[u8] {
        let len = self.later.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.later.get(..len).unwrap_or_default()
    }

    /// Takes in another state of the same set, which may be an earlier one.
    pub(crate) fn merge(&mut self, first_missing: u32, ring: &[u8]) {
        if first_missing > self.first_missing {
            *self = Self::all_before(first_missing);
        }
        if first_missing == self.first_missing {
            self.later.iter_mut().zip(ring).for_each(|(byte, other)| *byte |= other);
        }
    }

    fn flip(&mut self, index: u32) {
        let (byte, bit) = place_of(index);
        self.later.get_mut(byte).into_iter().for_each(|byte| *byte ^= bit);
    }
}

fn place_of(index: u32) -> (usize, u8) {
    ((index % WINDOW / u8::BITS) as usize, 1 << (index % u8::BITS))
}
