//! Uses a store with no heap: a guest writes it, and its host merges, saves and loads it.
//!
//! Both run in this image, at the two ends of the bench's lossy cable.

#![no_std]
#![no_main]

#[path = "bench/cable.rs"]
mod cable;

use defmt::unwrap;
use embassy_executor::Spawner;
use embassy_net::Runner;
use fdsync_embassy::{
    Frame, Game, Host, Key, Link, Name, Pairing, Schema, Session, Storage, Store, Udp, schema,
    small,
};
use fdsync_firmware::board::{self, fill_random};
use fdsync_firmware::network::{self, Buffered, DESKTOP, GUEST};
use serde::{Deserialize, Serialize};

use crate::cable::Plug;

const PORT: u16 = 7777;
const BOB: &str = "bob";

static STORAGE: Storage<{ 160 * 1024 }> = Storage::new();

schema! {
    const SCHEMA;
    struct Profile {
        NICK: Name [owner],
        BADGES: u32 [merge(|held, new| held.unwrap_or(0) | new)],
        RANK: u8 [room],
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Club;

impl Game for Club {
    type Input = ();
    const NAME: &'static str = "club 1";
    const SCHEMA: Schema = SCHEMA;

    fn step(&mut self, _: &mut Frame<'_, Self>) {}
}

#[cortex_m_rt::entry]
fn start() -> ! {
    board::run(set_up)
}

fn set_up(spawner: Spawner) {
    let memory = &mut unwrap!(STORAGE.take());
    let settings = small::settings(2).with_max_datagram(200).with_store(1024).with_max_value(64);
    let (config, mut key) = (small::client(settings), [0; 32]);
    fill_random(&mut key);
    let pairing = Pairing::new(Key::from_bytes(key), "club".parse().unwrap(), settings);
    let [hosts_plug, guests_plug] = cable::lay(spawner);

    let (udp, runner) = unwrap!(network::open(memory, hosts_plug, DESKTOP, PORT));
    let room = unwrap!(Host::open(memory, udp, &pairing, small::room(), fill_random));
    let session = Session::host(memory, room, "ann".parse().unwrap(), config, (), fill_random);
    spawner.spawn(run_network(runner).unwrap());
    spawner.spawn(host(unwrap!(session)).unwrap());
    let hosts_bytes = memory.used();

    let (udp, runner) = unwrap!(network::open(memory, guests_plug, GUEST, PORT));
    let token = unwrap!(pairing.token(BOB.parse().unwrap(), fill_random));
    let session =
        Session::connect(memory, udp, (DESKTOP, PORT).into(), token, config, (), fill_random);
    spawner.spawn(run_network(runner).unwrap());
    spawner.spawn(guest(unwrap!(session)).unwrap());
    defmt::info!("host: {} bytes, guest: {} bytes", hosts_bytes, memory.used() - hosts_bytes);
}

#[embassy_executor::task(pool_size = 2)]
async fn run_network(mut runner: Runner<'static, Buffered<Plug>>) {
    runner.run().await
}

#[embassy_executor::task]
async fn host(mut session: Session<Club, Host<Udp>>) {
    wait_for(&mut session, |store| store.get(BOB, Profile::BADGES) == Some(0b101)).await;
    let mut store = session.link().store();
    store.set(BOB, Profile::RANK, &1);
    store.commit().unwrap();
    // On a real device, this goes to flash.
    let mut file = heapless::Vec::<u8, 256>::new();
    session.link().save_store(|bytes| file.extend_from_slice(bytes).unwrap());
    defmt::info!("saved: {} bytes", file.len());

    wait_for(&mut session, |store| store.get(BOB, Profile::BADGES) == Some(0b111)).await;
    session.link().load_store(&file).unwrap();
    wait_for(&mut session, |_| false).await;
}

#[embassy_executor::task]
async fn guest(mut session: Session<Club, Udp>) {
    let nick: Name = "Bøb 山".parse().unwrap();
    wait_for(&mut session, |store| store.loading().is_none()).await;
    let mut store = session.store();
    store.create::<Profile>(BOB);
    store.set(BOB, Profile::NICK, &nick);
    for badge in [0b001, 0b100] {
        store.merge(BOB, Profile::BADGES, &badge);
        store.commit().unwrap();
    }
    wait_for(&mut session, |store| store.get(BOB, Profile::RANK) == Some(1)).await;

    let mut store = session.store();
    store.set(BOB, Profile::NICK, &"unsaved".parse().unwrap());
    store.merge(BOB, Profile::BADGES, &0b010);
    store.commit().unwrap();
    wait_for(&mut session, |store| store.get(BOB, Profile::NICK).as_ref() == Some(&nick)).await;
    defmt::assert_eq!(session.store().get(BOB, Profile::BADGES), Some(0b101));
    defmt::info!("the guest is back at what was saved");
    board::power_off()
}

async fn wait_for<L: Link>(session: &mut Session<Club, L>, holds: impl Fn(&Store<'_>) -> bool) {
    while !holds(&session.store()) {
        session.wait().await;
        session.update().await;
    }
}
