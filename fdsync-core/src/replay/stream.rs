//! Writes the entities of state sync, whose inputs alone would not give the match back.

use super::format::{RecordKind, UpdateHead, write_parts};
use crate::ids::FrameId;
use crate::replication::{ClientTrack, HistoryRef};
use crate::violation::invariant;
use crate::wire::Writer;
use crate::wire::entity::{self, Flags, MAX_ENTITY};

/// The whole world as a room has it, or what a client has seen of it.
#[derive(Clone, Copy)]
pub(crate) struct RecordedEntities<'a> {
    pub(crate) rows: HistoryRef<'a>,
    /// The last update that may be written.
    pub(crate) through: Option<FrameId>,
    /// A client's. A room's rows are the entities themselves.
    pub(crate) tracks: Option<&'a [ClientTrack]>,
    pub(crate) max_entity: usize,
}

impl<'a> RecordedEntities<'a> {
    /// Unless `is_whole`, the update before must have been written.
    pub(super) fn write(self, frame: FrameId, is_whole: bool, sink: &mut dyn FnMut(&[u8])) {
        // What a client has of an earlier update may have changed since that was written.
        let is_whole = is_whole || self.tracks.is_some();
        let (rows, interval) = (self.rows.end(), self.rows.interval());
        let head =
            UpdateHead { frame, is_whole, rows, interval, max_entity: self.max_entity as u8 };
        write_parts(sink, RecordKind::Update, &|each| {
            let mut buffer = [0; MAX_ENTITY + 64];
            each(postcard::to_slice(&head, &mut buffer).map_or(&[], |head| head));
            for row in 0..rows {
                let mut out = Writer::new(&mut buffer);
                let before = |updates: u32| {
                    self.entity(row, frame - updates * interval).filter(|_| !is_whole)
                };
                let written = match (self.entity(row, frame), before(1)) {
                    (None, Some(_)) => entity::write_gone(&mut out, row),
                    (Some(now), old) if Some(now) != old => {
                        // One that had not changed was left out of that update.
                        let baseline =
                            old.filter(|_| old != before(2)).map(|(_, bytes)| (1, bytes));
                        if now.1.len() > MAX_ENTITY {
                            entity::long_parts((row, Flags::default()), now, baseline, each);
                            continue;
                        }
                        entity::write(&mut out, (row, Flags::default()), now, baseline)
                    }
                    _ => continue,
                };
                if invariant!(written, "there is room for the largest entity").is_ok() {
                    each(out.written());
                }
            }
        });
    }

    fn entity(self, row: u32, frame: FrameId) -> Option<(u32, &'a [u8])> {
        let Some(tracks) = self.tracks else {
            return Some((row, self.rows.get(row, frame)?.bytes));
        };
        let seen =
            tracks.get(row as usize).filter(|seen| seen.gone_at.is_none_or(|it| frame < it))?;
        Some((seen.id?.0, self.rows.as_of(row, frame)?.bytes))
    }
}
