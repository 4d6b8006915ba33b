//! How far each run of a client has got, so that a commit which is sent again applies once. It also
//! gives each user the id that their writes are stamped with.

use serde::{Deserialize, Serialize};

use crate::memory::{Memory, OutOfMemory};
use crate::store::error::{StorageFault, StoreError};
use crate::store::messages::{CommitOutcome, MAX_UNANSWERED, RunId, StoreHello, excess};
use crate::trace::trace;
use crate::violation::{Broken, invariant};
use crate::wire::ops::WriterId;

/// How many runs a room with storage remembers, and the most that any does.
pub(super) const MAX_RUNS: usize = 1024;
const UNKNOWN: CommitOutcome = CommitOutcome::Refused(StoreError::Unanswered);

/// The layout is a file format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RunProgress {
    pub(super) id: RunId,
    pub(super) writer: WriterId,
    /// How many of its commits the room has decided on.
    pub(super) decided: u32,
    /// The room's number for the last of those.
    pub(super) last_commit: u32,
    /// It may yet ask what became of one of them.
    pub(super) may_ask: bool,
}

pub(super) struct Run {
    pub(super) progress: RunProgress,
    /// How many of its commits are in the served store, or refused. The others wait to be stored.
    pub(super) applied: u32,
    pub(super) is_connected: bool,
    pub(super) latest: [CommitOutcome; MAX_UNANSWERED as usize],
}

impl Run {
    fn new(id: RunId, writer: WriterId, count: u32) -> Self {
        let progress = RunProgress { id, writer, decided: count, last_commit: 0, may_ask: false };
        Self { progress, applied: count, is_connected: false, latest: [UNKNOWN; _] }
    }

    /// `commit` is the room's number for it.
    pub(super) fn decide(&mut self, outcome: CommitOutcome, commit: u32) {
        self.set_outcome(self.progress.decided, outcome);
        self.progress.decided = self.progress.decided.wrapping_add(1);
        (self.progress.last_commit, self.progress.may_ask) = (commit, true);
    }

    /// Ends the wait of its oldest commit that has been decided on.
    pub(super) fn finish(&mut self, outcome: CommitOutcome) {
        self.set_outcome(self.applied, outcome);
        self.applied = self.applied.wrapping_add(1);
    }

    /// The outcomes after the first `answered`, oldest first.
    pub(super) fn outcomes_after(&self, answered: u32) -> impl Iterator<Item = CommitOutcome> {
        let count = excess(self.applied, answered).min(MAX_UNANSWERED);
        let numbers = (1..=count).rev().map(|back| self.applied.wrapping_sub(back));
        numbers.filter_map(|number| self.latest.get((number % MAX_UNANSWERED) as usize).copied())
    }

    fn set_outcome(&mut self, number: u32, outcome: CommitOutcome) {
        if let Some(place) = self.latest.get_mut((number % MAX_UNANSWERED) as usize) {
            *place = outcome;
        }
    }

    fn is_waiting(&self) -> bool {
        self.applied != self.progress.decided
    }
}

pub(super) struct Ledger<M: Memory> {
    runs: M::Table<Option<Run>>,
    /// A run that is not here may have had commits up to this one of the room's.
    pub(super) forgotten_through: u32,
}

