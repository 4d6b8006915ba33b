//! The core's maths. No operation of it panics, so none needs the guard of `boundary`.

mod number;
pub(crate) mod random;
mod vector;
