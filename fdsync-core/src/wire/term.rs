//! Who held a room when: the terms of a room, and which of them settled which frames.

use serde::{Deserialize, Serialize};

use crate::ids::FrameId;

/// How many terms a history has. A client whose frames are older starts again from a snapshot.
const REMEMBERED: usize = 4;

/// One process's time as the holder of a room. Numbers compare only within an incarnation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RoomTerm {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) incarnation: u32,
    /// A new room's is 1.
    pub(crate) number: u32,
}

/// The latest terms of a match, newest first, each with its first frame. Term 0 is none.
///
/// A term has one holder, who settles each frame once. So two logs whose frames of one number have
/// the same term are the same up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TermHistory([(u32, FrameId); REMEMBERED]);

impl TermHistory {
    /// The same up to `first`, and from there on of a new term.
    pub(crate) fn followed_by(self, term: u32, first: FrameId) -> Self {
        let mut earlier = self.0.into_iter().filter(|&(_, began)| began < first);
        let mut next = Some((term, first));
        Self(core::array::from_fn(|_| next.take().or_else(|| earlier.next()).unwrap_or_default()))
    }

    /// The term, and its first frame.
    pub(crate) fn newest(&self) -> (u32, FrameId) {
        let [newest, ..] = self.0;
        newest
    }

    /// Zero if the frame is older than all that are remembered.
    pub(crate) fn term_at(&self, frame: FrameId) -> u32 {
        self.0.iter().find(|&&(_, first)| first <= frame).map_or(0, |&(term, _)| term)
    }

    /// If a log of `other` has replaced this one's frames up to `last`, the last that it has not.
    pub(crate) fn last_shared(&self, other: &Self, last: FrameId) -> Option<FrameId> {
        let (mut frame, mut has_differed) = (last, false);
        while other.term_at(frame) != 0 && other.term_at(frame) != self.term_at(frame) {
            let began = |it: &Self| it.0.iter().map(|it| it.1).find(|&first| first <= frame);
            let first = began(self).max(began(other)).unwrap_or_default();
            (frame, has_differed) = (first - 1, true);
            if first == FrameId(0) {
                break;
            }
        }
        has_differed.then_some(frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(terms: &[(u32, u32)]) -> TermHistory {
        let follow = |it: TermHistory, &(term, first)| it.followed_by(term, FrameId(first));
        terms.iter().fold(TermHistory::default(), follow)
    }

    #[test]
    fn a_term_that_settled_no_frame_leaves_no_trace() {
        assert_eq!(history(&[(1, 0), (2, 50), (3, 50)]), history(&[(1, 0), (3, 50)]));
    }

    #[test]
    fn the_oldest_of_five_terms_is_forgotten() {
        let terms = history(&[(1, 0), (2, 10), (3, 20), (4, 30), (5, 40)]);
        assert_eq!([9, 10, 39, 40].map(|frame| terms.term_at(FrameId(frame))), [0, 2, 4, 5]);
    }

    #[test]
    fn two_logs_part_where_either_began_a_term_that_the_other_lacks() {
        let (own, rooms) = (history(&[(1, 0), (2, 50)]), history(&[(1, 0), (3, 55)]));
        let shared = [49, 50, 70].map(|last| own.last_shared(&rooms, FrameId(last)));
        assert_eq!(shared, [None, Some(FrameId(49)), Some(FrameId(49))]);
    }
}
