//! Joins what a room's successor records to the file that the room's last holder left.

use super::format::{
    CHECKSUM_LEN, MatchMark, RecordKind, SIGNATURE, checked_payload, read_opening,
};
use super::reader::{ReplayRecord, parse};
use crate::ids::FrameId;
use crate::wire::Reader;

/// The first bytes that a [continuing](crate::Recorder::continuing) recorder gives of a match that
/// was taken over. They are no replay before they have been [spliced](Self::splice).
#[derive(Clone, Copy, Debug)]
pub struct ReplayContinuation<'a> {
    opening: Opening<'a>,
    bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
struct Opening<'a> {
    /// The signature, the version and the header.
    header: &'a [u8],
    mark: MatchMark,
    len: usize,
}

impl<'a> Opening<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let (_, _, header_len) = first_record(bytes.strip_prefix(&SIGNATURE)?.get(1..)?)?;
        let (header, rest) = bytes.split_at_checked(SIGNATURE.len() + 1 + header_len)?;
        let (ReplayRecord::Match(mark), record) = records(rest).next()? else { return None };
        Some(Self { header, mark, len: header.len() + record.len() })
    }
}

impl<'a> ReplayContinuation<'a> {
    /// How much of a file [`continues`](Self::continues) needs.
    pub const OPENING_LEN: usize = 64;

    /// Nothing if the bytes begin a replay of their own.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let opening = Opening::of(bytes).filter(|it| it.mark.taken_over_at > FrameId(0))?;
        Some(Self { opening, bytes })
    }

    /// Whether a file that begins so is of the same match.
    pub fn continues(&self, file: &[u8]) -> bool {
        let own = self.opening;
        Opening::of(file).is_some_and(|it| (it.header, it.mark.id) == (own.header, own.mark.id))
    }

    /// Returns how many bytes of `file` to keep, and hands `sink` those to put after them. If it
    /// does not continue the file, which may be empty, they are a whole new one.
    ///
    /// The file loses a record that was cut off, its end, and the frames that no member had.
    pub fn splice(&self, file: &[u8], mut sink: impl FnMut(&[u8])) -> usize {
        let (opening, rest) = self.bytes.split_at_checked(self.opening.len).unwrap_or_default();
        let first_update = records(rest).find_map(|(record, _)| match record {
            ReplayRecord::Update(head, _) => Some(head.frame),
            _ => None,
        });
        let cut = first_update.unwrap_or(self.opening.mark.taken_over_at);
        let (mut kept, mut next) = (0, FrameId(0));
        match Opening::of(file).filter(|_| self.continues(file)) {
            None => sink(opening),
            Some(old) => {
                kept = old.len;
                for (record, bytes) in records(file.get(kept..).unwrap_or_default()) {
                    match (frame_of(&record), record) {
                        (_, ReplayRecord::End(_)) => break,
                        (Some(frame), _) if frame >= cut => break,
                        (frame, _) => next = frame.map_or(next, |frame| next.max(frame + 1)),
                    }
                    kept += bytes.len();
                }
            }
        }
        let joint = next;
        for (record, bytes) in records(rest) {
            let is_new = match record {
                ReplayRecord::Frame(frame, _) => frame == next,
                ReplayRecord::Snapshot(at, _) => at.frame >= joint,
                ReplayRecord::Hash(at) => (joint..next).contains(&at.frame),
                _ => true,
            };
            if is_new {
                next = frame_of(&record).map_or(next, |frame| next.max(frame + 1));
                sink(bytes);
            }
        }
        kept
    }
}

/// The frame that a record takes a replay to.
fn frame_of(record: &ReplayRecord) -> Option<FrameId> {
    match *record {
        ReplayRecord::Frame(frame, _) => Some(frame),
        ReplayRecord::Snapshot(at, _) => Some(at.frame),
        ReplayRecord::Update(head, _) => Some(head.frame),
        _ => None,
    }
}

/// Its kind, its payload and its whole length, if it is intact.
fn first_record(bytes: &[u8]) -> Option<(RecordKind, &[u8], usize)> {
    let (kind, len, opening) = read_opening(bytes)?;
    let end = len.checked_add(opening + CHECKSUM_LEN)?;
    Some((kind, checked_payload(kind, bytes.get(opening..end)?)?, end))
}

/// Each with its bytes, up to the first that is not intact.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = (ReplayRecord<'_>, &[u8])> {
    core::iter::from_fn(move || {
        let (kind, payload, len) = first_record(bytes)?;
        Some((parse(kind, Reader::new(payload))?, bytes.split_off(..len)?))
    })
}
