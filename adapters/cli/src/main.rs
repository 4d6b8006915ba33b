//! The fdsync command: a demo, a server, a player, the lab and a bad network.

fn main() {}
