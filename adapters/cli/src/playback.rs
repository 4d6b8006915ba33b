//! A replay being simulated, as `replay verify`, `play` and `export` all do.

use std::path::{Path, PathBuf};

use fdsync_smol::{
    FrameId, Replay, ReplayDamage, ReplayError, ReplayInfo, Rollback, inspect_replay, open_replay,
};

use crate::Fallible;
use crate::games::BuiltInGame;
use crate::hash_log::HashLog;
use crate::output::log;

#[derive(clap::Args)]
pub(crate) struct PlaybackFlags {
    /// A recording of one of this command's games
    pub(crate) file: PathBuf,
    /// Begin with this frame
    #[arg(long, value_name = "FRAME")]
    pub(crate) from: Option<u32>,
    /// Write each simulated frame's number and hash
    #[arg(long, value_name = "F")]
    pub(crate) hash_log: Option<PathBuf>,
}

pub(crate) struct ReplayPlayer<S: Rollback> {
    pub(crate) replay: Replay<S>,
    hash_log: HashLog,
}

impl PlaybackFlags {
    pub(crate) fn game(&self) -> Fallible<BuiltInGame> {
        let file = &self.file;
        let reader = inspect_replay(file)?;
        BuiltInGame::of_replay(&reader).ok_or_else(|| {
            let game = reader.game_name().map(|name| format!(", {name:?}")).unwrap_or_default();
            format!(
                "{file:?} is of another game or version{game}: only the built-in ones play here"
            )
            .into()
        })
    }
}

impl<S: Rollback<Assets = ()>> ReplayPlayer<S> {
    /// It stands at its first frame.
    pub(crate) fn open(PlaybackFlags { file, from, hash_log }: PlaybackFlags) -> Fallible<Self> {
        let replay = open_replay(&file, ())?;
        check_start(&file, replay.info(), from)?;
        let log_path = hash_log.as_ref().and_then(|path| path.canonicalize().ok());
        if log_path.is_some() && log_path == file.canonicalize().ok() {
            return Err(format!("the hash log would overwrite the replay {file:?}").into());
        }
        let mut playback = Self { replay, hash_log: HashLog::create(hash_log)? };
        match from {
            Some(from) => playback.seek(FrameId(from))?,
            None => drop(playback.step(|_, _| {})?),
        }
        Ok(playback)
    }

    pub(crate) fn frame(&self) -> FrameId {
        self.replay.frame().map_or(FrameId(0), |frame| frame.id())
    }

    /// Returns false at the end.
    pub(crate) fn step(&mut self, emit: impl FnMut(u64, S::Effect)) -> Fallible<bool> {
        let has_stepped = self.replay.step(emit).map_err(|error| self.explain(error))?;
        if has_stepped { self.log_hash() } else { self.flush() }?;
        Ok(has_stepped)
    }

    pub(crate) fn seek(&mut self, frame: FrameId) -> Fallible {
        self.replay.seek(frame).map_err(|error| self.explain(error))?;
        self.log_hash()
    }

    pub(crate) fn run_to_end(&mut self) -> Fallible {
        while self.step(|_, _| {})? {}
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Fallible {
        self.hash_log.flush()
    }

    fn log_hash(&mut self) -> Fallible {
        self.replay.frame().map_or(Ok(()), |frame| self.hash_log.add(&frame))
    }

    fn explain(&mut self, error: ReplayError) -> fdsync_smol::Error {
        self.replay.reader().source().explain(error)
    }
}

/// Refuses a first frame that is past the end, and warns of a file that was cut off or is damaged.
pub(crate) fn check_start(file: &Path, info: &ReplayInfo, from: Option<u32>) -> Fallible {
    let last = info.last_frame;
    if let Some(from) = from.filter(|&from| from > last.0) {
        return Err(format!("{file:?} has no frame {from}: its last is {last}").into());
    }
    if let Some(damage) = info.damage {
        let (flaw, offset) = (describe(damage), damage.offset);
        log(format_args!(
            "warning: {file:?} is {flaw} from byte {offset}: it plays to frame {last}"
        ));
    } else if !info.is_complete {
        log(format_args!("warning: {file:?} is incomplete: it stops after frame {last}"));
    }
    Ok(())
}

pub(crate) fn describe(damage: ReplayDamage) -> &'static str {
    if damage.is_zero_tail { "only zeros" } else { "damaged" }
}
