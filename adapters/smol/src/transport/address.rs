//! The forms that an address may take, and what each stands for.

use std::io::{self, ErrorKind};
use std::net::{
    IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6, ToSocketAddrs, UdpSocket,
};
use std::sync::Arc;

use super::any_address_for;
use crate::Error;

/// The most addresses of one name that are tried.
const MAX_ADDRESSES: usize = 16;

type Lookup = dyn Fn() -> io::Result<Vec<SocketAddr>> + Send + Sync;

/// Where a server is, in a form that can be looked up again.
#[derive(Clone)]
pub struct Addresses {
    lookup: Arc<Lookup>,
    can_change: bool,
}

/// An address: `"game.example:7777"`, `"[fe80::1%eth0]:7777"`, a host and a port, a [`SocketAddr`]
/// or a slice of them. Unlike [`ToSocketAddrs`] it keeps a name, which a reconnect looks up again.
pub trait ToAddresses {
    /// Checks the form. Nothing is looked up yet.
    fn to_addresses(&self) -> Result<Addresses, Error>;
}

impl Addresses {
    /// The addresses that a resolver of your own gives. After the first time, it is asked on a
    /// thread where it may block.
    pub fn from_resolver(resolver: impl ToSocketAddrs + Send + Sync + 'static) -> Self {
        Self {
            lookup: Arc::new(move || Ok(resolver.to_socket_addrs()?.collect())),
            can_change: true,
        }
    }

    fn fixed(addresses: Vec<SocketAddr>) -> Self {
        Self { lookup: Arc::new(move || Ok(addresses.clone())), can_change: false }
    }

    /// `host` is a name or an IP address, with no brackets.
    pub(super) fn of_host(host: &str, port: u16) -> Result<Self, &'static str> {
        if let Ok(ip) = host.parse::<IpAddr>() {
            return Ok(Self::fixed(vec![(ip, port).into()]));
        }
        if let Some((ip, zone)) = host.split_once('%') {
            let ip = ip.parse().map_err(|_| "only an IPv6 address can have a zone after %")?;
            if zone.is_empty() {
                return Err("the zone after % is empty");
            }
            let zone = zone.to_owned();
            let lookup = move || Ok(vec![SocketAddrV6::new(ip, port, 0, index_of(&zone)?).into()]);
            return Ok(Self { lookup: Arc::new(lookup), can_change: true });
        }
        check_name(host)?;
        Ok(Self::from_resolver((host.to_owned(), port)))
    }

    pub(crate) fn can_change(&self) -> bool {
        self.can_change
    }

    /// Gives at least one, and may block. The two families take turns. IPv4 begins, since servers
    /// on `0.0.0.0` and on `[::]` both answer it.
    pub(super) fn look_up(&self) -> io::Result<Vec<SocketAddr>> {
        let (mut found, mut counts) = (Vec::new(), [0; 2]);
        for address in (self.lookup)()? {
            if found.iter().all(|&(_, known)| known != address) {
                let count = &mut counts[usize::from(address.is_ipv6())];
                *count += 1;
                found.push(((*count, address.is_ipv6()), address));
            }
        }
        if found.is_empty() {
            return Err(io::Error::new(ErrorKind::NotFound, "the name has no address"));
        }
        found.sort();
        Ok(found.into_iter().map(|(_, address)| address).take(MAX_ADDRESSES).collect())
    }
}

/// Looks up one address, which may block: the first to which this machine has a route, if any.
pub fn resolve(address: impl ToAddresses) -> Result<SocketAddr, Error> {
    let found = address.to_addresses()?.look_up().map_err(Error::Address)?;
    // Connecting a UDP socket sends nothing.
    let has_route = |&to: &_| UdpSocket::bind(any_address_for(to))?.connect(to);
    Ok(found.iter().copied().find(|to| has_route(to).is_ok()).unwrap_or(found[0]))
}

