//! The math module against `f64` and exact integer arithmetic.
//!
//! With `--nocapture`, each test of an error bound prints the worst error that it saw.

#![expect(clippy::disallowed_types, reason = "floats are the reference")]

mod angles;
mod golden;
mod numbers;
mod random;
mod samples;
mod sort;
mod transcendental;
mod vectors;
