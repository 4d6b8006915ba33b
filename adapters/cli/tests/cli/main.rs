//! The built command, run as a user runs it, on loopback.

mod config;
mod files;
#[cfg(target_os = "linux")]
mod flood;
mod kit;
mod matches;
mod mistakes;
mod monitor;
mod proxy;
mod range;
mod recovery;
#[cfg(unix)]
mod signals;
mod tokens;
mod websocket;
mod whiteboard;
