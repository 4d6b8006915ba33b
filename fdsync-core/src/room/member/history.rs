//! What a member has said of its hashes in its present stream.

use crate::ids::FrameId;
use crate::violation::Violation;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, Ruling, TraceBytes};

/// How many checkpoints are remembered.
pub(crate) const REMEMBERED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DesyncStatus {
    InSync,
    /// It reported another hash than the one that was agreed.
    Suspect(Ruling),
    /// The frame at which it went wrong is known, and it waits to be restored.
    Diverged,
}

pub(crate) struct ChecksumHistory {
    reports: heapless::HistoryBuf<(Checkpoint, Digest), REMEMBERED>,
    pub(crate) finish: Option<Checkpoint>,
    /// The last checkpoint at which it had the agreed hash.
    pub(crate) agreed: Option<FrameId>,
    /// The first frame that it has simulated itself, and the first that is not known to be right.
    pub(crate) first: FrameId,
    pub(crate) unproven: FrameId,
    pub(crate) status: DesyncStatus,
    pub(crate) trace_wanted: Option<FrameId>,
    pub(crate) trace: Option<TraceBytes>,
    pub(crate) recheck_wanted: Option<FrameId>,
    /// Whether its second simulation gave another hash, once it has answered.
    pub(crate) contradicts_itself: Option<bool>,
}

impl ChecksumHistory {
    pub(crate) fn new(first: FrameId) -> Self {
        Self {
            reports: heapless::HistoryBuf::new(),
            finish: None,
            agreed: None,
            first,
            unproven: first,
            status: DesyncStatus::InSync,
            trace_wanted: None,
            trace: None,
            recheck_wanted: None,
            contradicts_itself: None,
        }
    }

    /// Whether it has a snapshot that others can trust.
    pub(crate) fn can_vouch(&self) -> bool {
        self.status == DesyncStatus::InSync && self.agreed.is_some()
    }

    pub(crate) fn is_suspect(&self) -> bool {
        matches!(self.status, DesyncStatus::Suspect(_))
    }

    pub(crate) fn latest(&self) -> Option<FrameId> {
        self.reports.recent().map(|(report, _)| report.frame)
    }

    pub(crate) fn report_at(&self, frame: FrameId) -> Option<Checkpoint> {
        let reports = self.reports.iter().map(|&(report, _)| report);
        reports.chain(self.finish).find(|report| report.frame == frame)
    }

    pub(crate) fn digest_of(&self, at: Checkpoint) -> Option<Digest> {
        self.reports.iter().find(|(report, _)| *report == at).map(|&(_, digest)| digest)
    }

    pub(crate) fn ended_before(&self, frame: FrameId) -> bool {
        self.finish.is_some_and(|finish| finish.frame < frame)
    }

    /// Whether it has yet to report a checkpoint that it will.
    pub(crate) fn owes(&self, frame: FrameId) -> bool {
        self.first <= frame
            && self.finish.is_none()
            && self.latest().is_none_or(|latest| latest < frame)
    }

    pub(crate) fn handle_checkpoint(&mut self, report: Checkpoint, digest: Digest) {
        if self.latest().is_none_or(|latest| report.frame > latest) {
            self.reports.write((report, digest));
        }
    }

    pub(crate) fn handle_trace(&mut self, from: FrameId, hashes: &[u8]) -> Result<(), Violation> {
        let hashes = TraceBytes::from_slice(hashes).map_err(|_| Violation::OverLimit)?;
        if self.trace_wanted == Some(from) {
            self.trace = Some(hashes);
        }
        Ok(())
    }

    pub(crate) fn handle_recheck(&mut self, through: FrameId, hash: Option<u64>) {
        if let Some(report) =
            self.report_at(through).filter(|_| self.recheck_wanted == Some(through))
        {
            self.contradicts_itself = Some(hash.is_some_and(|hash| hash != report.hash));
        }
    }

    #[inline]
    pub(crate) fn compare_with(&mut self, agreed: Checkpoint, ruling: Ruling) {
        if self.status != DesyncStatus::InSync || agreed.frame < self.unproven {
            return;
        }
        match self.report_at(agreed.frame) {
            Some(report) if report == agreed => {
                (self.agreed, self.unproven) = (Some(agreed.frame), agreed.frame + 1)
            }
            Some(_) => self.status = DesyncStatus::Suspect(ruling),
            // It ended a match that went on.
            None if self.ended_before(agreed.frame) => self.status = DesyncStatus::Suspect(ruling),
            None => {}
        }
    }
}
