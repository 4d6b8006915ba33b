//! Runs of consecutive entries, stream after stream.
//!
//! A run opens with one byte: how far before the packet's head it ends, and how many entries it
//! has. With a count of zero that byte skips streams instead, and a byte of zero spells out the
//! stream, the distance and the count. Up to eight equal blank entries share one byte.

use core::ops::Range;

use super::entry::{self, Entry};
use super::{Reader, Writer};

const NIBBLE: u32 = 0xf;
const REPEAT_SHIFT: u8 = 4;
const MAX_REPEAT: u8 = 8;
/// The spelled-out opening, for a run that ends at most 2^21 before the head.
const MAX_OPENING: usize = 6;

pub(crate) struct RunWriter {
    head: u32,
    next_stream: u8,
}

impl RunWriter {
    /// `head` is past every entry that will be written.
    pub(crate) fn new(head: u32) -> Self {
        Self { head, next_stream: 0 }
    }

    /// Writes as many of the entries as fit, and returns how many.
    pub(crate) fn write<'a>(
        &mut self,
        out: &mut Writer,
        stream: u8,
        numbers: Range<u32>,
        entry: impl Fn(u32) -> &'a [u8],
    ) -> u32 {
        let mut space = out.space().saturating_sub(MAX_OPENING);
        let fits = |&number: &u32| {
            space.checked_sub(entry(number).len()).map(|left| space = left).is_some()
        };
        let count = numbers.clone().take(u8::MAX.into()).take_while(fits).count() as u32;
        let run = numbers.start..numbers.start + count;
        if count == 0 || self.write_run(out, stream, run, entry).is_none() { 0 } else { count }
    }

    fn write_run<'a>(
        &mut self,
        out: &mut Writer,
        stream: u8,
        run: Range<u32>,
        entry: impl Fn(u32) -> &'a [u8],
    ) -> Option<()> {
        let (back, count) = (self.head.checked_sub(run.end)?, run.end - run.start);
        match stream.checked_sub(self.next_stream).map(u32::from) {
            Some(skip) if skip.max(back).max(count) <= NIBBLE => {
                if skip > 0 {
                    out.byte((skip << 4) as u8)?;
                }
                out.byte((back << 4 | count) as u8)?;
            }
            _ => out.value(&(0u8, stream, back, count as u8))?,
        }
        self.next_stream = stream.saturating_add(1);

        let mut entries = run.map(entry).peekable();
        while let Some(bytes) = entries.next() {
            match *bytes {
                [blank] if entry::is_blank(blank) => {
                    let mut more = 0;
                    while more + 1 < MAX_REPEAT && entries.next_if_eq(&bytes).is_some() {
                        more += 1;
                    }
                    out.byte(blank | more << REPEAT_SHIFT)?;
                }
                _ => out.bytes(bytes)?,
            }
        }
        Some(())
    }
}

/// Calls `found` with the stream, number and bytes of each entry, up to the first malformed one.
pub(crate) fn read(
    mut reader: Reader,
    head: u32,
    mut found: impl FnMut(u8, u32, &[u8]),
) -> Option<()> {
    let mut stream = 0u8;
    while let Some(opening) = reader.byte() {
        let (mut back, mut count) = (u32::from(opening >> 4), opening & NIBBLE as u8);
        if opening == 0 {
            (stream, back, count) = reader.value()?;
        } else if count == 0 {
            stream = stream.checked_add(opening >> 4)?;
            continue;
        }
        let end = head.checked_sub(back)?;
        let mut numbers = end.checked_sub(count.into())?..end;
        while !numbers.is_empty() {
            let rest = reader.rest();
            if entry::is_blank(*rest.first()?) {
                let packed = reader.byte()?;
                for _ in 0..=packed >> REPEAT_SHIFT {
                    found(stream, numbers.next()?, &[packed & NIBBLE as u8]);
                }
            } else {
                Entry::read(&mut reader)?;
                found(stream, numbers.next()?, rest.get(..rest.len() - reader.rest().len())?);
            }
        }
        stream = stream.checked_add(1)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;

    use super::*;
    use crate::seeded_cases;

    const ENTRIES: [&[u8]; 4] = [entry::MISSING, entry::SAME, entry::AS_SENT, &[0b1_0001, 7, 9]];

    proptest! {
        #![proptest_config(seeded_cases(256))]

        #[test]
        fn what_fits_is_read_back_as_written(
            runs in btree_map(0..33u8, (0..40u32, vec(0..4usize, 1..40)), 1..10),
            space in 8..300usize,
        ) {
            let (mut buffer, mut written) = (vec![0; space], Vec::new());
            let (mut out, mut writer) = (Writer::new(&mut buffer), RunWriter::new(1000));
            for (&stream, (back, kinds)) in &runs {
                let start = 1000 - back - kinds.len() as u32;
                let entry = |number| ENTRIES[kinds[(number - start) as usize]];
                let count = writer.write(&mut out, stream, start..1000 - back, entry);
                written.extend((start..start + count).map(|n| (stream, n, entry(n).to_vec())));
            }

            let mut found = Vec::new();
            let whole = read(Reader::new(out.written()), 1000, |stream, number, bytes| {
                found.push((stream, number, bytes.to_vec()));
            });
            prop_assert_eq!((whole, found), (Some(()), written));
        }
    }
}
