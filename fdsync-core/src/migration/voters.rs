//! Who votes, and how many of them are enough.

use serde::{Deserialize, Serialize};

pub(super) const MAX_VOTERS: usize = crate::ids::MAX_SEATS as usize;

/// One run of one process. Nothing is kept on disk, so a process that restarts is another voter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct VoterId(pub(super) [u8; 8]);

pub(super) type VoterList = heapless::Vec<VoterId, MAX_VOTERS>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum VoterChange {
    Add(VoterId),
    Remove(VoterId),
}

/// A leader's last word: it has stopped, and its vote is the successor's. One that names itself has
/// closed the room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct LeaderHandover {
    pub(super) from: VoterId,
    pub(super) to: VoterId,
}

/// Any half meets any majority, which is all that safety needs. So a room of two outlives its guest.
#[derive(Clone, Copy)]
pub(super) enum Quorum {
    /// Commits a record, and gives a lease.
    Half,
    /// Elects a leader.
    Majority,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Voters {
    /// In the order of succession, with the one who is being added or removed.
    pub(super) ids: VoterList,
    /// While there is one, a quorum must hold both with that voter and without.
    pub(super) change: Option<VoterChange>,
    pub(super) handover: Option<LeaderHandover>,
}

impl Voters {
    pub(super) fn of(id: VoterId) -> Self {
        Self { ids: [id].into(), ..Self::default() }
    }

    pub(super) fn contains(&self, id: VoterId) -> bool {
        self.ids.contains(&id)
    }

    pub(super) fn are_dismissed(&self) -> bool {
        self.handover.is_some_and(|it| it.from == it.to)
    }

    pub(super) fn have(&self, quorum: Quorum, agrees: impl Fn(VoterId) -> bool) -> bool {
        let holds_without = |absent: Option<VoterId>| {
            let ids = self.ids.iter().filter(|&&id| Some(id) != absent);
            let (all, agreed) = (ids.clone().count(), ids.filter(|&&id| agrees(id)).count());
            match quorum {
                Quorum::Half => 2 * agreed >= all,
                Quorum::Majority => 2 * agreed > all,
            }
        };
        let changing = self.change.map(|(VoterChange::Add(id) | VoterChange::Remove(id))| id);
        holds_without(None) && (changing.is_none() || holds_without(changing))
    }

    /// Nothing if the change is no change, or there is no space.
    pub(super) fn beginning(&self, change: VoterChange) -> Option<Self> {
        let mut ids = self.ids.clone();
        match change {
            VoterChange::Add(id) if !self.contains(id) => ids.push(id).ok()?,
            VoterChange::Remove(id) if self.contains(id) => {}
            _ => return None,
        }
        Some(Self { ids, change: Some(change), handover: None })
    }

    /// A leader who was elected in the middle of its own removal stays.
    pub(super) fn finished_by(&self, leader: VoterId) -> Self {
        let mut ids = self.ids.clone();
        ids.retain(|&id| id == leader || self.change != Some(VoterChange::Remove(id)));
        Self { ids, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u8) -> VoterId {
        VoterId([number; 8])
    }

    #[test]
    fn one_of_two_may_commit_but_not_elect() {
        let two = Voters { ids: [id(0), id(1)].into(), ..Voters::default() };
        assert!(two.have(Quorum::Half, |it| it == id(0)));
        assert!(!two.have(Quorum::Majority, |it| it == id(0)));
    }

    #[test]
    fn a_change_needs_the_quorum_of_both_rosters_until_it_is_finished() {
        let three = Voters { ids: [id(0), id(1), id(2)].into(), ..Voters::default() };
        let pending = three.beginning(VoterChange::Remove(id(2))).unwrap();
        assert!(!pending.have(Quorum::Half, |it| it == id(0)));
        assert!(!pending.have(Quorum::Majority, |it| it != id(0)));
        assert!(pending.finished_by(id(0)).have(Quorum::Half, |it| it == id(0)));
        assert_eq!(pending.finished_by(id(2)), three);
    }
}
