//! The table of connections, and the ids that it hands out.

use crate::memory::{Memory, OutOfMemory};
use crate::violation::{Broken, invariant};

/// One member, for as long as it is in the table. Another in the same slot has another id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemberId {
    slot: u16,
    generation: u8,
}

impl MemberId {
    /// The low bits of its connection id.
    pub(crate) fn slot(self) -> u16 {
        self.slot
    }

    /// Its row in a table that has one for each member.
    pub(crate) fn index(self) -> usize {
        self.slot.into()
    }
}

/// A set of the table's slots, whoever is in them. A room of frame sync has fewer than 128.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MemberSet(u128);

impl MemberSet {
    pub(crate) fn insert(&mut self, slot: u16) {
        self.0 |= 1u128.unbounded_shl(slot.into());
    }

    pub(crate) fn contains(self, slot: u16) -> bool {
        self.0.unbounded_shr(slot.into()) & 1 != 0
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn among(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }
}

struct MemberSlot<T> {
    generation: u8,
    member: Option<T>,
}

impl<T> Default for MemberSlot<T> {
    fn default() -> Self {
        Self { generation: 0, member: None }
    }
}

pub(crate) struct MemberTable<T: 'static, M: Memory> {
    slots: M::Table<MemberSlot<T>>,
    /// No slot from here on is in use, so a room of two does not look through a hundred.
    used: u16,
    /// On a heap there are fewer slots until they are needed.
    capacity: usize,
}

impl<T, M: Memory> MemberTable<T, M> {
    /// It makes at least `expected` slots at once.
    pub(crate) fn new(
        memory: &mut M,
        expected: usize,
        capacity: usize,
    ) -> Result<Self, OutOfMemory> {
        let len = if M::growing().is_some() { expected.min(capacity) } else { capacity };
        Ok(Self { slots: memory.table(len, MemberSlot::default)?, used: 0, capacity })
    }

    /// The slots that may be in use. A loop over them borrows nothing.
    pub(crate) fn slots(&self) -> core::ops::Range<u16> {
        0..self.used
    }

    /// Whoever has the slot now, as a datagram names it.
    pub(crate) fn in_slot(&self, slot: u16) -> Option<(MemberId, &T)> {
        let MemberSlot { generation, member } = self.slots.get(usize::from(slot))?;
        Some((MemberId { slot, generation: *generation }, member.as_ref()?))
    }

    pub(crate) fn in_slot_mut(&mut self, slot: u16) -> Option<(MemberId, &mut T)> {
        let MemberSlot { generation, member } = self.slots.get_mut(usize::from(slot))?;
        Some((MemberId { slot, generation: *generation }, member.as_mut()?))
    }

    /// To ask for a member who has gone is a bug.
    pub(crate) fn get(&self, id: MemberId) -> Result<&T, Broken> {
        let found = self.in_slot(id.slot).filter(|&(found, _)| found == id);
        invariant!(found.map(|(_, member)| member), "a member's id is not stale")
    }

    pub(crate) fn get_mut(&mut self, id: MemberId) -> Result<&mut T, Broken> {
        let found = self.in_slot_mut(id.slot).filter(|&(found, _)| found == id);
        invariant!(found.map(|(_, member)| member), "a member's id is not stale")
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (MemberId, &T)> + Clone {
        self.slots().zip(self.slots.iter()).filter_map(
            |(slot, MemberSlot { generation, member })| {
                Some((MemberId { slot, generation: *generation }, member.as_ref()?))
            },
        )
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (MemberId, &mut T)> {
        let slots = self.slots().zip(self.slots.iter_mut());
        slots.filter_map(|(slot, MemberSlot { generation, member })| {
            Some((MemberId { slot, generation: *generation }, member.as_mut()?))
        })
    }

    pub(crate) fn free_slot(&mut self) -> Option<u16> {
        let free = self.slots.iter().position(|slot| slot.member.is_none());
        free.or_else(|| self.grow()).map(|slot| slot as u16)
    }

    /// Returns the first new slot.
    fn grow(&mut self) -> Option<usize> {
        let len = self.slots.len();
        let mut memory = M::growing().filter(|_| len < self.capacity)?;
        let mut slots = memory.table((2 * len).min(self.capacity), MemberSlot::default).ok()?;
        slots.get_mut(..len)?.swap_with_slice(&mut self.slots);
        self.slots = slots;
        Some(len)
    }

    /// Whoever had the slot is forgotten.
    pub(crate) fn insert(&mut self, slot: u16, member: T) -> Result<MemberId, Broken> {
        let place = invariant!(self.slots.get_mut(usize::from(slot)), "a slot is in the table")?;
        (place.generation, place.member) = (place.generation.wrapping_add(1), Some(member));
        self.used = self.used.max(slot + 1);
        Ok(MemberId { slot, generation: place.generation })
    }

    pub(crate) fn remove(&mut self, id: MemberId) -> Result<(), Broken> {
        let place = self.slots.get_mut(id.index()).filter(|it| it.generation == id.generation);
        invariant!(place, "a member's id is not stale")?.member = None;
        let last = self.slots.iter().rposition(|slot| slot.member.is_some());
        self.used = last.map_or(0, |last| last as u16 + 1);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Heap;

    #[test]
    fn a_table_grows_to_its_capacity_and_keeps_its_members() {
        let mut table = MemberTable::new(&mut Heap, 1, 5).unwrap();
        let ids = Vec::from_iter(core::iter::from_fn(|| {
            table.free_slot().map(|slot| table.insert(slot, slot).unwrap())
        }));
        assert_eq!(Vec::from_iter(ids.iter().map(|&id| *table.get(id).unwrap())), [0, 1, 2, 3, 4]);
    }

    #[test]
    #[should_panic(expected = "a member's id is not stale")]
    fn the_id_of_a_member_whose_slot_another_has_taken_stops_a_test() {
        let mut table = MemberTable::new(&mut Heap, 2, 2).unwrap();
        let ann = table.insert(0, "ann").unwrap();
        table.insert(0, "bob").unwrap();
        table.get(ann).unwrap();
    }
}
