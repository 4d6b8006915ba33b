//! What has changed in an entity that is too long for a mask of its bytes.

use super::{Reader, Writer};
use crate::violation::Full;

/// Fewer equal bytes than this between two changes cost less than a splice of their own.
const LEAST_GAP: usize = 4;

/// So many bytes of the baseline are kept, so many after them dropped, and these put in their place.
pub(crate) type Splice<'a> = (usize, usize, &'a [u8]);

/// Where the length has changed, the bytes have shifted, so all between the equal ends is one splice.
pub(crate) fn splices<'a>(
    mut old: &'a [u8],
    mut new: &'a [u8],
) -> impl Iterator<Item = Splice<'a>> + Clone {
    core::iter::from_fn(move || {
        let kept = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        (old, new) = (old.get(kept..)?, new.get(kept..)?);
        let (dropped, added) = if old.len() == new.len() {
            let mut gaps = old.windows(LEAST_GAP).zip(new.windows(LEAST_GAP));
            let len = gaps.position(|(old, new)| old == new).unwrap_or(new.len());
            (len, len)
        } else {
            let ends = old.iter().rev().zip(new.iter().rev());
            let equal = ends.take_while(|(old, new)| old == new).count();
            (old.len() - equal, new.len() - equal)
        };
        let (bytes, rest) = new.split_at_checked(added)?;
        (old, new) = (old.get(dropped..)?, rest);
        (dropped + added > 0).then_some((kept, dropped, bytes))
    })
}

/// Takes so many splices, and returns their bytes.
pub(super) fn take<'a>(reader: &mut Reader<'a>, count: usize) -> Option<&'a [u8]> {
    let all = reader.rest();
    (0..count).try_for_each(|_| reader.value::<Splice>().map(drop))?;
    all.get(..all.len() - reader.rest().len())
}

/// Writes the entity. Returns false if the splices are not of this baseline.
pub(crate) fn apply(old: &[u8], splices: &[u8], out: &mut Writer) -> Result<bool, Full> {
    let (mut old, mut splices) = (Reader::new(old), Reader::new(splices));
    while let Some((kept, dropped, added)) = splices.value::<Splice>() {
        let Some((kept, _)) = old.bytes(kept).zip(old.bytes(dropped)) else { return Ok(false) };
        out.bytes(kept).and_then(|()| out.bytes(added))?;
    }
    out.bytes(old.rest()).map(|()| true)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(300))]

        #[test]
        fn the_splices_give_the_entity_back(
            old in vec(0..3u8, 1..600),
            edits in vec(any::<(usize, u8)>(), 0..9),
            cut in proptest::option::of((any::<usize>(), 0..9usize, vec(0..3u8, 0..9))),
        ) {
            let mut new = old.clone();
            edits.iter().for_each(|&(at, value)| new[at % old.len()] = value);
            if let Some((at, len, added)) = cut.clone() {
                let at = at % old.len();
                new.splice(at..(at + len).min(old.len()), added);
            }
            let (mut sent, mut built) = ([0; 900], [0; 700]);
            let (mut sent, mut built) = (Writer::new(&mut sent), Writer::new(&mut built));
            splices(&old, &new).for_each(|splice| sent.value(&splice).unwrap());
            prop_assert!(cut.is_some() || sent.len() <= 8 * edits.len());
            prop_assert_eq!(apply(&old, sent.written(), &mut built), Ok(true));
            prop_assert_eq!(built.written(), new);
        }
    }
}
