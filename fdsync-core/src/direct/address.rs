//! Addresses on the wire: those of IPv6, or of IPv4 mapped into them, and a port.

use core::net::{IpAddr, Ipv6Addr, SocketAddr};

pub(crate) const ADDRESS_LEN: usize = 18;
/// How many a player may name, besides the one that it is seen at.
pub(crate) const MAX_OWN_ADDRESSES: usize = 3;

pub(crate) type AddressBytes = heapless::Vec<u8, { (MAX_OWN_ADDRESSES + 1) * ADDRESS_LEN }, u8>;

fn write_address(address: SocketAddr) -> [u8; ADDRESS_LEN] {
    let ip = match address.ip() {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    let mut bytes = ip.octets().into_iter().chain(address.port().to_le_bytes());
    core::array::from_fn(|_| bytes.next().unwrap_or(0))
}

/// The first few of a player's own.
pub(crate) fn write_addresses(own: &[SocketAddr]) -> AddressBytes {
    own.iter().take(MAX_OWN_ADDRESSES).copied().flat_map(write_address).collect()
}

/// What the others are told of a player who is `seen` at one address and names its `own`. It may not
/// aim them at their own machines.
pub(crate) fn list_addresses(seen: Option<SocketAddr>, own: &[u8]) -> AddressBytes {
    let own = read_addresses(own).filter(|it| !it.ip().is_loopback()).take(MAX_OWN_ADDRESSES);
    seen.into_iter().chain(own).flat_map(write_address).collect()
}

/// Those that can be a player's.
pub(super) fn read_addresses(bytes: &[u8]) -> impl Iterator<Item = SocketAddr> + Clone {
    let all = bytes.as_chunks::<ADDRESS_LEN>().0.iter().map(|&[ip @ .., low, high]| {
        SocketAddr::new(Ipv6Addr::from(ip).to_canonical(), u16::from_le_bytes([low, high]))
    });
    all.filter(|it| {
        let is_local = match it.ip() {
            IpAddr::V4(ip) => ip.is_broadcast() || ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unicast_link_local(),
        };
        it.port() != 0 && !it.ip().is_unspecified() && !it.ip().is_multicast() && !is_local
    })
}

#[test]
fn a_player_cannot_name_a_group_a_link_or_the_others_own_machines() {
    let list = |own: [&str; 3]| {
        let own = write_addresses(&own.map(|it| it.parse().unwrap()));
        let told = list_addresses("127.0.0.1:9".parse().ok(), &own);
        Vec::from_iter(read_addresses(&told).map(|it| it.to_string()))
    };
    assert_eq!(list(["127.0.0.1:53", "224.0.0.1:5", "255.255.255.255:5"]), ["127.0.0.1:9"]);
    assert_eq!(list(["[::1]:53", "169.254.0.7:5", "10.0.0.7:0"]), ["127.0.0.1:9"]);
    assert_eq!(
        list(["10.0.0.7:5", "[fe80::1]:5", "[2001:db8::7]:6"]),
        ["127.0.0.1:9", "10.0.0.7:5", "[2001:db8::7]:6"]
    );
}
