//! Tumble by itself, in the lab and in the determinism checker.

mod determinism;
mod matches;
mod rules;
