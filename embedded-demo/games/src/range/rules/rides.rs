//! How players run, get on trucks and drive them.

use fdsync_core::{Frame, Seat, StateSync};

use super::{Player, Range};
use crate::arena::Direction;
use crate::range::truck::{self, BENCHES, Bench, TRUCKS};

impl Range {
    /// Takes the first free bench of a truck within reach, or gets off.
    pub(super) fn mount(&mut self, seat: Seat) {
        let Some(&mut Player { shooter, bench, .. }) = self.player(seat) else { return };
        let trucks = (0..)
            .zip(self.trucks)
            .filter(|(_, it)| it.position().distance(shooter.position()) <= truck::REACH);
        let mut benches =
            trucks.flat_map(|(truck, _)| (0..BENCHES).map(move |number| Bench { truck, number }));
        let free = benches
            .find(|&free| bench.is_none() && self.players().all(|(_, it)| it.bench != Some(free)));
        self.player(seat).into_iter().for_each(|player| player.bench = free);
    }

    pub(super) fn drive(&mut self, frame: &Frame<'_, StateSync<Self>>) {
        let mut directions = [Direction::Neutral; TRUCKS];
        for (seat, controls) in frame.inputs() {
            let Some(Player { shooter, bench, .. }) = self.player(seat) else { continue };
            controls.apply(shooter, bench.is_none());
            let driven = bench.filter(|it| it.is_drivers()).map(|it| usize::from(it.truck));
            driven
                .and_then(|it| directions.get_mut(it))
                .into_iter()
                .for_each(|it| *it = controls.direction);
        }
        self.trucks
            .iter_mut()
            .zip(directions)
            .for_each(|(truck, direction)| truck.drive(direction));
        for Player { shooter, bench, .. } in self.players.iter_mut().flatten() {
            if let Some((bench, truck)) =
                bench.and_then(|it| Some((it, self.trucks.get(usize::from(it.truck))?)))
            {
                shooter.place = truck.place_of(bench);
            }
        }
    }
}
