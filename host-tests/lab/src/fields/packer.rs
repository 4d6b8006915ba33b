//! The serializer that packs a value.

use std::any::type_name;
use std::collections::BTreeMap;

use fdsync_core::math::{Fixed, Wide};
use serde::ser::{self, Serialize, Serializer};

use super::FlattenError;
use super::packed::{Packed, tag};

type Done = Result<(), FlattenError>;

const RECENT_NAMES: usize = 251;

impl Packed {
    pub(crate) fn of<T: Serialize + ?Sized>(value: &T) -> Result<Self, FlattenError> {
        let mut packer = Packer {
            packed: Self { names: Vec::new(), shape: Vec::new(), values: Vec::new() },
            indices: BTreeMap::new(),
            recent: [None; RECENT_NAMES],
            type_name: "",
            signed_tag: tag::SIGNED,
        };
        packer.visit(value)?;
        Ok(packer.packed)
    }
}

struct Packer {
    packed: Packed,
    indices: BTreeMap<&'static str, usize>,
    /// Indices by the address of the name, which spares most searches.
    recent: [Option<(&'static str, usize)>; RECENT_NAMES],
    /// The innermost type entered. serde passes a `usize` on as a `u64`, so only this tells.
    type_name: &'static str,
    /// The core's numbers serialize as their bits, which tell a reader little.
    signed_tag: u8,
}

impl Packer {
    fn visit<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.type_name = type_name::<T>();
        value.serialize(self)
    }

    fn name(&mut self, tag: u8, name: &'static str) {
        let recent = &mut self.recent[name.as_ptr() as usize % RECENT_NAMES];
        let index = match *recent {
            Some((known, index)) if std::ptr::eq(known, name) => index,
            _ => *self.indices.entry(name).or_insert_with(|| {
                self.packed.names.push(name.into());
                self.packed.names.len() - 1
            }),
        };
        *recent = Some((name, index));
        self.packed.shape.push(tag);
        push_varint(&mut self.packed.shape, index as u128);
    }

    fn word(&mut self, word: &'static str) -> Done {
        self.name(tag::WORD, word);
        Ok(())
    }

    fn bytes(&mut self, tag: u8, bytes: &[u8]) -> Done {
        self.packed.shape.push(tag);
        self.packed.values.extend_from_slice(bytes);
        Ok(())
    }

    fn varint(&mut self, tag: u8, value: u128) -> Done {
        self.packed.shape.push(tag);
        push_varint(&mut self.packed.values, value);
        Ok(())
    }

    fn unsigned(&mut self, value: u128) -> Done {
        self.varint(tag::UNSIGNED, value)
    }

    fn signed(&mut self, value: i128) -> Done {
        self.varint(self.signed_tag, zigzag(value))
    }

    fn is_pointer_sized(&self) -> bool {
        let is_size = |name| matches!(name, "usize" | "isize" | "AtomicUsize" | "AtomicIsize");
        !matches!(self.type_name, "u64" | "&u64" | "i64" | "&i64")
            && self.type_name.split(|letter: char| !letter.is_alphanumeric()).any(is_size)
    }

    fn open(&mut self, tag: u8) -> Result<&mut Self, FlattenError> {
        self.packed.shape.push(tag);
        Ok(self)
    }
}

fn zigzag(value: i128) -> u128 {
    ((value << 1) ^ (value >> 127)) as u128
}

fn push_varint(out: &mut Vec<u8>, mut value: u128) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

macro_rules! integers {
    ($how:ident: $($method:ident $type:ty),*) => {
        $(fn $method(self, value: $type) -> Done {
            self.$how(value.into())
        })*
    };
}

impl<'a> Serializer for &'a mut Packer {
    type Ok = ();
    type Error = FlattenError;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(signed: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i128 i128);
    integers!(unsigned: serialize_u16 u16, serialize_u32 u32, serialize_u128 u128);

    /// As postcard, so that a type takes the form that is hashed.
    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_bool(self, value: bool) -> Done {
        self.word(if value { "true" } else { "false" })
    }

    fn serialize_u8(self, value: u8) -> Done {
        self.bytes(tag::BYTE, &[value])
    }

