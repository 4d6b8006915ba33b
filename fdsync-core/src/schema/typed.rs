//! A schema that is declared in Rust, and whose fields therefore have types.

use core::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::rules::{self, PRESENCE, Rule, RuleEntry};
use crate::wire::value::shape::Shape;
use crate::wire::value::{Check, ValueError};

/// The kinds of objects that a game stores. It comes from [`schema!`](crate::schema!).
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub(super) kinds: &'static [KindSpec],
}

impl Schema {
    /// No store.
    pub const EMPTY: Self = Self { kinds: &[] };

    /// Whether it has no kinds, and its game therefore no store.
    pub const fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    pub(crate) fn merge_function(&self, kind: u8, field: u8) -> Option<MergeFunction> {
        self.kinds.get(usize::from(kind))?.fields.get(usize::from(field))?.function
    }

    pub(super) fn entries(self) -> impl Iterator<Item = RuleEntry> {
        self.kinds.iter().flat_map(|kind| {
            let rule = |field: &FieldSpec| field.rule.to_byte(kind.is_presence);
            let fields = kind.fields.iter().map(move |it| rules::entry(rule(it), it.name));
            let first = kind.fields.len() as u8 | if kind.is_presence { PRESENCE } else { 0 };
            core::iter::once(rules::entry(first, kind.name)).chain(fields)
        })
    }
}

/// A kind of object. [`schema!`](crate::schema!) implements it.
pub trait Kind {
    /// Its place in the schema, counted from 0.
    const INDEX: u8;
}

/// A field of one kind of object, which holds a `T`. [`schema!`](crate::schema!) declares it.
///
/// A value of another type does not compile:
///
/// ```compile_fail,E0277
/// fdsync_core::schema! { const SCHEMA; struct Player { LEVEL: u8 } }
///
/// fn promote<M: fdsync_core::Memory>(mut store: fdsync_core::Store<M>) {
///     store.set("ann", Player::LEVEL, "nine");
/// }
/// ```
#[derive(Debug)]
pub struct Field<T> {
    pub(crate) kind: u8,
    pub(crate) index: u8,
    pub(crate) check: Check,
    pub(super) holds: PhantomData<fn(T) -> T>,
}

impl<T: Serialize + DeserializeOwned> Field<T> {
    /// The field at these places of a [`DynamicSchema`](crate::DynamicSchema), taken to hold a `T`.
    pub const fn at(kind: u8, index: u8) -> Self {
        Self { kind, index, check: Check::of::<T>(), holds: PhantomData }
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

/// Takes the held value, the new one and a buffer, and returns the length of the result.
pub(super) type MergeFunction = fn(Option<&[u8]>, &[u8], &mut [u8]) -> Result<usize, ValueError>;

/// One kind, as the macro declares it.
#[derive(Clone, Copy, Debug)]
pub struct KindSpec {
    /// The name of its type.
    pub name: &'static str,
    /// Its objects live only while their owner is connected.
    pub is_presence: bool,
    /// In the order of their declaration.
    pub fields: &'static [FieldSpec],
}

/// One field, as the macro declares it.
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    pub(super) name: &'static str,
    pub(super) rule: Rule,
    pub(super) function: Option<MergeFunction>,
    pub(super) shape: Shape,
}
