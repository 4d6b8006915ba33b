//! Holds what a client has against the recording, and notes how old it is.

use anyhow::{Context, Result, ensure};
use fdsync_core::{Entity, EntityId, Instant, Span};
use fdsync_games::range::Thing;

use super::recording::{RADIUS, Recording};

/// What a client has of the world.
#[derive(Clone)]
pub struct Held {
    /// The frame of the newest update that it has applied.
    pub frame: u32,
    /// Its newest copy of each entity, with the frame that the library says the copy is of.
    pub copies: Vec<(EntityId, Thing, u32)>,
}

#[derive(Default)]
pub struct Audit {
    /// Of each copy of a flying target. What rests is right at any age.
    pub ages: Vec<Span>,
    pub copies: u64,
    /// The copies that are not as the server had their entities in their frames.
    pub wrong: u64,
    pub looks: u64,
}

impl Audit {
    /// `stepped_at` is when the server had each frame.
    pub fn note_ages(&mut self, held: &Held, now: Instant, stepped_at: &[Instant]) {
        let flying = held.copies.iter().filter(|(_, thing, _)| thing.is_flying());
        self.ages.extend(flying.map(|&(.., frame)| now - stepped_at[frame as usize]));
    }

    pub fn note_values(&mut self, held: &Held, recording: &Recording) {
        let wrong = held.copies.iter().filter(|it| recording.thing(it.0, it.2) != Some(it.1));
        self.wrong += wrong.count() as u64;
        self.copies += held.copies.len() as u64;
        self.looks += 1;
    }
}

/// The client must have all that is in sight, and no more.
pub fn check_sight(recording: &Recording, seat: usize, held: &Held) -> Result<()> {
    let own =
        recording.thing(EntityId(seat as u32), held.frame).context("the seat has no shooter")?;
    // In radii. The board is seen from everywhere.
    let distance = |thing: &Thing| {
        let offset = thing.position() - own.position();
        let [x, y, radius] = [offset.x, offset.y, RADIUS].map(|it| it.to_bits().into());
        if matches!(thing, Thing::Board(_)) { 0.0 } else { f64::hypot(x, y) / radius }
    };
    for &(id, ..) in &held.copies {
        let is_near = recording.thing(id, held.frame).is_some_and(|it| distance(&it) <= 9.0 / 8.0);
        ensure!(is_near, "{id:?} is held, and out of sight in frame {}", held.frame);
    }
    for (id, _) in recording.things(held.frame).iter().filter(|(_, it)| distance(it) < 1.0) {
        let count = held.copies.iter().filter(|copy| copy.0 == *id).count();
        ensure!(count == 1, "{id:?} is in sight in frame {}, and held {count} times", held.frame);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_is_wrong_or_missing_or_out_of_sight_is_found() {
        let (recording, frame) = (Recording::make(0, 20).unwrap(), 8);
        let things = recording.things(frame);
        let is_seen = |thing: &Thing| {
            thing.position().distance(things[0].1.position()) <= RADIUS
                || matches!(thing, Thing::Board(_))
        };
        let (copies, unseen): (Vec<_>, Vec<_>) =
            things.iter().map(|&(id, it)| (id, it, frame)).partition(|it| is_seen(&it.1));
        let flying = copies.iter().position(|it| it.1.is_flying()).unwrap();
        let verdict = |change: &dyn Fn(&mut Held)| {
            let mut held = Held { frame, copies: copies.clone() };
            change(&mut held);
            let mut audit = Audit::default();
            audit.note_values(&held, &recording);
            check_sight(&recording, 0, &held).map(|()| audit.wrong).map_err(|it| it.to_string())
        };
        assert_eq!(verdict(&|_| ()), Ok(0));
        assert_eq!(verdict(&|it| it.copies[flying].2 -= 4), Ok(1));
        assert!(verdict(&|it| _ = it.copies.remove(flying)).unwrap_err().contains("0 times"));
        assert!(verdict(&|it| it.copies.extend(&unseen)).unwrap_err().contains("out of sight"));
    }
}
