//! Users whom the room's owner has put out, and keeps out.

use crate::hash::xxh3;
use crate::ids::Name;
use crate::memory::{Memory, OutOfMemory};

/// The hashes of their names, oldest first. A name would take four times the memory.
pub(super) struct Kicks<M: Memory> {
    hashes: M::Table<u64>,
    len: usize,
}

impl<M: Memory> Kicks<M> {
    pub(super) fn new(memory: &mut M, capacity: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { hashes: memory.table(capacity, || 0)?, len: 0 })
    }

    pub(super) fn hashes(&self) -> &[u64] {
        self.hashes.get(..self.len).unwrap_or_default()
    }

    pub(super) fn contains(&self, user: &Name) -> bool {
        self.hashes().contains(&hash_of(user))
    }

    pub(super) fn insert(&mut self, user: &Name) {
        self.remove(user);
        self.push(hash_of(user));
    }

    /// In a full table the oldest gives way.
    pub(super) fn push(&mut self, hash: u64) {
        if self.len == self.hashes.len() {
            self.remove_at(0);
        }
        if let Some(place) = self.hashes.get_mut(self.len) {
            (*place, self.len) = (hash, self.len + 1);
        }
    }

    pub(super) fn remove(&mut self, user: &Name) {
        let hash = hash_of(user);
        if let Some(index) = self.hashes().iter().position(|&other| other == hash) {
            self.remove_at(index);
        }
    }

    fn remove_at(&mut self, index: usize) {
        if let Some(rest @ [_, ..]) = self.hashes.get_mut(index..self.len) {
            rest.copy_within(1.., 0);
            self.len -= 1;
        }
    }
}

pub(crate) fn hash_of(user: &Name) -> u64 {
    xxh3(user.as_str().as_bytes(), 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Heap;

    #[test]
    fn a_full_table_forgets_the_user_whose_last_kick_is_oldest() {
        let [ann, bob, cyd] = ["ann", "bob", "cyd"].map(|name| name.parse::<Name>().unwrap());
        let mut kicks = Kicks::new(&mut Heap, 2).unwrap();
        [&ann, &bob, &ann, &cyd].into_iter().for_each(|user| kicks.insert(user));
        assert_eq!([&ann, &bob, &cyd].map(|user| kicks.contains(user)), [true, false, true]);
    }
}