    fn serialize_u64(self, value: u64) -> Done {
        if self.is_pointer_sized() {
            return self.varint(tag::POINTER_SIZED, zigzag(value.into()));
        }
        self.unsigned(value.into())
    }

    fn serialize_i64(self, value: i64) -> Done {
        if self.is_pointer_sized() {
            return self.varint(tag::POINTER_SIZED, zigzag(value.into()));
        }
        self.signed(value.into())
    }

    fn serialize_f32(self, value: f32) -> Done {
        self.bytes(tag::F32, &value.to_le_bytes())
    }

    fn serialize_f64(self, value: f64) -> Done {
        self.bytes(tag::F64, &value.to_le_bytes())
    }

    fn serialize_char(self, value: char) -> Done {
        self.varint(tag::CHAR, value.into())
    }

    fn serialize_str(self, text: &str) -> Done {
        push_varint(&mut self.packed.values, text.len() as u128);
        self.bytes(tag::STR, text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        self.varint(tag::SEQ, bytes.len() as u128)?;
        self.packed.shape.resize(self.packed.shape.len() + bytes.len(), tag::BYTE);
        self.bytes(tag::END, bytes)
    }

    fn serialize_none(self) -> Done {
        self.word("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        self.serialize_newtype_variant("Option", 1, "Some", value)
    }

    fn serialize_unit(self) -> Done {
        self.word("()")
    }

    fn serialize_unit_struct(self, name: &'static str) -> Done {
        self.word(name)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.word(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        let outer = self.type_name.trim_start_matches('&');
        if outer == type_name::<Fixed>() {
            self.signed_tag = tag::FIXED;
        } else if outer == type_name::<Wide>() {
            self.signed_tag = tag::WIDE;
        }
        let done = self.visit(value);
        self.signed_tag = tag::SIGNED;
        done
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        self.name(tag::VARIANT, variant);
        self.visit(value)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Items<'a>, FlattenError> {
        let (promised, start) = (len.unwrap_or_default(), self.packed.values.len());
        self.varint(tag::SEQ, promised as u128)?;
        Ok(Items { len_at: start..self.packed.values.len(), packer: self, promised, count: 0 })
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, FlattenError> {
        self.open(tag::TUPLE)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, FlattenError> {
        self.open(tag::TUPLE_STRUCT)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, FlattenError> {
        self.name(tag::VARIANT, variant);
        self.open(tag::TUPLE_STRUCT)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, FlattenError> {
        self.open(tag::MAP)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, FlattenError> {
        self.open(tag::STRUCT)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, FlattenError> {
        self.name(tag::VARIANT, variant);
        self.open(tag::STRUCT)
    }
}

/// The items of a sequence, whose length may not be known before the last.
struct Items<'a> {
    packer: &'a mut Packer,
    len_at: std::ops::Range<usize>,
    promised: usize,
    count: usize,
}

impl ser::SerializeSeq for Items<'_> {
    type Ok = ();
    type Error = FlattenError;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.count += 1;
        self.packer.visit(value)
    }

    fn end(self) -> Done {
        if self.count != self.promised {
            let mut len = Vec::new();
            push_varint(&mut len, self.count as u128);
            self.packer.packed.values.splice(self.len_at, len);
        }
        self.packer.bytes(tag::END, &[])
    }
}

macro_rules! members {
    ($trait:ident: $($method:ident($($name:ident)?)),*) => {
        impl ser::$trait for &mut Packer {
            type Ok = ();
            type Error = FlattenError;

            $(fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($name: &'static str,)?
                value: &T,
            ) -> Done {
                $(self.name(tag::FIELD, $name);)?
                self.visit(value)
            })*

            fn end(self) -> Done {
                self.bytes(tag::END, &[])
            }
        }
    };
}

members!(SerializeTuple: serialize_element());
members!(SerializeTupleStruct: serialize_field());
members!(SerializeTupleVariant: serialize_field());
members!(SerializeStruct: serialize_field(name));
members!(SerializeStructVariant: serialize_field(name));
members!(SerializeMap: serialize_key(), serialize_value());
