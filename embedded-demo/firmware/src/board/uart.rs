//! The first CMSDK UART, buffered both ways by its interrupts.

use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embedded_io_async::{ErrorType, Read, Write};

use super::registers::{Register, enable_interrupt};

pub(super) const RECEIVE_INTERRUPT: u16 = 0;
pub(super) const SEND_INTERRUPT: u16 = 1;

const BASE: usize = 0x4000_4000;
const DATA: Register = Register(BASE);
const STATE: Register = Register(BASE + 4);
const CONTROL: Register = Register(BASE + 8);
const CLEAR_INTERRUPTS: Register = Register(BASE + 12);
const BAUD_DIVIDER: Register = Register(BASE + 16);

const SEND: u32 = 1;
const RECEIVE: u32 = 1 << 1;
const BOTH_INTERRUPTS: u32 = 0b1100;

type Buffer = embassy_sync::pipe::Pipe<CriticalSectionRawMutex, 256>;
static INCOMING: Buffer = Buffer::new();
static OUTGOING: Buffer = Buffer::new();

/// Switches the port on, and returns its two halves. Call this once.
pub fn start() -> (impl Read, impl Write) {
    BAUD_DIVIDER.write(super::clock::TICKS_PER_MICRO * 1_000_000 / 115_200);
    CONTROL.write(SEND | RECEIVE | BOTH_INTERRUPTS);
    // QEMU offers the first byte only after a read.
    DATA.read();
    enable_interrupt(RECEIVE_INTERRUPT);
    enable_interrupt(SEND_INTERRUPT);
    (&INCOMING, Writer)
}

pub(super) extern "C" fn on_interrupt() {
    CLEAR_INTERRUPTS.write(SEND | RECEIVE);
    while STATE.read() & RECEIVE != 0 {
        // An overrun is one more kind of noise to the link.
        let _ = INCOMING.try_write(&[DATA.read() as u8]);
    }
    feed_transmitter();
}

fn feed_transmitter() {
    let mut byte = [0];
    while STATE.read() & SEND == 0 && OUTGOING.try_read(&mut byte).is_ok() {
        DATA.write(byte[0].into());
    }
}

struct Writer;

impl ErrorType for Writer {
    type Error = core::convert::Infallible;
}

impl Write for Writer {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        let count = OUTGOING.write(bytes).await;
        critical_section::with(|_| feed_transmitter());
        Ok(count)
    }

    /// The interrupt sends what is buffered unasked.
    async fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
