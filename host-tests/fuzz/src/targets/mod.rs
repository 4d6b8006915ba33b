//! Each target has `take`, which panics on a finding and returns whether the input got past every
//! seal and checksum, and `seeds`, inputs that this version of FDSync has made.

pub mod datagram;
pub mod desync_report;
pub mod lobby;
pub mod packet;
pub mod replay;
pub mod saved_store;
pub mod schema;
pub mod snapshot;
pub mod stored;
pub mod token;

pub struct Target {
    pub name: &'static str,
    pub take: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($name:ident),*) => {
        [$(Target { name: stringify!($name), take: $name::take, seeds: $name::seeds }),*]
    };
}

pub const ALL: [Target; 10] = targets![
    datagram,
    lobby,
    packet,
    token,
    snapshot,
    schema,
    replay,
    saved_store,
    stored,
    desync_report
];

#[test]
fn every_seed_gets_past_the_seals_and_checksums_and_nonsense_does_not() {
    for Target { name, take, seeds } in ALL {
        let seeds = seeds();
        assert!(!seeds.is_empty() && !take(b"?"), "{name}");
        for (index, seed) in seeds.iter().enumerate() {
            assert!(take(seed), "seed {index} of {name} is turned away");
        }
    }
}
