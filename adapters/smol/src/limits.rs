//! What the adapter's limits have in common.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

#[cfg(feature = "websocket")]
pub(crate) fn check<T: Into<u64>>(
    setting: &'static str,
    value: T,
    limits: std::ops::RangeInclusive<T>,
) -> Result<(), fdsync_core::SetupError> {
    let (min, max) = limits.into_inner();
    let (value, min, max) = (value.into(), min.into(), max.into());
    if (min..=max).contains(&value) {
        Ok(())
    } else {
        Err(fdsync_core::SetupError::OutOfRange { setting, value, min, max })
    }
}

/// Whom a limit per address counts. With IPv6 one subscriber has a whole /64 to choose from.
pub(crate) fn subscriber_of(peer: SocketAddr) -> IpAddr {
    network_of(peer, 64)
}

/// A home is commonly given a /56.
pub(crate) fn household_of(peer: SocketAddr) -> IpAddr {
    network_of(peer, 56)
}

fn network_of(peer: SocketAddr, prefix: u32) -> IpAddr {
    match peer.ip().to_canonical() {
        IpAddr::V6(address) => {
            Ipv6Addr::from_bits(address.to_bits() >> (128 - prefix) << (128 - prefix)).into()
        }
        address => address,
    }
}

#[test]
fn a_subscriber_is_an_ipv4_address_or_an_ipv6_network() {
    let of = |text: &str| subscriber_of(text.parse().unwrap());
    assert_eq!(of("[2001:db8::1]:1"), of("[2001:db8::2]:2"));
    assert_ne!(of("[2001:db8::1]:1"), of("[2001:db8:0:1::1]:1"));
    assert_eq!(of("[::ffff:192.0.2.1]:1"), of("192.0.2.1:2"));
    assert_ne!(of("[::ffff:192.0.2.1]:1"), of("[::ffff:192.0.2.2]:1"));
    let home = |text: &str| household_of(text.parse().unwrap());
    assert_eq!(home("[2001:db8::1]:1"), home("[2001:db8:0:ff::1]:1"));
    assert_ne!(home("[2001:db8::1]:1"), home("[2001:db8:0:100::1]:1"));
}