impl<M: Memory> Ledger<M> {
    pub(super) fn new(memory: &mut M, runs: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { runs: memory.table(runs.min(MAX_RUNS), || None)?, forgotten_through: 0 })
    }

    pub(super) fn get(&self, index: u16) -> Result<&Run, Broken> {
        invariant!(
            self.runs.get(usize::from(index)).and_then(Option::as_ref),
            "a run in use is kept"
        )
    }

    pub(super) fn get_mut(&mut self, index: u16) -> Result<&mut Run, Broken> {
        let run = self.runs.get_mut(usize::from(index)).and_then(Option::as_mut);
        invariant!(run, "a run in use is kept")
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u16, &Run)> {
        (0..).zip(self.runs.iter()).filter_map(|(index, run)| Some((index, run.as_ref()?)))
    }

    pub(super) fn find(&self, id: &RunId) -> Option<(u16, &Run)> {
        self.iter().find(|(_, run)| run.progress.id == *id)
    }

    /// Finds or makes a client's run, and brings the two counts together. Returns its index, and
    /// whether all was as the client left it. Nothing if every run is in use.
    ///
    /// None of its first `spent` commits may be applied now: each was answered, or could be in the
    /// store without the ledger knowing.
    pub(super) fn connect(
        &mut self,
        id: RunId,
        hello: &StoreHello,
        spent: u32,
    ) -> Option<(u16, bool)> {
        let known = self.find(&id).map(|(index, _)| index);
        let index = match known {
            Some(index) => index,
            None => self.insert(id, spent)?,
        };
        let run = self.get_mut(index).ok()?;
        // Refusals for lack of storage are not stored, and a backup may be older.
        let is_behind = excess(spent, run.progress.decided) > 0 && !run.is_waiting();
        // The client has been put back to an earlier state of its device.
        let is_ahead = excess(run.progress.decided, hello.sent) > 0;
        if is_behind {
            let skipped = 1..=excess(spent, run.applied).min(MAX_UNANSWERED);
            skipped.for_each(|back| run.set_outcome(spent.wrapping_sub(back), UNKNOWN));
            (run.progress.decided, run.applied) = (spent, spent);
        } else if is_ahead {
            run.latest = [UNKNOWN; _];
        }
        run.is_connected = true;
        Some((index, known.is_some() && !is_behind && !is_ahead))
    }

    /// The run that gives way is one that will ask nothing, or else the one that wrote longest ago.
    fn insert(&mut self, id: RunId, count: u32) -> Option<u16> {
        let choices = (0..).zip(self.runs.iter()).filter_map(|(index, place)| match place {
            None => Some((None, index)),
            Some(run) if run.is_connected || run.is_waiting() => None,
            Some(Run { progress, .. }) => {
                Some((Some((progress.may_ask, progress.last_commit)), index))
            }
        });
        let (_, index) = choices.min()?;
        let own = self.iter().find(|(_, run)| run.progress.id.has_user_of(&id));
        let own = own.map(|(_, run)| run.progress.writer);
        self.forget(index);
        let run = Run::new(id, own.or_else(|| self.unused_writer())?, count);
        *self.runs.get_mut(usize::from(index))? = Some(run);
        Some(index)
    }

    fn unused_writer(&self) -> Option<WriterId> {
        let mut used = [0u32; MAX_RUNS / 32];
        for WriterId(id) in self.iter().map(|(_, run)| run.progress.writer) {
            used.get_mut(usize::from(id / 32)).into_iter().for_each(|bits| *bits |= 1 << (id % 32));
        }
        let (word, bits) = (0u16..).zip(used).find(|&(_, bits)| bits != u32::MAX)?;
        Some(WriterId(word * 32 + bits.trailing_ones() as u16))
    }

    fn forget(&mut self, index: u16) {
        let run = self.runs.get_mut(usize::from(index)).and_then(Option::take);
        if let Some(Run { progress, .. }) = run.filter(|run| run.progress.may_ask) {
            trace!("a run that may still ask is forgotten", user = progress.id.user);
            self.forgotten_through = self.forgotten_through.max(progress.last_commit);
        }
    }

    /// Puts a stored run in its place. Runs that only read were not stored, so those whose place or
    /// id they took are still here.
    pub(super) fn restore(&mut self, index: u16, progress: RunProgress) -> Option<&mut Run> {
        let place = self.runs.get(usize::from(index))?.as_ref();
        if !place.is_some_and(|run| {
            run.progress.id == progress.id && run.progress.writer == progress.writer
        }) {
            let is_rival = |RunProgress { id, writer, .. }: &RunProgress| {
                *id == progress.id || id.has_user_of(&progress.id) != (*writer == progress.writer)
            };
            for other in 0..self.runs.len() as u16 {
                let run = self.runs.get(usize::from(other))?.as_ref();
                if other == index || run.is_some_and(|run| is_rival(&run.progress)) {
                    self.forget(other);
                }
            }
        }
        let run = self.runs.get_mut(usize::from(index))?;
        let run = run.get_or_insert_with(|| Run::new(progress.id.clone(), progress.writer, 0));
        // Those in between were refused for lack of storage.
        for back in 1..=excess(progress.decided, run.applied).min(MAX_UNANSWERED) {
            let refusal = CommitOutcome::Refused(StoreError::Storage(StorageFault::Other));
            run.set_outcome(progress.decided.wrapping_sub(back), refusal);
        }
        (run.applied, run.progress) = (progress.decided, progress);
        Some(run)
    }
}
