//! A value with the names of its fields, in little more room than postcard takes.
//!
//! What repeats from item to item is kept apart from what does not, so it compresses to almost
//! nothing. Desync reports store this form, so the meaning of a tag never changes.

/// Any serializable value, which can be listed and compared without its type.
///
/// It is always well formed: it comes from [`Packed::of`] or [`Packed::from_parts`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Packed {
    /// Those of fields and variants.
    pub(super) names: Vec<String>,
    /// A tag for each part, and after some an index into `names`.
    pub(super) shape: Vec<u8>,
    /// The numbers and the strings, in the order of their tags.
    pub(super) values: Vec<u8>,
}

impl Packed {
    /// The names, the shape and the values.
    pub(crate) fn parts(&self) -> (&[String], &[u8], &[u8]) {
        (&self.names, &self.shape, &self.values)
    }

    pub(crate) fn size(&self) -> usize {
        self.shape.len() + self.values.len()
    }
}

/// The bytes of a shape. Integers, lengths and indices are varints, as in postcard.
pub(super) mod tag {
    /// Closes a `SEQ`, a `TUPLE`, a `TUPLE_STRUCT`, a `STRUCT` or a `MAP`.
    pub(crate) const END: u8 = 0;
    /// Has its length among the values.
    pub(crate) const SEQ: u8 = 1;
    pub(crate) const TUPLE: u8 = 2;
    pub(crate) const TUPLE_STRUCT: u8 = 3;
    /// Has a `FIELD` before each member.
    pub(crate) const STRUCT: u8 = 4;
    /// Has a key before each member.
    pub(crate) const MAP: u8 = 5;
    /// Has a name.
    pub(crate) const FIELD: u8 = 6;
    /// Has a name, and holds the value that follows.
    pub(crate) const VARIANT: u8 = 7;
    /// Has a name and nothing else, as `None` and `true`.
    pub(crate) const WORD: u8 = 8;
    /// One plain byte.
    pub(crate) const BYTE: u8 = 9;
    pub(crate) const UNSIGNED: u8 = 10;
    /// Zigzagged, as are the next three.
    pub(crate) const SIGNED: u8 = 11;
    pub(crate) const POINTER_SIZED: u8 = 12;
    pub(crate) const FIXED: u8 = 13;
    pub(crate) const WIDE: u8 = 14;
    /// Little-endian bits, as is the next.
    pub(crate) const F32: u8 = 15;
    pub(crate) const F64: u8 = 16;
    pub(crate) const CHAR: u8 = 17;
    /// A length, and then UTF-8.
    pub(crate) const STR: u8 = 18;
}
