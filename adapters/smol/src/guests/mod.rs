//! What a guest of a lobby service has besides its session: an identity, a way to the server, and a
//! list of rooms.

mod identity;
mod link;
mod list;

pub use identity::guest_identity;
pub(crate) use link::{GuestLink, GuestSocket};
pub use list::RoomList;

use fdsync_core::lobby::{PublicKey, split_address};

use crate::Error;
use crate::transport::{LazyDialer, ToAddresses, Transport, UdpDialer};

/// The way to `HOST:PORT#KEY` or to a WebSocket's URL. It never waits for a name to be looked up.
fn dial(server: &str) -> Result<(Box<dyn Transport>, Option<PublicKey>), Error> {
    let (address, key) = split_address(server)?;
    #[cfg(feature = "websocket")]
    if address.contains("://") {
        use crate::transport::websocket::Dialer;
        let url = Dialer::check(address).map(|()| address.to_owned())?;
        return Ok((Box::new(LazyDialer::new(true, move || Dialer::start(&url))), key));
    }
    Ok(match address.to_addresses()? {
        name if name.can_change() => {
            (Box::new(LazyDialer::new(false, move || UdpDialer::open(name.clone()))), key)
        }
        fixed => (Box::new(UdpDialer::open(fixed)?), key),
    })
}
