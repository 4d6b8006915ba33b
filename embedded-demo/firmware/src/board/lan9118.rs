//! The Ethernet chip. A real one also needs its PHY set up and its bus timing kept.

use core::task::Waker;

use embassy_sync::waitqueue::AtomicWaker;

use super::registers::{Register, enable_interrupt};
use crate::network::Ethernet;

pub(super) const INTERRUPT: u16 = 13;

const BASE: usize = 0x4020_0000;
const RX_DATA: Register = Register(BASE);
const TX_DATA: Register = Register(BASE + 0x20);
const RX_STATUS: Register = Register(BASE + 0x40);
const TX_STATUS: Register = Register(BASE + 0x48);
const IRQ_CFG: Register = Register(BASE + 0x54);
const INT_STS: Register = Register(BASE + 0x58);
const INT_EN: Register = Register(BASE + 0x5c);
const TX_CFG: Register = Register(BASE + 0x70);
const RX_FIFO_INF: Register = Register(BASE + 0x7c);
const MAC_CSR_CMD: Register = Register(BASE + 0xa4);
const MAC_CSR_DATA: Register = Register(BASE + 0xa8);

const MAC_CR: u32 = 1;
const MAC_ADDRH: u32 = 2;
const MAC_ADDRL: u32 = 3;

const MAC_BUSY: u32 = 1 << 31;
const MAC_SEND_AND_RECEIVE: u32 = 0b1100;
const IRQ_ON_ACTIVE_HIGH: u32 = 0x111;
const INT_RECEIVED: u32 = 1 << 3;
const TX_ON: u32 = 1 << 1;
const TX_WHOLE_FRAME: u32 = 0x3000;
const CHECKSUM_LEN: usize = 4;

/// Locally administered. Each guest is alone on its emulated network.
const ADDRESS: [u8; 6] = [0x02, 0, 0, 0, 0, 0x01];

static RECEIVER: AtomicWaker = AtomicWaker::new();

/// The chip, switched on.
pub(super) struct Lan9118(());

impl Lan9118 {
    /// Switches it on. Call this once.
    pub(super) fn start() -> Self {
        let [a, b, c, d, e, f] = ADDRESS;
        write_mac(MAC_ADDRL, u32::from_le_bytes([a, b, c, d]));
        write_mac(MAC_ADDRH, u32::from_le_bytes([e, f, 0, 0]));
        IRQ_CFG.write(IRQ_ON_ACTIVE_HIGH);
        INT_EN.write(INT_RECEIVED);
        TX_CFG.write(TX_ON);
        write_mac(MAC_CR, MAC_SEND_AND_RECEIVE);
        enable_interrupt(INTERRUPT);
        Self(())
    }
}

fn write_mac(register: u32, value: u32) {
    MAC_CSR_DATA.write(value);
    MAC_CSR_CMD.write(MAC_BUSY | register);
    while MAC_CSR_CMD.read() & MAC_BUSY != 0 {}
}

pub(super) extern "C" fn on_interrupt() {
    INT_STS.write(INT_RECEIVED);
    RECEIVER.wake();
}

impl Ethernet for Lan9118 {
    fn address(&self) -> [u8; 6] {
        ADDRESS
    }

    fn receive(&mut self, waker: &Waker, frame: &mut [u8]) -> Option<usize> {
        RECEIVER.register(waker);
        let waiting_frames = RX_FIFO_INF.read() >> 16 & 0xff;
        if waiting_frames == 0 {
            return None;
        }
        let len = (RX_STATUS.read() >> 16 & 0x3fff) as usize;
        // Every word must be read, even of a frame that is too long to keep.
        let mut places = frame.as_chunks_mut().0.iter_mut();
        for _ in 0..len.div_ceil(4) {
            let word = RX_DATA.read().to_le_bytes();
            places.next().into_iter().for_each(|place| *place = word);
        }
        Some(if len <= frame.len() { len.saturating_sub(CHECKSUM_LEN) } else { 0 })
    }

    fn send(&mut self, frame: &[u8]) {
        TX_DATA.write(TX_WHOLE_FRAME | frame.len() as u32);
        TX_DATA.write(frame.len() as u32);
        for bytes in frame.chunks(4) {
            TX_DATA.write(bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
        }
        // Unread reports would fill their queue.
        TX_STATUS.read();
    }
}
