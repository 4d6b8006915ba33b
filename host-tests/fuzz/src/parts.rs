//! An input is a list of parts with a mark between them. Unlike lengths, marks stay right when the
//! fuzzer inserts or removes bytes.

const MARK: [u8; 4] = *b"\xa5|\x5a|";

pub(crate) fn split(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let end = bytes.array_windows().position(|window| *window == MARK);
        rest = end.map(|end| &bytes[end + MARK.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    })
}

/// The parts that are not empty, each as its first byte and the rest.
pub(crate) fn tagged(input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    split(input).filter_map(<[u8]>::split_first).map(|(&tag, rest)| (tag, rest))
}

pub(crate) fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    parts.join(&MARK[..])
}

pub(crate) fn tag(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [&[tag], bytes].concat()
}
