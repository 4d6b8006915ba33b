//! Plays a recording through one library, on virtual time.

use anyhow::{Context, Result, ensure};
use fdsync_core::{Instant, secs};

use super::audit::{self, Audit, Held};
use super::links::{Links, SERVER, Traffic};
use super::recording::{RATE, Recording};
use crate::meter::{self, Bill, Role};

/// The frames before measuring begins, in which everyone connects.
pub const WARM_UP: u32 = 5 * RATE;

/// A server and its players.
pub trait Library {
    /// When a machine next has something to do.
    fn due(&self, machine: usize, links: &Links) -> Instant;

    fn wake_server(&mut self, links: &mut Links) -> Result<()>;

    /// Returns whether the player has had a frame.
    fn wake_player(&mut self, index: usize, links: &mut Links) -> Result<bool>;

    /// The frame of the recording that the server has.
    fn frame(&self) -> u32;

    /// How many shots have reached the server's game.
    fn shots(&self) -> usize;

    /// A player's seat, and what they have.
    fn held(&mut self, index: usize) -> Result<(usize, Held)>;
}

pub struct Run<'a> {
    library: Box<dyn Library>,
    recording: &'a Recording,
    links: Links,
    /// When the server had each frame.
    stepped_at: Vec<Instant>,
}

impl<'a> Run<'a> {
    /// Plays until measuring begins.
    pub fn warm_up(
        library: Box<dyn Library>,
        recording: &'a Recording,
        links: Links,
    ) -> Result<Self> {
        let mut run = Self { library, recording, links, stepped_at: Vec::new() };
        run.play_to(WARM_UP, None)?;
        run.links.traffic = Traffic::default();
        Ok(run)
    }

    /// Checks every client in each of its frames.
    pub fn audit(mut self, frames: u32) -> Result<(Traffic, Audit)> {
        let mut audit = Audit::default();
        self.play_to(WARM_UP + frames, Some(&mut audit))?;
        let traffic = self.links.traffic;
        self.play_to(self.recording.last_frame(), None)?;
        let (arrived, fired) = (self.library.shots(), self.recording.shots());
        ensure!(arrived == fired, "the server has had {arrived} shots of {fired}");
        Ok((traffic, audit))
    }

    /// With no audit, which would push the library out of the processor's cache.
    pub fn bill(mut self, frames: u32, role: Role) -> Result<(Traffic, Bill)> {
        let (played, bill) = meter::watch(role, || self.play_to(WARM_UP + frames, None));
        played.map(|()| (self.links.traffic, bill))
    }

    fn play_to(&mut self, end: u32, mut audit: Option<&mut Audit>) -> Result<()> {
        let Self { library, recording, links, stepped_at } = self;
        let give_up = Instant::ZERO + secs((end / RATE + 30).into());
        while library.frame() < end {
            let machines = (0..=SERVER).map(|machine| (library.due(machine, links), machine));
            let (due, machine) = machines.min().expect("there is a server");
            ensure!(due < give_up, "the server stands at frame {}", library.frame());
            links.advance_to(due);
            if machine == SERVER {
                library.wake_server(links)?;
                stepped_at.resize(library.frame() as usize + 1, links.now());
            } else if library.wake_player(machine, links)?
                && let Some(audit) = &mut audit
            {
                let (seat, held) = library.held(machine)?;
                audit::check_sight(recording, seat, &held)
                    .with_context(|| format!("seat {seat}"))?;
                audit.note_values(&held, recording);
                audit.note_ages(&held, links.now(), stepped_at);
            }
        }
        Ok(())
    }
}
