//! QEMU's mps2-an386, and what semihosting lends it of the desktop. The drivers do only what the
//! emulated chips need.

pub mod clock;
pub(crate) mod display;
mod executor;
mod interrupts;
mod lan9118;
mod memmove;
mod registers;
pub mod uart;

use cortex_m_rt::{ExceptionFrame, STACK_PAINT_VALUE, exception};
use defmt_semihosting as _;
use embassy_executor::Spawner;
use embassy_net::Runner;
use fdsync_embassy::{StaticMemory, Udp};
use semihosting::fs::File;
use semihosting::io::Read;
use semihosting::process;

pub use executor::run;

use self::lan9118::Lan9118;
use crate::network::{self, Buffered, GUEST};

/// Switches the Ethernet chip on, and listens on `port`; on any for 0. Call this once.
pub fn start_udp(spawner: Spawner, memory: &mut StaticMemory, port: u16) -> Udp {
    let (udp, runner) = defmt::unwrap!(network::open(memory, Lan9118::start(), GUEST, port));
    spawner.spawn(serve_network(runner).unwrap());
    udp
}

#[embassy_executor::task]
async fn serve_network(mut runner: Runner<'static, Buffered<Lan9118>>) {
    runner.run().await
}

/// Fills `bytes` from the desktop's generator, since the board has none.
pub fn fill_random(bytes: &mut [u8]) {
    if File::open(c"/dev/urandom").and_then(|mut source| source.read_exact(bytes)).is_err() {
        defmt::panic!("there is no source of entropy");
    }
}

/// Logs how deep the stack has been, and stops QEMU with success.
pub fn power_off() -> ! {
    defmt::info!("stack: {=usize} bytes", stack_high_water());
    process::exit(0)
}

/// The start-up code paints the stack, so the lowest word without paint is the deepest one used.
fn stack_high_water() -> usize {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = ((&raw const _stack_end).addr(), (&raw const _stack_start).addr());
    let is_used = |&address: &usize| {
        // SAFETY: the linker script reserves these aligned words for the stack, and all are set.
        unsafe { (address as *const u32).read_volatile() != STACK_PAINT_VALUE }
    };
    (bottom..top).step_by(size_of::<u32>()).find(is_used).map_or(0, |deepest| top - deepest)
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    defmt::panic!("hard fault at {=u32:#x}", frame.pc())
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    // Unless something reads them, the messages and places of all panics are left out of flash.
    if cfg!(debug_assertions) {
        defmt::panic!("{}", defmt::Display2Format(panic))
    }
    defmt::panic!("a panic; a build with debug assertions says where")
}

#[defmt::panic_handler]
fn fail() -> ! {
    process::exit(1)
}
