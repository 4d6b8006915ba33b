//! `fdsync serve`

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use fdsync_games::arena::Arena;
use fdsync_smol::{
    Archive, Disconnect, Referee, RoomConfig, RoomEvent, Server, ServerConfig, ServerEvent,
    load_key,
};
use smol::future::or;

use crate::Fallible;
use crate::desync_dir::DesyncDir;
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
    /// Keep spectators this far behind the players: 0 to 120
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u8).range(..=120))]
    spectator_delay: u8,
    /// Simulate each room of the arena, to rule on desyncs and to give out snapshots
    #[arg(long)]
    referee: bool,
    /// Write the referee's report on each desync into this folder
    #[arg(long, value_name = "D")]
    desync_dir: Option<PathBuf>,
    /// Record every match, of any game, into this folder
    #[arg(long, value_name = "D")]
    record_dir: Option<PathBuf>,
    /// Delete recordings that are older than this: 1 to 36500
    #[arg(long, value_name = "DAYS", default_value_t = 30, requires = "record_dir")]
    #[arg(value_parser = value_parser!(u64).range(1..=36_500))]
    record_days: u64,
    /// Delete the oldest recordings to stay within this size: 1 to 1000000000
    #[arg(long, value_name = "MIB", default_value_t = 1024, requires = "record_dir")]
    #[arg(value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    record_mib: u64,
}

impl Serve {
    pub(super) fn run(self, output: Output) -> Fallible {
        let room = RoomConfig::new().with_spectator_delay_secs(self.spectator_delay);
        let config = ServerConfig::new().with_max_rooms(self.max_rooms).with_room_config(room);
        let mut server = Server::bind(self.listen.resolve()?, load_key(self.key_file)?, config)?;
        if let Some(folder) = self.record_dir {
            let archive = Archive::new(folder).with_max_bytes(self.record_mib << 20);
            server.record(archive.with_max_age(Duration::from_hours(self.record_days * 24)))?;
        }
        if self.referee {
            server.add_referee(referee(self.desync_dir)?)?;
        } else if self.desync_dir.is_some() {
            log("warning: without --referee the server has no state to write desync reports of");
        }
        let mut interrupt = Interrupt::catch()?;
        output.print_listening(server.local_addr())?;
        smol::block_on(or(interrupt.wait(), log_events(&mut server)));
        server.shut_down();
        smol::block_on(log_events(&mut server));
        Ok(())
    }
}

fn referee(desync_dir: Option<PathBuf>) -> Fallible<Referee<Arena>> {
    let referee = Referee::new(());
    let Some(folder) = desync_dir.map(DesyncDir::create).transpose()? else { return Ok(referee) };
    Ok(referee
        .with_observer(move |room, client| folder.collect(client, &format!("referee of {room}"))))
}

/// Names are quoted and escaped, so that none can pass for a part of the log.
async fn log_events(server: &mut Server) {
    while let Some(event) = server.next_event().await {
        log(match event {
            ServerEvent::Opened(room) => format!("room {room:?}: opened"),
            ServerEvent::Room(room, event) => format!("room {room:?}: {}", describe(event)),
            ServerEvent::Recording(room, path) => format!("room {room:?}: recording to {path:?}"),
            ServerEvent::RecordingStopped(room, cause) => {
                format!("room {room:?}: warning: the recording has stopped: {cause}")
            }
            ServerEvent::RefereeLost(room, cause) => {
                format!("room {room:?}: warning: going on without a referee: {cause}")
            }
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
