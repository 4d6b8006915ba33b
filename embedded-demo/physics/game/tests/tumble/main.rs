//! Tumble in the lab and in the determinism checker.

mod determinism;
mod matches;
