//! `fdsync serve`

use std::path::PathBuf;

use clap::value_parser;
use fdsync_smol::{Disconnect, RoomEvent, Server, ServerConfig, ServerEvent, load_key};
use smol::future::or;

use crate::Fallible;
use crate::flags::Address;
use crate::interrupt::Interrupt;
use crate::output::{Output, log};

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// Where to listen. Port 0 takes a free one, and [::] takes both IPv6 and IPv4
    #[arg(long, value_name = "ADDR")]
    listen: Address,
    /// The key that tokens are minted with, from `fdsync key`
    #[arg(long, value_name = "F")]
    key_file: PathBuf,
    /// The most rooms at a time: 1 to 1000000
    #[arg(long, value_name = "N", default_value_t = 1024)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_rooms: u32,
}

impl Serve {
    pub(super) fn run(self, output: Output) -> Fallible {
        let config = ServerConfig::new().with_max_rooms(self.max_rooms);
        let mut server = Server::bind(self.listen.resolve()?, load_key(self.key_file)?, config)?;
        let mut interrupt = Interrupt::catch()?;
        output.print_listening(server.local_addr())?;
        smol::block_on(or(interrupt.wait(), log_events(&mut server)));
        server.shut_down();
        smol::block_on(log_events(&mut server));
        Ok(())
    }
}

/// Names are quoted and escaped, so that none can pass for a part of the log.
async fn log_events(server: &mut Server) {
    while let Some(event) = server.next_event().await {
        log(match event {
            ServerEvent::Opened(room) => format!("room {room:?}: opened"),
            ServerEvent::Room(room, event) => format!("room {room:?}: {}", describe(event)),
            ServerEvent::Freed(room) => format!("room {room:?}: freed"),
            other => format!("{other:?}"),
        });
    }
}

fn describe(event: RoomEvent) -> String {
    match event {
        RoomEvent::Admitted { user, seats } if seats.is_empty() => format!("{user:?} watches"),
        RoomEvent::Admitted { user, seats } => format!("{user:?} takes seats {seats:?}"),
        // The reason's own text is worded for a client.
        RoomEvent::Dismissed { user, reason: Disconnect::TimedOut } => {
            format!("{user:?} is out: fell silent")
        }
        RoomEvent::Dismissed { user, reason } => format!("{user:?} is out: {reason}"),
        RoomEvent::MatchStarted(seats) => format!("a match starts with seats {seats:?}"),
        RoomEvent::MatchEnded(frame) => format!("the match ends with frame {frame}"),
        RoomEvent::Desync { user, frame, .. } => format!("{user:?} differs from frame {frame}"),
        other => format!("{other:?}"),
    }
}
