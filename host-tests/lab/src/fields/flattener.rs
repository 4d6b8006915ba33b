//! The serializer that turns a value into fields.

use std::any::type_name;
use std::fmt::Debug;

use fdsync_core::math::{Fixed, Wide};
use serde::ser::{self, Serialize, Serializer};

use super::{Field, FlattenError};

type Done = Result<(), FlattenError>;

/// A kind of value that may differ between machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Hazard {
    /// `f32` or `f64`.
    Float,
    /// `usize` or `isize`.
    PointerSized,
}

#[derive(Default)]
pub(crate) struct Flattener {
    pub(crate) fields: Vec<Field>,
    pub(crate) hazards: Vec<(String, Hazard)>,
    path: String,
    /// The innermost type entered. serde passes a `usize` on as a `u64`, so only this tells.
    type_name: &'static str,
}

impl Flattener {
    /// Flattens `value`, with `root` before every path.
    pub(crate) fn of<T: Serialize + ?Sized>(root: &str, value: &T) -> Result<Self, FlattenError> {
        let mut flattener = Self::default();
        flattener.visit(root, value)?;
        Ok(flattener)
    }

    fn visit<T: Serialize + ?Sized>(&mut self, step: &str, value: &T) -> Done {
        let parent = self.path.len();
        self.path += self.joint(step);
        self.type_name = type_name::<T>().trim_start_matches('&');
        value.serialize(&mut *self)?;
        self.path.truncate(parent);
        Ok(())
    }

    /// A path does not start with a dot.
    fn joint<'a>(&self, step: &'a str) -> &'a str {
        if self.path.is_empty() { step.trim_start_matches('.') } else { step }
    }

    fn text(&mut self, text: impl ToString) -> Done {
        self.fields.push((self.path.clone(), text.to_string()));
        Ok(())
    }

    fn scalar(&mut self, value: impl Debug) -> Done {
        self.text(format!("{value:?}"))
    }

    fn float(&mut self, value: impl Debug, is_nan: bool, bits: u64) -> Done {
        self.hazards.push((self.path.clone(), Hazard::Float));
        if is_nan { self.text(format!("NaN({bits:#x})")) } else { self.scalar(value) }
    }

    fn word(&mut self, value: impl Debug) -> Done {
        let mut names = self.type_name.split(|letter: char| !letter.is_alphanumeric());
        if names.any(|name| matches!(name, "usize" | "isize" | "AtomicUsize" | "AtomicIsize")) {
            self.hazards.push((self.path.clone(), Hazard::PointerSized));
        }
        self.scalar(value)
    }

    /// Gives `Some(3)` for a scalar, and otherwise `Some` followed by the value's fields.
    fn wrapped<T: Serialize + ?Sized>(&mut self, variant: &str, value: &T) -> Done {
        let first = self.fields.len();
        self.visit("", value)?;
        match self.fields.get_mut(first) {
            Some((path, text)) if *path == self.path => *text = format!("{variant}({text})"),
            _ => self.fields.insert(first, (self.path.clone(), variant.into())),
        }
        Ok(())
    }

    fn members(&mut self) -> Result<Members<'_>, FlattenError> {
        Ok(Members { first: self.fields.len(), flattener: self, count: 0, keys: Vec::new() })
    }
}

macro_rules! scalars {
    ($how:ident: $($method:ident $type:ty),*) => {
        $(fn $method(self, value: $type) -> Done {
            self.$how(value)
        })*
    };
}

impl<'a> Serializer for &'a mut Flattener {
    type Ok = ();
    type Error = FlattenError;
    type SerializeSeq = Members<'a>;
    type SerializeTuple = Members<'a>;
    type SerializeTupleStruct = Members<'a>;
    type SerializeTupleVariant = Members<'a>;
    type SerializeMap = Members<'a>;
    type SerializeStruct = Members<'a>;
    type SerializeStructVariant = Members<'a>;

    scalars!(scalar: serialize_bool bool, serialize_char char, serialize_str &str);
    scalars!(scalar: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i128 i128);
    scalars!(scalar: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u128 u128);
    scalars!(word: serialize_i64 i64, serialize_u64 u64);

    /// As postcard, so that a type takes the form that is hashed.
    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_f32(self, value: f32) -> Done {
        self.float(value, value.is_nan(), value.to_bits().into())
    }

