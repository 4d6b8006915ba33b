//! A recording of the range. It holds the entities themselves, so nothing is simulated.

use fdsync_games::range::{Range, Scene, Sighting};
use fdsync_smol::math::Fixed;
use fdsync_smol::{
    Entity, FrameId, Heap, ReplayError, ReplayFile, ReplayInfo, ReplayReader, Seat, Span,
    WorldReplay, open_world_replay,
};
use serde::Serialize;

use super::summary::ReplaySummary;
use crate::Fallible;
use crate::games::{Drawn, Names};
use crate::hash_log::NO_HASHES;
use crate::playback::{PlaybackFlags, check_start};
use crate::player::{Playable, Screen, ScreenFlags, watch};
use crate::window::Picture;

pub(super) const CSV_HEADING: &str = "frame,id,kind,x,y,score\n";

pub(super) struct WorldPlayer {
    replay: WorldReplay<Range>,
    /// The frame that is shown. The replay stands at the first update that is not before it.
    frame: FrameId,
    sighting: Sighting,
    updates: u64,
}

/// One update, as it is exported.
#[derive(Serialize)]
pub(super) struct Update {
    frame: FrameId,
    entities: Vec<Exported>,
}

#[derive(Serialize)]
struct Exported {
    id: u32,
    kind: &'static str,
    x: f32,
    y: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<u16>,
}

impl WorldPlayer {
    /// It stands at its first update.
    pub(super) fn open(PlaybackFlags { file, from, hash_log }: PlaybackFlags) -> Fallible<Self> {
        hash_log.map_or(Ok(()), |_| Err(NO_HASHES))?;
        let replay = open_world_replay(&file, &Default::default())?;
        check_start(&file, replay.info(), from)?;
        let mut world_player =
            Self { replay, frame: FrameId(0), sighting: Sighting::default(), updates: 1 };
        world_player.seek(FrameId(from.unwrap_or(0)))?;
        Ok(world_player)
    }

    pub(super) fn verify(flags: PlaybackFlags) -> Fallible<ReplaySummary> {
        let mut world_player = Self::open(flags)?;
        while world_player.next_update()? {}
        Ok(world_player.summary())
    }

    pub(super) fn play(flags: PlaybackFlags, screen: ScreenFlags) -> Fallible<ReplaySummary> {
        let mut world_player = Self::open(flags)?;
        watch(&mut world_player, Screen::open(screen)?)?;
        Ok(world_player.summary())
    }

    /// Returns false once there is none.
    pub(super) fn next_update(&mut self) -> Fallible<bool> {
        let has_stepped = self.replay.step().map_err(|error| self.explain(error))?;
        self.updates += u64::from(has_stepped);
        Ok(has_stepped)
    }

    pub(super) fn update(&self) -> Update {
        let entities = self.replay.entities(Fixed::ONE).map(|(id, thing)| {
            let [x, y, _] = thing.position().to_f32();
            let score = thing.shooter().map(|it| it.score());
            Exported { id: id.0, kind: thing.kind(), x, y, score }
        });
        let mut entities = Vec::from_iter(entities);
        entities.sort_by_key(|entity| entity.id);
        Update { frame: self.updated_at(), entities }
    }

    fn updated_at(&self) -> FrameId {
        self.replay.frame().unwrap_or_default()
    }

    fn summary(&mut self) -> ReplaySummary {
        let (updates, reached) = (self.updates, self.updated_at());
        ReplaySummary::of_file(self.info(), self.replay.reader()).with_updates(updates, reached)
    }

    fn explain(&mut self, error: ReplayError) -> fdsync_smol::Error {
        self.replay.reader().source().explain(error)
    }
}

impl Update {
    /// One for each entity.
    pub(super) fn csv_rows(&self) -> String {
        let row = |Exported { id, kind, x, y, score }: &Exported| {
            let score = score.map(|score| score.to_string()).unwrap_or_default();
            format!("{},{id},{kind},{x},{y},{score}\n", self.frame)
        };
        self.entities.iter().map(row).collect()
    }
}

impl Playable for WorldPlayer {
    fn info(&self) -> ReplayInfo {
        *self.replay.info()
    }

    fn reader(&mut self) -> &mut ReplayReader<ReplayFile, Heap> {
        self.replay.reader()
    }

    fn frame(&self) -> FrameId {
        self.frame
    }

    fn step(&mut self, _: Span) -> Fallible<bool> {
        if self.frame >= self.info().last_frame {
            return Ok(false);
        }
        self.frame = self.frame + 1;
        while self.updated_at() < self.frame && self.next_update()? {}
        Ok(true)
    }

    fn seek(&mut self, frame: FrameId) -> Fallible {
        self.replay.seek(frame).map_err(|error| self.explain(error))?;
        self.frame = self.updated_at();
        Ok(())
    }

    fn draw(&mut self, names: &Names, banner: Option<&str>, picture: &mut Picture) -> Drawn {
        let interval = self.replay.frames_per_update();
        let early = self.updated_at().since(self.frame).min(interval);
        let blend = Fixed::ONE - Fixed::from_ratio(early as i32, interval as i32);
        self.sighting.show(self.replay.entities(blend));
        let names =
            (0..).zip(names).filter_map(|(seat, name)| Some((Seat(seat), name.as_ref()?.as_str())));
        Scene::watching(&self.sighting).with_names(names).with_banner(banner).draw(picture)
    }
}
