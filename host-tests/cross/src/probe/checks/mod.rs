//! One file for each column of the table, and what they share.

pub(crate) mod arena;
mod arguments;
mod digest;
pub(crate) mod math;
pub(crate) mod planted;
pub(crate) mod random;
pub(crate) mod replay;
pub(crate) mod store;
pub(crate) mod wire;
