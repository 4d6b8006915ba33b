//! What a member is sent next: the log while that reaches back far enough, and otherwise the table.
//!
//! The table changes while a slow member is sent it. So each pass over it is followed by another
//! for what has changed meanwhile, until one is over before the next commit.

use super::catch_up::TableScan;
use super::ledger::Run;
use super::log::CommitLog;
use crate::memory::Memory;
use crate::store::committed::Committed;
use crate::store::messages::{self, RoomTag, StoreResponse};
use crate::trace::trace;
use crate::violation::Full;
use crate::wire::{Reader, Writer};

/// What a member's stream is made from.
pub(super) struct StreamSource<'a, M: Memory> {
    pub(super) committed: &'a Committed<M>,
    pub(super) log: &'a CommitLog<M>,
    pub(super) run: &'a Run,
    pub(super) room: Option<RoomTag>,
}

#[derive(Clone, Copy)]
pub(super) enum StreamPosition {
    /// The member has been sent the commits up to `cursor`, and the next is at `position`.
    Log {
        position: u64,
        cursor: u32,
    },
    /// It is to be told that a catch-up begins, of what has changed after this commit.
    Behind {
        since: u32,
    },
    CatchingUp {
        scan: TableScan,
        is_first_pass: bool,
    },
}

impl StreamPosition {
    /// The bytes of the log that the member has yet to be sent. One who is catching up counts as
    /// far behind from the second pass on, or a heavy writer could keep it from ever finishing.
    pub(super) fn lag<M: Memory>(self, log: &CommitLog<M>) -> Option<u64> {
        match self {
            Self::Log { position, .. } => log.entries().end().checked_sub(position),
            Self::CatchingUp { is_first_pass: false, .. } => Some(u32::MAX.into()),
            Self::CatchingUp { .. } | Self::Behind { .. } => None,
        }
    }

    /// Takes one step, and returns the position after it. Nothing if the member is up to date, or
    /// the next message must wait for space.
    pub(super) fn advance<M: Memory>(
        self,
        &StreamSource { committed, log, run, .. }: &StreamSource<M>,
        answered: &mut u32,
        out: &mut Writer,
    ) -> Option<Self> {
        let id = run.progress.writer.0;
        let pass = |since, is_first_pass| {
            trace!("a catch-up pass begins", writer = id, since = since, to = committed.cursor);
            Self::CatchingUp {
                scan: TableScan::new(since, committed.cursor, is_first_pass),
                is_first_pass,
            }
        };
        let log = log.entries();
        match self {
            Self::Log { position, cursor } if position < log.start() => {
                trace!("a member has fallen off the store's log", writer = id, cursor = cursor);
                Some(Self::Behind { since: cursor })
            }
            Self::Log { position, cursor } => {
                let (entry, position) = log.read(position)?;
                out.with_length(|out| out.bytes(entry)).ok()?;
                if let Some(StoreResponse::LogEntry { writer, .. }) = Reader::new(entry).value()
                    && writer.0 == id
                {
                    *answered = answered.wrapping_add(1);
                }
                Some(Self::Log { position, cursor: cursor + 1 })
            }
            Self::Behind { since } => {
                messages::write(out, &StoreResponse::CatchUp { from_nothing: since == 0 }).ok()?;
                Some(pass(since, true))
            }
            Self::CatchingUp { scan, is_first_pass } if !scan.is_over(committed) => {
                let scan = scan.write_message(committed, out).ok()?;
                Some(Self::CatchingUp { scan, is_first_pass })
            }
            Self::CatchingUp { scan, .. } if scan.began == committed.cursor => {
                write_end((run, answered), scan.began, out).ok()?;
                trace!("a member is back on the store's log", writer = id, cursor = scan.began);
                Some(Self::Log { position: log.end(), cursor: scan.began })
            }
            // With more space, a pass is more likely to fit at once.
            Self::CatchingUp { .. } if out.space() < committed.limits.max_commit * 3 / 4 => None,
            Self::CatchingUp { scan, .. } => Some(pass(scan.began, false)),
        }
    }
}

/// Writes the answers that the member has missed and the end of its catch-up, or none of that.
fn write_end((run, answered): (&Run, &mut u32), cursor: u32, out: &mut Writer) -> Result<(), Full> {
    let start = out.len();
    let answers = run.outcomes_after(*answered).map(StoreResponse::Answer);
    answers
        .chain([StoreResponse::CaughtUp { cursor }])
        .try_for_each(|message| messages::write(out, &message))
        .inspect_err(|Full| out.truncate(start))?;
    *answered = run.applied;
    Ok(())
}
