//! Reads a packed value part by part.

use std::fmt;

use fdsync_core::math::{Fixed, Wide};

use super::packed::{Packed, tag};

/// Walking a value recurses, so one from a file may nest little more than a state's 1,024 levels.
const MAX_DEPTH: usize = 1100;
const WELL_FORMED: &str = "a packed value is checked when it is loaded";

/// Parts that are not those of one whole value.
#[derive(Debug, thiserror::Error)]
#[error("the packed state is malformed")]
pub(crate) struct Malformed;

impl Packed {
    /// The reverse of [`Packed::parts`].
    pub(crate) fn from_parts(
        names: Vec<String>,
        shape: Vec<u8>,
        values: Vec<u8>,
    ) -> Result<Self, Malformed> {
        let packed = Self { names, shape, values };
        let mut cursor = packed.cursor();
        cursor.try_skip(MAX_DEPTH)?;
        if cursor.shape.is_empty() && cursor.values.is_empty() {
            Ok(packed)
        } else {
            Err(Malformed)
        }
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { names: &self.names, shape: &self.shape, values: &self.values }
    }
}

/// A value with no members. Floats are their bits, so that equal means equal in a hash.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar<'a> {
    Word(&'a str),
    Unsigned(u128),
    Signed(i128),
    PointerSized(i128),
    Fixed(Fixed),
    Wide(Wide),
    F32(u32),
    F64(u64),
    Char(char),
    Str(&'a str),
}

impl Scalar<'_> {
    pub(super) fn is_nan(self) -> bool {
        match self {
            Self::F32(bits) => f32::from_bits(bits).is_nan(),
            Self::F64(bits) => f64::from_bits(bits).is_nan(),
            _ => false,
        }
    }
}

impl fmt::Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Word(word) => f.write_str(word),
            Self::Unsigned(number) => number.fmt(f),
            Self::Signed(number) | Self::PointerSized(number) => number.fmt(f),
            Self::Fixed(number) => number.fmt(f),
            Self::Wide(number) => number.fmt(f),
            Self::F32(bits) if self.is_nan() => write!(f, "NaN({bits:#x})"),
            Self::F64(bits) if self.is_nan() => write!(f, "NaN({bits:#x})"),
            // `Debug` gives enough digits to tell any two floats apart, and the sign of a zero.
            Self::F32(bits) => write!(f, "{:?}", f32::from_bits(bits)),
            Self::F64(bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Self::Char(letter) => write!(f, "{letter:?}"),
            Self::Str(text) => write!(f, "{text:?}"),
        }
    }
}

/// A value with members, which follow its head.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Seq {
        len: usize,
    },
    /// Also an array, since serde makes no difference.
    Tuple,
    TupleStruct,
    Struct,
    Map,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body<'a> {
    Scalar(Scalar<'a>),
    Container(Container),
}

/// How a value begins. It displays as the field at the value's own path: `Some(3)` for a scalar,
/// and only `Some` for a container.
pub(super) struct Head<'a> {
    /// The variants that hold the body, from the outside in.
    variants: Vec<&'a str>,
    pub(super) body: Body<'a>,
}

impl<'a> Head<'a> {
    /// A container is no field itself, unless a variant holds it.
    pub(super) fn field(&self) -> Option<&dyn fmt::Display> {
        (self.scalar().is_some() || !self.variants.is_empty()).then_some(self)
    }

    pub(super) fn has_same_field(&self, other: &Self) -> bool {
        self.scalar() == other.scalar() && self.variants == other.variants
    }

    fn scalar(&self) -> Option<Scalar<'a>> {
        match self.body {
            Body::Scalar(scalar) => Some(scalar),
            Body::Container(_) => None,
        }
    }
}

impl fmt::Display for Head<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (innermost, outer) = match (self.scalar(), self.variants.split_last()) {
            (Some(scalar), _) => (scalar, &self.variants[..]),
            (None, Some((last, outer))) => (Scalar::Word(last), outer),
            (None, None) => return Ok(()),
        };
        outer.iter().try_for_each(|variant| write!(f, "{variant}("))?;
        innermost.fmt(f)?;
        outer.iter().try_for_each(|_| f.write_str(")"))
    }
}

