//! Hosts a room at `port` and plays in it, over Ethernet.

#![no_std]
#![no_main]

use embassy_executor::Spawner;
use fdsync_embassy::Storage;
use fdsync_firmware::{board, game, parameters};

static STORAGE: Storage<{ 96 * 1024 }> = Storage::new();

#[cortex_m_rt::entry]
fn start() -> ! {
    board::run(|spawner| spawner.spawn(main(spawner).unwrap()))
}

#[embassy_executor::task]
async fn main(spawner: Spawner) {
    let mut memory = defmt::unwrap!(STORAGE.take());
    let udp = board::start_udp(spawner, &mut memory, parameters::required("port"));
    game::host(memory, udp, game::settings()).await
}