    fn serialize_f64(self, value: f64) -> Done {
        self.float(value, value.is_nan(), value.to_bits())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Done {
        self.text("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.wrapped("Some", value)
    }

    fn serialize_unit(self) -> Done {
        self.text("()")
    }

    fn serialize_unit_struct(self, name: &'static str) -> Done {
        self.text(name)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.text(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        let outer = self.type_name;
        self.visit("", value)?;
        // The core's numbers serialize as their bits, which tell a reader little.
        let Some((_, text)) = self.fields.last_mut() else { return Ok(()) };
        if let (true, Ok(bits)) = (outer == type_name::<Fixed>(), text.parse()) {
            *text = Fixed::from_bits(bits).to_string();
        } else if let (true, Ok(bits)) = (outer == type_name::<Wide>(), text.parse()) {
            *text = Wide::from_bits(bits).to_string();
        }
        Ok(())
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        self.wrapped(variant, value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Members<'a>, FlattenError> {
        self.members()
    }

    fn serialize_tuple(self, _: usize) -> Result<Members<'a>, FlattenError> {
        self.members()
    }

    fn serialize_tuple_struct(
        self,
        _: &'static str,
        _: usize,
    ) -> Result<Members<'a>, FlattenError> {
        self.members()
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Members<'a>, FlattenError> {
        self.text(variant)?;
        self.members()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members<'a>, FlattenError> {
        self.members()
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Members<'a>, FlattenError> {
        self.members()
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Members<'a>, FlattenError> {
        self.serialize_tuple_variant(name, index, variant, len)
    }
}

/// The parts of a sequence, a tuple, a struct or a map.
pub(crate) struct Members<'a> {
    flattener: &'a mut Flattener,
    /// Where their fields begin.
    first: usize,
    count: usize,
    keys: Vec<String>,
}

impl Members<'_> {
    fn next_index(&mut self) -> usize {
        self.count += 1;
        self.count - 1
    }

    /// Goes before the members, since a difference in it explains theirs.
    fn summary(self, step: &str, text: String) -> Done {
        let path = self.flattener.path.clone() + self.flattener.joint(step);
        self.flattener.fields.insert(self.first, (path, text));
        Ok(())
    }
}

macro_rules! members {
    ($trait:ident::$method:ident($($name:ident)?), |$this:ident| $step:expr, $end:expr) => {
        impl ser::$trait for Members<'_> {
            type Ok = ();
            type Error = FlattenError;

            fn $method<T: Serialize + ?Sized>(
                &mut $this,
                $($name: &'static str,)?
                value: &T,
            ) -> Done {
                let step = $step;
                $this.flattener.visit(&step, value)
            }

            fn end($this) -> Done {
                $end
            }
        }
    };
}

members!(SerializeSeq::serialize_element(), |self| format!("[{}]", self.next_index()), {
    let len = self.count.to_string();
    self.summary(".len()", len)
});
// serde makes no difference between an array and a tuple.
members!(SerializeTuple::serialize_element(), |self| format!("[{}]", self.next_index()), Ok(()));
members!(SerializeTupleStruct::serialize_field(), |self| format!(".{}", self.next_index()), Ok(()));
members!(
    SerializeTupleVariant::serialize_field(),
    |self| format!(".{}", self.next_index()),
    Ok(())
);
members!(SerializeStruct::serialize_field(name), |self| format!(".{name}"), Ok(()));
members!(SerializeStructVariant::serialize_field(name), |self| format!(".{name}"), Ok(()));

impl ser::SerializeMap for Members<'_> {
    type Ok = ();
    type Error = FlattenError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        let root = self.flattener.path.clone() + self.flattener.joint(".keys()");
        let Flattener { fields, hazards, .. } = Flattener::of(&root, key)?;
        let parts: Vec<_> = fields.into_iter().map(|(_, text)| text).collect();
        self.keys.push(parts.join(" "));
        self.flattener.hazards.extend(hazards);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let key = self.keys.last().map_or("", String::as_str);
        self.flattener.visit(&format!("[{key}]"), value)
    }

    fn end(self) -> Done {
        let keys = format!("[{}]", self.keys.join(", "));
        self.summary(".keys()", keys)
    }
}
