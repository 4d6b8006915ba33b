//! `fdsync replay`

mod export;
mod summary;

use std::path::PathBuf;

use clap::Subcommand;
use fdsync_smol::inspect_replay;

use self::summary::Summary;
use crate::Fallible;
use crate::output::Output;
use crate::playback::{Playback, PlaybackFlags};
use crate::player::{Screen, ScreenFlags, watch};

#[derive(Subcommand)]
pub(crate) enum Replay {
    /// Describe a recording of any game, and check its checksums
    Info {
        /// A recording
        file: PathBuf,
    },
    /// Simulate a recording again, and compare it with the hashes of the live match
    Verify(PlaybackFlags),
    /// Show a recording in a window. Without one, run through it at once
    Play {
        #[command(flatten)]
        playback: PlaybackFlags,
        #[command(flatten)]
        screen: ScreenFlags,
    },
    /// Print each frame's number, hash and inputs
    Export(export::Export),
}

impl Replay {
    pub(super) fn run(self, output: Output) -> Fallible {
        let summary = match self {
            Self::Info { file } => {
                let mut reader = inspect_replay(file)?;
                let info = reader.info().map_err(|error| reader.source().explain(error))?;
                Summary::of_file(info, &reader)
            }
            Self::Verify(flags) => {
                let mut playback = Playback::open(flags)?;
                playback.run_to_end()?;
                Summary::of_playback(&mut playback.replay)
            }
            Self::Play { playback, screen } => {
                let mut playback = Playback::open(playback)?;
                watch(&mut playback, Screen::open(screen)?)?;
                Summary::of_playback(&mut playback.replay)
            }
            Self::Export(export) => return export.run(output),
        };
        output.print(&summary, &summary)
    }
}
