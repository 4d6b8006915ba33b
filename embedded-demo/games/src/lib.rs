//! The demo games of FDSync and their drawing, for every front end.
//!
//! They use no heap and no floats, so a desktop and a microcontroller can play in one match.
//!
//! This crate is published only because the `fdsync` command needs it. It is outside FDSync's
//! promise of compatibility: any version may change anything in it.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(
        clippy::float_arithmetic,
        clippy::panic,
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::string_slice
    )
)]

pub mod arena;
mod paint;
pub mod range;
pub mod whiteboard;
