//! embassy-net over anything that moves Ethernet frames.

use core::task::{Context, Waker};

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken, TxToken};
use embassy_net::{Config, Ipv4Address, Ipv4Cidr, Runner, StackResources, StaticConfigV4};
use fdsync_embassy::{Memory as _, OutOfMemory, StaticMemory, Udp};

/// The address that QEMU forwards ports to.
pub const GUEST: Ipv4Address = Ipv4Address::new(10, 0, 2, 15);
/// QEMU's name for the desktop's loopback.
pub const DESKTOP: Ipv4Address = Ipv4Address::new(10, 0, 2, 2);

const MAX_FRAME: usize = 1514;
/// With a checksum, in whole words.
const FRAME_BUFFER: usize = 1520;

/// A network chip that is always ready to send.
pub trait Ethernet {
    /// Its hardware address.
    fn address(&self) -> [u8; 6];
    /// Reads a frame and returns its length. If there is none, `waker` is woken by the next.
    fn receive(&mut self, waker: &Waker, frame: &mut [u8]) -> Option<usize>;
    /// Sends a frame.
    fn send(&mut self, frame: &[u8]);
}

/// Makes a stack with no gateway and no DNS, and one socket on it. A task must run the runner.
pub fn open<E: Ethernet>(
    memory: &mut StaticMemory,
    chip: E,
    address: Ipv4Address,
    port: u16,
) -> Result<(Udp, Runner<'static, Buffered<E>>), OutOfMemory> {
    let config = Config::ipv4_static(StaticConfigV4 {
        address: Ipv4Cidr::new(address, 24),
        gateway: None,
        dns_servers: Default::default(),
    });
    let (incoming, outgoing) = (memory.bytes(FRAME_BUFFER)?, memory.bytes(FRAME_BUFFER)?);
    let resources = &mut memory.table(1, StackResources::<1>::new)?[0];
    let mut seed = [0; 8];
    crate::board::fill_random(&mut seed);
    let driver = Buffered { chip, incoming, outgoing };
    let (stack, runner) = embassy_net::new(driver, config, resources, u64::from_le_bytes(seed));
    Ok((Udp::bind(memory, stack, port)?, runner))
}

/// A chip with a buffer each way, as embassy-net wants it.
pub struct Buffered<E> {
    chip: E,
    incoming: &'static mut [u8],
    outgoing: &'static mut [u8],
}

/// A frame that has arrived.
pub struct Incoming<'a>(&'a mut [u8]);

/// The right to send a frame.
pub struct Outgoing<'a, E>(&'a mut E, &'a mut [u8]);

impl RxToken for Incoming<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

impl<E: Ethernet> TxToken for Outgoing<'_, E> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, write: F) -> R {
        let Self(chip, buffer) = self;
        let result = write(&mut buffer[..len]);
        chip.send(&buffer[..len]);
        result
    }
}

impl<E: Ethernet> Driver for Buffered<E> {
    type RxToken<'a>
        = Incoming<'a>
    where
        E: 'a;
    type TxToken<'a>
        = Outgoing<'a, E>
    where
        E: 'a;

    fn receive(&mut self, context: &mut Context) -> Option<(Incoming<'_>, Outgoing<'_, E>)> {
        let len = self.chip.receive(context.waker(), self.incoming)?;
        Some((Incoming(&mut self.incoming[..len]), Outgoing(&mut self.chip, self.outgoing)))
    }

    fn transmit(&mut self, _: &mut Context) -> Option<Outgoing<'_, E>> {
        Some(Outgoing(&mut self.chip, self.outgoing))
    }

    fn link_state(&mut self, _: &mut Context) -> LinkState {
        LinkState::Up
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = MAX_FRAME;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet(self.chip.address())
    }
}
