//! The adapter over real loopback sockets.

mod allocation;
mod credentials;
mod kit;
mod server;
mod session;
