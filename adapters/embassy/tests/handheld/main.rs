//! The adapter on embassy-time's mock driver, with links in memory.

mod matches;
mod memory;
mod radio;
mod serial;
mod store;
mod support;
#[cfg(feature = "udp")]
mod udp;
