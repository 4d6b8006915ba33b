//! What shots and rockets hit, and what that is worth.

use fdsync_core::math::{Fixed, Vec2, fixed};
use fdsync_core::{Entity, EntityId, Frame, Past, Seat, StateSync};

use super::{Player, Range, SHIELD, id_of};
use crate::range::map;
use crate::range::rocket::{self, BLAST_RADIUS, Launch, Rocket};
use crate::range::shot::{self, FLASH, RELOAD, Shot};
use crate::range::target::Flight;
use crate::range::thing::{BOARD, Place, Thing, Verdict};
use crate::range::truck::Bench;

/// What a hit on a player gives the shooter and costs the victim.
const BOUNTY: u8 = 2;
/// How far from its shooter a shot may say that it began: they run on while it is resent.
const MUZZLE_SLACK: Fixed = fixed!(24);
/// A passenger sees the truck, and so themselves, in the past.
const RIDERS_SLACK: Fixed = fixed!(96);

impl Range {
    pub(super) fn fire(&mut self, seat: Seat, shot: Shot, past: &Past<'_, Thing>) {
        let now = self.frame;
        let Some(player) = self.player(seat).filter(|it| it.reloaded_at <= now) else { return };
        // Shots that were fired in time may arrive in a bunch.
        player.reloaded_at = player.reloaded_at.max(now - 2 * RELOAD) + RELOAD;
        let position = player.shooter.position();
        let slack = if player.bench.is_some() { RIDERS_SLACK } else { MUZZLE_SLACK };
        let from = position + (shot.from.get() - position).clamp_length(slack);

        let seen = shot.seen_at.map_or(past.present(), |time| past.seen_by(seat, time));
        let (end, victim) = shot::trace(id_of(seat), (from, shot.aim), seen.entities());
        let points = victim.and_then(|victim| self.strike(victim)).unwrap_or(0);
        // Naming a mark must not reveal what is out of sight.
        let mark = shot.mark.and_then(|mark| seen.get(mark)?.place());
        let mark = mark.filter(|mark| mark.get().distance(position) <= map::SIGHT);
        let frames_rewound = seen.time().map_or(0, |time| now.since(time.frame())) as u8;

        let Some(Player { shooter, .. }) = self.player(seat) else { return };
        let (number, end) = (shot.number, Place::new(end));
        shooter.verdict = Verdict { number, end, victim, points, mark, frames_rewound };
        (shooter.score, shooter.flash) = (shooter.score.saturating_add(points.into()), FLASH);
    }

    pub(super) fn launch(&mut self, seat: Seat, launch: Launch) {
        let now = self.frame;
        let Some(player) = self.player(seat).filter(|it| it.launcher_reloaded_at <= now) else {
            return;
        };
        player.launcher_reloaded_at =
            player.launcher_reloaded_at.max(now - rocket::RELOAD) + rocket::RELOAD;
        let rocket = launch.rocket(seat, player.shooter.place, player.bench.map(Bench::truck_id));
        if let Err(at) = self.rockets.binary_search_by_key(&rocket.index(), Rocket::index) {
            // There is space for every id.
            let _ = self.rockets.insert(at, rocket);
        }
    }

    /// Only the server knows where the others are now, so only it bursts a rocket on them.
    pub(super) fn fly_rockets(&mut self, frame: &mut Frame<'_, StateSync<Self>>) {
        let mut rockets = core::mem::take(&mut self.rockets);
        rockets.retain_mut(|rocket| {
            let flies_on =
                rocket.fly(self.trucks()) && self.within(Rocket::RADIUS, rocket).is_empty();
            if !flies_on {
                rocket.blast(frame);
                let victims = self.within(BLAST_RADIUS, rocket).into_iter();
                let points: u16 = victims.filter_map(|id| self.strike(id)).map(u16::from).sum();
                if let Some(Player { shooter, .. }) = self.player(rocket.owner) {
                    shooter.score = shooter.score.saturating_add(points);
                }
            }
            flies_on
        });
        self.rockets = rockets;
    }

    /// The first few that reach so near to a rocket, but for its owner and those on the same truck.
    fn within(&self, reach: Fixed, rocket: &Rocket) -> heapless::Vec<EntityId, 8> {
        let is_near =
            |(middle, radius): (Vec2, Fixed)| rocket.place.get().distance(middle) <= reach + radius;
        let is_spared =
            |id, thing: &Thing| id == id_of(rocket.owner) || rocket.is_from(thing.parent());
        let near = self
            .things()
            .filter(|(id, it)| it.outline().is_some_and(is_near) && !is_spared(*id, it));
        near.map(|(id, _)| id).take(8).collect()
    }

    /// Returns the points for it. What was hit in the past may be gone or shielded by now.
    fn strike(&mut self, victim: EntityId) -> Option<u8> {
        if self.frames_left() == 0 {
            return None;
        }
        if let Some(index) = victim.0.checked_sub(BOARD.0 + 1) {
            return self.flights.get_mut(index as usize).map(Flight::shoot_down);
        }
        let shooter = &mut self.player(Seat(victim.0 as u8))?.shooter;
        (shooter.shield == 0).then(|| {
            (shooter.score, shooter.shield) = (shooter.score.saturating_sub(BOUNTY.into()), SHIELD);
            BOUNTY
        })
    }
}
