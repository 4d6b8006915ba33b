//! Prints what a game computes, so that `host-tests/cross/run` can compare it across processors.
//!
//! A log is text. [`begin`] opens a check, and each line after it is `place: value`. The script
//! names the place of the first line that differs from x86-64's. A panic fails the check.

#![cfg_attr(target_os = "none", no_std)]

mod console;
mod matches;

pub use console::{Console, begin};
pub use matches::{log_match, print_match};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/determinism.md")]
struct Manual;
