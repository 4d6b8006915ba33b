//! The built command, run as a user runs it, on loopback.

mod kit;
mod matches;
mod mistakes;
mod proxy;
