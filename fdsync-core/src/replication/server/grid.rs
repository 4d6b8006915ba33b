//! Finds the entities near a point without looking at the others. Its cells are hashed, so a world
//! has no bounds to state.

use crate::math::{Fixed, Wide, WideVec3};
use crate::memory::{Memory, OutOfMemory};
use crate::violation::invariant;

const NONE: u32 = u32::MAX;

pub(super) struct Grid<M: Memory> {
    /// The first entity in each bucket. The last one is for those that are seen from everywhere.
    buckets: M::Table<u32>,
    next: M::Table<u32>,
    /// How many buckets there are for cells.
    len: usize,
    cell: Fixed,
}

impl<M: Memory> Grid<M> {
    pub(super) fn new(memory: &mut M, entities: usize) -> Result<Self, OutOfMemory> {
        let (buckets, next) =
            (memory.table(entities + 1, || NONE)?, memory.table(entities, || NONE)?);
        Ok(Self { buckets, next, len: 0, cell: Fixed::ONE })
    }

    /// Empties it, for ids below `end`.
    pub(super) fn clear(&mut self, end: u32, cell: Fixed) {
        (self.len, self.cell) = (end as usize, cell.max(Fixed::EPSILON));
        self.buckets.iter_mut().take(self.len + 1).for_each(|first| *first = NONE);
    }

    /// An entity with no position is seen from everywhere.
    pub(super) fn insert(&mut self, id: u32, position: Option<WideVec3>) {
        let bucket =
            position.map_or(self.len, |at| self.bucket(self.index(at.x), self.index(at.y)));
        let links = self.next.get_mut(id as usize).zip(self.buckets.get_mut(bucket));
        if let Ok((next, first)) = invariant!(links, "the grid was cleared for this id") {
            *next = core::mem::replace(first, id);
        }
    }

    /// Hands `visit` every entity that may be seen within `radius` of `centre`, some of them twice.
    pub(super) fn visit(&self, centre: WideVec3, radius: Fixed, mut visit: impl FnMut(u32)) {
        let mut visit_bucket = |bucket: usize| {
            let next = |&id: &u32| self.next.get(id as usize).copied();
            let chain = core::iter::successors(self.buckets.get(bucket).copied(), next);
            chain.take_while(|&id| id != NONE).for_each(&mut visit);
        };
        visit_bucket(self.len);
        let span =
            |axis: Wide| self.index(axis - radius.to_wide())..=self.index(axis + radius.to_wide());
        let across = span(centre.x).end().abs_diff(*span(centre.x).start()) + 1;
        let down = span(centre.y).end().abs_diff(*span(centre.y).start()) + 1;
        if across.saturating_mul(down) >= self.len as u64 {
            (0..self.len).for_each(visit_bucket);
        } else {
            span(centre.y)
                .for_each(|y| span(centre.x).for_each(|x| visit_bucket(self.bucket(x, y))));
        }
    }

    fn index(&self, axis: Wide) -> i64 {
        axis.to_bits().div_euclid(self.cell.to_wide().to_bits())
    }

    fn bucket(&self, x: i64, y: i64) -> usize {
        let key = u64::from(x as u32) << 32 | u64::from(y as u32);
        let mixed = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        mixed.checked_rem(self.len).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::Heap;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]

        #[test]
        fn every_entity_within_the_radius_is_visited(
            places in vec(proptest::option::weighted(0.9, (-99..99, -99..99)), 1..200),
            (x, y, radius, cell) in (-99..99, -99..99, 0..60, 1..40),
        ) {
            let point = |(x, y): (i32, i32)| WideVec3::new(Wide::from_int(x + 900_000_000), Wide::from_int(y), Wide::ZERO);
            let mut grid = Grid::new(&mut Heap, 200).unwrap();
            grid.clear(places.len() as u32, Fixed::from_int(cell));
            (0..).zip(&places).for_each(|(id, place)| grid.insert(id, place.map(point)));
            let mut visited = Vec::new();
            grid.visit(point((x, y)), Fixed::from_int(radius), |id| visited.push(id));
            for (id, place) in (0..).zip(places) {
                let is_near = |(at_x, at_y): (i32, i32)| (at_x - x).abs().max((at_y - y).abs()) <= radius;
                prop_assert!(visited.contains(&id) || !place.is_none_or(is_near));
            }
        }
    }
}
