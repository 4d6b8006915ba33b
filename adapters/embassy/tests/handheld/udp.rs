//! `Udp` on a real embassy-net stack, whose cable leads to nobody.

use std::cell::RefCell;
use std::task::Context;

use embassy_net::driver::{Capabilities, Driver, HardwareAddress, LinkState, RxToken, TxToken};
use embassy_net::{Config, IpEndpoint, Ipv4Address, Ipv4Cidr, StackResources, StaticConfigV4};
use embassy_time::Timer;
use fdsync_embassy::{Link, Udp};

use crate::support::{beside, memory, run};

/// Keeps the frames that are sent.
#[derive(Clone, Copy)]
struct Cable(&'static RefCell<Vec<Vec<u8>>>);

impl Driver for Cable {
    type RxToken<'a> = Self;
    type TxToken<'a> = Self;

    fn receive(&mut self, _: &mut Context) -> Option<(Self, Self)> {
        None
    }

    fn transmit(&mut self, _: &mut Context) -> Option<Self> {
        Some(*self)
    }

    fn link_state(&mut self, _: &mut Context) -> LinkState {
        LinkState::Up
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = Capabilities::default();
        capabilities.max_transmission_unit = 1514;
        capabilities
    }

    fn hardware_address(&self) -> HardwareAddress {
        HardwareAddress::Ethernet([2, 0, 0, 0, 0, 1])
    }
}

impl RxToken for Cable {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, read: F) -> R {
        read(&mut [])
    }
}

impl TxToken for Cable {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, write: F) -> R {
        let mut frames = self.0.borrow_mut();
        write(frames.push_mut(vec![0; len]))
    }
}

#[test]
fn a_datagram_for_a_device_that_is_not_there_holds_up_the_others_for_a_second_only() {
    const SOURCE_PORT: std::ops::Range<usize> = 34..36;
    let cable = Cable(Box::leak(Box::default()));
    let config = Config::ipv4_static(StaticConfigV4 {
        address: Ipv4Cidr::new(Ipv4Address::new(192, 0, 2, 1), 24),
        gateway: None,
        dns_servers: Default::default(),
    });
    run(async {
        let resources = Box::leak(Box::new(StackResources::<1>::new()));
        let (stack, mut runner) = embassy_net::new(cable, config, resources, 0);
        let mut udp = Udp::bind(&mut memory(), stack, 7000).unwrap();
        let story = async {
            udp.send(&IpEndpoint::new(Ipv4Address::new(192, 0, 2, 9).into(), 7000), b"absent");
            for _ in 0..22 {
                // A broadcast needs no neighbour to answer.
                udp.send(&IpEndpoint::new(Ipv4Address::BROADCAST.into(), 7000), b"present");
                Timer::after_millis(50).await;
            }
        };
        beside(runner.run(), story).await;
    });
    let last = cable.0.borrow_mut().pop().unwrap();
    assert!(last.ends_with(b"present"), "the last frame: {last:x?}");
    assert_eq!(last[SOURCE_PORT], 7000u16.to_be_bytes());
}