/// Splits `HOST:PORT`, `[IPV6]:PORT` or either with no port. The host loses its brackets.
pub(super) fn split(text: &str) -> Result<(&str, Option<u16>), &'static str> {
    let (host, port) = match text.strip_prefix('[') {
        Some(rest) => {
            let (host, rest) = rest.split_once(']').ok_or("its [ has no ]")?;
            if host.split_once('%').map_or(host, |(ip, _)| ip).parse::<Ipv6Addr>().is_err() {
                return Err("what is in its brackets is not an IPv6 address");
            }
            let port = rest.strip_prefix(':').or(rest.is_empty().then_some(""));
            (host, port.ok_or("only a colon and a port may follow its ]")?)
        }
        None => text.rsplit_once(':').unwrap_or((text, "")),
    };
    let port = (!port.is_empty()).then(|| port.parse()).transpose();
    Ok((host, port.map_err(|_| "its port is not a number up to 65535")?))
}

fn check_name(name: &str) -> Result<(), &'static str> {
    let is_numeric = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let parts = || name.split('.');
    let is_stray = |c: char| c.is_whitespace() || c.is_control() || "/\\@[]?#\u{feff}".contains(c);
    if name.is_empty() {
        Err("it has no host")
    } else if name.contains(':') {
        Err("an IPv6 address goes in brackets, before the port")
    } else if name.contains(is_stray) {
        Err("its host has a character that no name has")
    } else if is_numeric && parts().count() >= 4 && parts().any(|it| it.parse::<u8>().is_err()) {
        Err("an IPv4 address is four numbers up to 255")
    } else {
        Ok(())
    }
}

/// The number of the network interface that a zone names.
fn index_of(zone: &str) -> io::Result<u32> {
    zone.parse().or_else(|_| {
        // The system takes an interface's name only after a link-local address.
        match (format!("fe80::1%{zone}"), 0).to_socket_addrs().map(|mut found| found.next()) {
            Ok(Some(SocketAddr::V6(found))) if found.scope_id() != 0 => Ok(found.scope_id()),
            _ => {
                let cause = format!("its zone {zone:?} is not a network interface of this machine");
                Err(io::Error::new(ErrorKind::NotFound, cause))
            }
        }
    })
}

fn malformed(cause: &str) -> Error {
    let cause = format!("expected HOST:PORT, such as 127.0.0.1:7777 or [::1]:7777, but {cause}");
    Error::Address(io::Error::new(ErrorKind::InvalidInput, cause))
}

impl ToAddresses for str {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        if self.contains("://") {
            return Err(malformed("it is a URL"));
        }
        let (host, port) = split(self.trim()).map_err(malformed)?;
        (host, port.ok_or_else(|| malformed("it has no port"))?).to_addresses()
    }
}

impl ToAddresses for String {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        self.as_str().to_addresses()
    }
}

impl ToAddresses for (&str, u16) {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        let bare = self.0.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        Addresses::of_host(bare.unwrap_or(self.0), self.1).map_err(malformed)
    }
}

impl ToAddresses for (String, u16) {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        (self.0.as_str(), self.1).to_addresses()
    }
}

impl ToAddresses for [SocketAddr] {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        Ok(Addresses::fixed(self.into()))
    }
}

impl ToAddresses for Addresses {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        Ok(self.clone())
    }
}

impl<T: ToAddresses + ?Sized> ToAddresses for &T {
    fn to_addresses(&self) -> Result<Addresses, Error> {
        T::to_addresses(self)
    }
}

macro_rules! one_address {
    ($($form:ty),*) => {$(
        impl ToAddresses for $form {
            fn to_addresses(&self) -> Result<Addresses, Error> {
                Ok(Addresses::fixed(vec![(*self).into()]))
            }
        }
    )*};
}

one_address!(
    SocketAddr,
    SocketAddrV4,
    SocketAddrV6,
    (IpAddr, u16),
    (Ipv4Addr, u16),
    (Ipv6Addr, u16)
);

#[test]
fn the_families_take_turns_so_that_many_of_one_do_not_crowd_out_the_other() {
    let v4 = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let v6 = SocketAddr::from((Ipv6Addr::LOCALHOST, 1));
    let many = Vec::from_iter([v4(40)].into_iter().chain((1..=40).rev().map(v4)).chain([v6]));
    let found = Addresses::fixed(many).look_up().unwrap();
    assert_eq!((&found[..3], found.len()), (&[v4(40), v6, v4(39)][..], MAX_ADDRESSES));
}
