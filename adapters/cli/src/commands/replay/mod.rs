//! `fdsync replay`

mod export;
mod summary;

use std::path::PathBuf;

use clap::Subcommand;
use fdsync_smol::inspect_replay;

use self::summary::Summary;
use crate::Fallible;
use crate::games::{Front, with_front};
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
    /// Print each frame's number, hash, inputs and changes to the store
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
            Self::Verify(flags) => with_front!(flags.game()?, F => verify::<F>(flags))?,
            Self::Play { playback, screen } => {
                with_front!(playback.game()?, F => play::<F>(playback, screen))?
            }
            Self::Export(export) => {
                return with_front!(export.playback.game()?, F => export.run::<F>(output));
            }
        };
        output.print(&summary, &summary)
    }
}

fn verify<F: Front>(flags: PlaybackFlags) -> Fallible<Summary> {
    let mut playback = Playback::<F::Game>::open(flags)?;
    playback.run_to_end()?;
    Ok(Summary::of_playback(&mut playback.replay))
}

fn play<F: Front>(flags: PlaybackFlags, screen: ScreenFlags) -> Fallible<Summary> {
    let mut playback = Playback::open(flags)?;
    watch::<F>(&mut playback, Screen::open(screen)?)?;
    Ok(Summary::of_playback(&mut playback.replay))
}