/// What is left to read of a packed value.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    names: &'a [String],
    shape: &'a [u8],
    values: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub(super) fn head(&mut self) -> Head<'a> {
        let mut variants = Vec::new();
        while self.takes(tag::VARIANT) {
            variants.push(self.name().expect(WELL_FORMED));
        }
        Head { variants, body: self.body().expect(WELL_FORMED) }
    }

    /// Leaves the container if it has no more members.
    pub(super) fn takes_end(&mut self) -> bool {
        self.takes(tag::END)
    }

    /// The name of a struct's next member.
    pub(super) fn field_name(&mut self) -> &'a str {
        self.try_field_name().expect(WELL_FORMED)
    }

    /// Passes one whole value.
    pub(super) fn skip(&mut self) {
        self.try_skip(usize::MAX).expect(WELL_FORMED);
    }

    fn try_skip(&mut self, depth: usize) -> Result<(), Malformed> {
        let mut depth = depth.checked_sub(1).ok_or(Malformed)?;
        let mut variants = 0;
        while self.takes(tag::VARIANT) {
            self.name()?;
            variants += 1;
        }
        // A variant and its members are one level of a state.
        depth = depth.checked_sub(variants.max(1) - 1).ok_or(Malformed)?;
        let Body::Container(container) = self.body()? else { return Ok(()) };
        while !self.takes_end() {
            match container {
                Container::Struct => _ = self.try_field_name()?,
                Container::Map => self.try_skip(depth)?,
                _ => {}
            }
            self.try_skip(depth)?;
        }
        Ok(())
    }

    fn try_field_name(&mut self) -> Result<&'a str, Malformed> {
        if self.takes(tag::FIELD) { self.name() } else { Err(Malformed) }
    }

    fn takes(&mut self, tag: u8) -> bool {
        let is_next = self.shape.first() == Some(&tag);
        self.shape = &self.shape[usize::from(is_next)..];
        is_next
    }

    fn name(&mut self) -> Result<&'a str, Malformed> {
        let index: usize = narrow(take_varint(&mut self.shape)?)?;
        self.names.get(index).map(String::as_str).ok_or(Malformed)
    }

    fn body(&mut self) -> Result<Body<'a>, Malformed> {
        let [tag] = take_array(&mut self.shape)?;
        Ok(Body::Container(match tag {
            tag::SEQ => Container::Seq { len: narrow(take_varint(&mut self.values)?)? },
            tag::TUPLE => Container::Tuple,
            tag::TUPLE_STRUCT => Container::TupleStruct,
            tag::STRUCT => Container::Struct,
            tag::MAP => Container::Map,
            _ => return self.scalar(tag).map(Body::Scalar),
        }))
    }

    fn scalar(&mut self, tag: u8) -> Result<Scalar<'a>, Malformed> {
        let values = &mut self.values;
        Ok(match tag {
            tag::WORD => Scalar::Word(self.name()?),
            tag::BYTE => Scalar::Unsigned(u8::from_le_bytes(take_array(values)?).into()),
            tag::UNSIGNED => Scalar::Unsigned(take_varint(values)?),
            tag::SIGNED => Scalar::Signed(take_signed(values)?),
            tag::POINTER_SIZED => Scalar::PointerSized(take_signed(values)?),
            tag::FIXED => Scalar::Fixed(Fixed::from_bits(narrow(take_signed(values)?)?)),
            tag::WIDE => Scalar::Wide(Wide::from_bits(narrow(take_signed(values)?)?)),
            tag::F32 => Scalar::F32(u32::from_le_bytes(take_array(values)?)),
            tag::F64 => Scalar::F64(u64::from_le_bytes(take_array(values)?)),
            tag::CHAR => Scalar::Char(narrow(narrow::<_, u32>(take_varint(values)?)?)?),
            tag::STR => {
                let len = narrow(take_varint(values)?)?;
                let text;
                (text, *values) = values.split_at_checked(len).ok_or(Malformed)?;
                Scalar::Str(std::str::from_utf8(text).map_err(|_| Malformed)?)
            }
            _ => return Err(Malformed),
        })
    }
}

fn narrow<T, U: TryFrom<T>>(number: T) -> Result<U, Malformed> {
    U::try_from(number).map_err(|_| Malformed)
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Malformed> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
    *bytes = rest;
    Ok(*first)
}

fn take_varint(bytes: &mut &[u8]) -> Result<u128, Malformed> {
    let (mut value, mut shift) = (0, 0);
    while shift < u128::BITS {
        let [byte] = take_array(bytes)?;
        value |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
    Err(Malformed)
}

fn take_signed(bytes: &mut &[u8]) -> Result<i128, Malformed> {
    take_varint(bytes).map(|zigzag| (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128))
}
