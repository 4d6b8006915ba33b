//! What a leader knows of its voters, and the lease and the commits that follow from it.

use super::LEASE;
use crate::migration::voters::{MAX_VOTERS, Quorum, VoterId, Voters};
use crate::time::Instant;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Leadership {
    /// The term's first record, and the newest that changed the voters.
    first_index: u64,
    pub(super) voters_index: u64,
    /// Zero until a majority has the term's first record.
    pub(super) committed: u64,
    /// Until then enough voters have promised to elect nobody.
    pub(super) promised_until: Instant,
    progress: heapless::Vec<VoterProgress, MAX_VOTERS>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct VoterProgress {
    id: VoterId,
    index: u64,
    /// When the newest append that it has acknowledged was sent.
    echo: Option<Instant>,
    /// It never votes again, so it is as good as one that acknowledges everything.
    has_left: bool,
}

impl Leadership {
    pub(super) fn new(first_index: u64) -> Self {
        Self {
            first_index,
            voters_index: first_index,
            committed: 0,
            promised_until: Instant::ZERO,
            progress: heapless::Vec::new(),
        }
    }

    pub(super) fn track(&mut self, voters: &Voters) {
        let progress = |&id: &VoterId| {
            let unknown = VoterProgress { id, index: 0, echo: None, has_left: false };
            self.progress.iter().find(|it| it.id == id).copied().unwrap_or(unknown)
        };
        self.progress = voters.ids.iter().map(progress).collect();
    }

    pub(super) fn acknowledge(&mut self, id: VoterId, index: u64, echo: Instant) {
        if let Some(voter) = self.progress.iter_mut().find(|it| it.id == id) {
            (voter.index, voter.echo) = (voter.index.max(index), voter.echo.max(Some(echo)));
        }
    }

    pub(super) fn note_goodbye(&mut self, id: VoterId) {
        self.progress.iter_mut().for_each(|it| it.has_left |= it.id == id);
    }

    pub(super) fn has_left(&self, id: VoterId) -> bool {
        self.progress.iter().any(|it| it.id == id && it.has_left)
    }

    /// Moves the lease and the commit as far as the acknowledgements allow.
    pub(super) fn advance(&mut self, voters: &Voters) {
        let progress = &self.progress;
        let have = |quorum, holds: &dyn Fn(&VoterProgress) -> bool| {
            voters.have(quorum, |id| {
                progress.iter().any(|it| it.id == id && (it.has_left || holds(it)))
            })
        };
        // One who cannot commit its first record must step down, so that another can be elected.
        let needed = if self.committed == 0 { Quorum::Majority } else { Quorum::Half };
        for echo in progress.iter().filter_map(|it| it.echo) {
            if echo + LEASE > self.promised_until && have(needed, &|it| it.echo >= Some(echo)) {
                self.promised_until = echo + LEASE;
            }
        }
        if self.committed == 0 && !have(Quorum::Majority, &|it| it.index >= self.first_index) {
            return;
        }
        for index in progress.iter().map(|it| it.index) {
            if index > self.committed && have(Quorum::Half, &|it| it.index >= index) {
                self.committed = index;
            }
        }
    }
}
