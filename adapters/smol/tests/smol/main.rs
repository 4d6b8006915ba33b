//! The adapter over real loopback sockets.

mod allocation;
mod credentials;
mod kit;
mod replays;
mod server;
mod services;
mod session;
