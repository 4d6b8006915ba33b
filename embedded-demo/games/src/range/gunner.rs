//! A player's side of the range: it looks, moves, shoots and hears what became of each shot.

use fdsync_core::math::{Angle, Vec2};
use fdsync_core::{Client, EntityId, Event, FrameId, Memory, StateSync};

use super::rocket::{self, Launch};
use super::shot::{self, RELOAD, Shot};
use super::thing::{Place, Verdict};
use super::{Action, Aids, Controls, Range, Sighting};
use crate::arena::Direction;

/// More shots than can await their verdicts on a link that is fit to play over.
const REMEMBERED: usize = 16;

/// What a player does now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Intent {
    /// Where they run.
    pub direction: Direction,
    /// Where they aim.
    pub aim: Angle,
    /// Whether they hold the trigger.
    pub is_firing: bool,
    /// Whether they hold the launcher's.
    pub is_launching: bool,
    /// Whether they get on or off a truck. It counts once for as long as it is held.
    pub is_mounting: bool,
}

/// What became of a player's shots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many were fired.
    pub shots: u32,
    /// Those that hit something on the player's screen.
    pub hits_seen: u32,
    /// Those of them of which the server has said that they hit the same.
    pub hits_confirmed: u32,
}

/// A shot as its shooter saw it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fired {
    pub(super) number: u8,
    pub(super) frame: FrameId,
    pub(super) from: Vec2,
    pub(super) end: Vec2,
    pub(super) victim: Option<EntityId>,
    /// Where its mark was drawn.
    pub(super) mark: Option<Vec2>,
}

/// A rocket's end, which is drawn for a moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blast {
    key: u64,
    pub(super) place: Place,
    pub(super) frame: FrameId,
}

/// Plays a client's seat.
#[derive(Clone, Debug, Default)]
pub struct Gunner {
    /// They take effect at the next [`look`](Self::look).
    pub aids: Aids,
    pub(super) sighting: Sighting,
    pub(super) frame: FrameId,
    pub(super) last_shot: Option<Fired>,
    /// The latest shot that the server has judged.
    pub(super) last_judged: Option<(Fired, Verdict)>,
    unjudged: [Option<Fired>; REMEMBERED],
    /// The number of the newest shot.
    number: u8,
    tally: Tally,
    /// The newest rocket's number, and when it was launched.
    last_rocket: Option<(u8, FrameId)>,
    was_mounting: bool,
    /// The latest.
    pub(super) blasts: heapless::Vec<Blast, 8>,
}

impl Gunner {
    /// Takes what there is to draw, and the server's verdict on a shot. Call it after `advance`.
    pub fn look<M: Memory>(&mut self, client: &mut Client<StateSync<Range>, M>) {
        self.frame = client.frame();
        self.sighting.look(&client.view(), self.aids);
        let Some((_, own)) = self.sighting.own() else { return };
        let verdict = own.verdict;
        if self.last_shot.is_none() {
            // A player who has come back goes on counting where they left off.
            self.number = verdict.number;
        }
        let slot = self.unjudged.get_mut(usize::from(verdict.number) % REMEMBERED);
        if let Some(fired) = slot.and_then(|it| it.take_if(|fired| fired.number == verdict.number))
        {
            let is_confirmed = fired.victim.is_some() && fired.victim == verdict.victim;
            self.tally.hits_confirmed += u32::from(is_confirmed);
            self.last_judged = Some((fired, verdict));
        }
    }

    /// Gives the client its controls, and shoots into what was last looked at if the gun is loaded.
    pub fn act<M: Memory>(&mut self, client: &mut Client<StateSync<Range>, M>, intent: Intent) {
        client.input(Controls::new(intent.direction, intent.aim));
        // The frames start over with each match.
        let is_loaded =
            self.last_shot.is_none_or(|last| self.frame.0.abs_diff(last.frame.0) >= RELOAD);
        if intent.is_firing && is_loaded {
            self.fire(client, intent.aim);
        }
        let (number, at) = self.last_rocket.unzip();
        let number = number.map_or(0, |last| last.wrapping_add(1));
        if intent.is_launching
            && at.is_none_or(|at| self.frame.0.abs_diff(at.0) >= rocket::RELOAD)
            && client.command(&Action::Launch(Launch::new(number, intent.aim))).is_ok()
        {
            self.last_rocket = Some((number, self.frame));
        }
        self.was_mounting =
            intent.is_mounting && (self.was_mounting || client.command(&Action::Mount).is_ok());
    }

    /// Notes the blasts among a client's events.
    pub fn handle_event(&mut self, event: &Event<StateSync<Range>>) {
        match event {
            Event::EffectPredicted { key, effect } => {
                if self.blasts.is_full() {
                    self.blasts.remove(0);
                }
                self.blasts.extend(effect.read().map(|place| Blast {
                    key: *key,
                    place,
                    frame: self.frame,
                }));
            }
            Event::EffectCancelled { key, .. } => self.blasts.retain(|blast| blast.key != *key),
            Event::MatchStarted => self.blasts.clear(),
            _ => {}
        }
    }

    /// What was last looked at.
    pub fn sighting(&self) -> &Sighting {
        &self.sighting
    }

    /// The counts so far.
    pub fn tally(&self) -> Tally {
        self.tally
    }

    fn fire<M: Memory>(&mut self, client: &mut Client<StateSync<Range>, M>, aim: Angle) {
        let Some((id, own)) = self.sighting.own() else { return };
        let (from, number) = (own.position(), self.number.wrapping_add(1));
        let (end, victim) = shot::trace(id, (from, aim), self.sighting.things());
        let mark = victim.or_else(|| self.nearest_miss(id, from, aim));
        let seen_at = self.aids.compensation.then_some(self.sighting.time);
        // It is refused only while the link is down, and then the gun does not go off.
        let shot = Shot { number, from: Place::new(from), aim, seen_at, mark };
        if client.command(&Action::Shoot(shot)).is_err() {
            return;
        }

        let mark = mark.and_then(|mark| self.sighting.get(mark)?.place()).map(Place::get);
        let fired = Some(Fired { number, frame: self.frame, from, end, victim, mark });
        (self.number, self.last_shot) = (number, fired);
        if let Some(slot) = self.unjudged.get_mut(usize::from(number) % REMEMBERED) {
            *slot = fired;
        }
        self.tally.shots += 1;
        self.tally.hits_seen += u32::from(victim.is_some());
    }

    /// Of the things within reach, the one whose bearing is closest to the aim.
    fn nearest_miss(&self, own: EntityId, from: Vec2, aim: Angle) -> Option<EntityId> {
        let others = self.sighting.things().filter(|&(id, _)| id != own);
        let offsets = others.filter_map(|(id, thing)| Some((id, thing.outline()?.0 - from)));
        let near = offsets.filter(|(_, offset)| offset.length() <= shot::REACH);
        let direction = Vec2::from_angle(aim);
        near.max_by_key(|(_, offset)| offset.normalize().dot(direction)).map(|(id, _)| id)
    }
}
