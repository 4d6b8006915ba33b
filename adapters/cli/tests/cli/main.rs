//! The built command, run as a user runs it, on loopback.

mod files;
mod kit;
mod matches;
mod mistakes;
mod proxy;
mod recovery;
