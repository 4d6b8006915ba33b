//! Plays another device over a serial line. One of the two is given `hosts=true`.

#![no_std]
#![no_main]

use fdsync_embassy::{Serial, Storage};
use fdsync_firmware::{board, game, parameters};

const MAX_DATAGRAM: u16 = 200;

static STORAGE: Storage<{ 74 * 1024 }> = Storage::new();

#[cortex_m_rt::entry]
fn start() -> ! {
    board::run(|spawner| spawner.spawn(main().unwrap()))
}

#[embassy_executor::task]
async fn main() {
    let mut memory = defmt::unwrap!(STORAGE.take());
    let (reader, writer) = board::uart::start();
    let line = defmt::unwrap!(Serial::new(&mut memory, reader, writer, MAX_DATAGRAM));
    let settings = game::settings().with_max_datagram(MAX_DATAGRAM);
    if parameters::optional("hosts").unwrap_or(false) {
        game::host(memory, line, settings).await
    } else {
        game::join(memory, line, (), settings).await
    }
}
