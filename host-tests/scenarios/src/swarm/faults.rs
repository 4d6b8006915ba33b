//! What can happen to a member, and what one can do to the others.

use std::cell::RefCell;
use std::rc::Rc;

use fdsync_core::math::Rng;
use fdsync_core::{Span, millis};
use fdsync_lab::{Conditions, Direction, Match};

use super::Swarm;
use super::game::{self, Rules};
use super::plan::{any_delay, any_link, one_of};
use super::subject::Subject;
use crate::tamper::{garble, tamper};

/// A player whose sealed packets are garbled, or whose hashes are false.
pub(super) struct Vandal {
    index: usize,
    forged: Rc<RefCell<Vec<Vec<u8>>>>,
}

impl Vandal {
    pub(super) fn join<S: Subject>(game: &mut Match<S>, rules: Rules, rng: &mut Rng) -> Self {
        let (is_liar, mut noise) = (S::SHARES_STATE && rng.chance(1, 2), Rng::new(rng.next_u64()));
        let index = game.add(|guest| guest.assets(Rules { is_liar, ..rules }));
        game.device(index).script(game::fidget);
        let edit =
            move |body: &mut _| (!is_liar && noise.chance(1, 4)).then(|| garble(body, &mut noise));
        Self { index, forged: tamper(game, index, Direction::Up, edit) }
    }

    pub(super) fn deliver(&self, game: &mut Match<impl Subject>) {
        self.forged
            .take()
            .iter()
            .for_each(|bytes| game.link(self.index).inject(Direction::Up, bytes));
    }
}

impl<S: Subject> Swarm<S> {
    /// The referee is spared, and the first player is never restarted or corrupted, so that someone
    /// always has the state.
    pub(super) fn inflict(&mut self) {
        let Self { game, rng, .. } = self;
        let index = rng.below(self.referee.unwrap_or(self.honest) as u32) as usize;
        let span = millis(one_of(rng, [50, 400, 1_500, 3_000, 7_000]));
        let direction = one_of(rng, [Direction::Up, Direction::Down]);
        match rng.below(14) {
            0 => game.link(index).cut_for(span),
            1 => game.link(index).cut_one_way_for(direction, span),
            2 => game.link(index).set(any_link(rng)),
            3 => game.link(index).set(any_link(rng).with_kbps(one_of(rng, [8, 64]))),
            4 => game.link(index).change_address(),
            5 => game.device(index).freeze_for(span),
            6 => game.device(index).suspend_for(span),
            7 => game.device(index).jump_clock(span),
            8 => game.device(index).set_drift_ppm(rng.range(-10_000..10_000)),
            9 => game.client(index).set_paused(rng.chance(1, 3)),
            10 if S::SHARES_STATE => self.corrupt(index.max(1)),
            11 => self.watch.fill_tables(game, index.min(self.players - 1), rng),
            12 => game.client(index).set_input_delay(any_delay(rng)).unwrap(),
            _ => self.watch.restart(game, index.max(1)),
        }
    }

    fn corrupt(&mut self, index: usize) {
        // Without a referee, whoever is there decides which state is right.
        if self.referee.is_none() {
            self.mend();
            self.converge(Self::all_play);
            self.play_until(millis(1_000), |_| false);
        }
        self.watch.corrupt(&mut self.game, index);
        if self.referee.is_none() {
            self.converge(|swarm| swarm.watch.all_are_sound());
        }
    }

    /// Ends every fault but the vandal's.
    pub(super) fn mend(&mut self) {
        for index in 0..self.referee.unwrap_or(self.honest) {
            self.game.link(index).cut_for(Span::ZERO);
            self.game.link(index).set(Conditions::new().with_rtt(millis(30)));
            self.game.device(index).freeze_for(Span::ZERO);
            self.game.device(index).suspend_for(Span::ZERO);
        }
        // A request for a pause may still be on its way, and one to go on needs a connection.
        self.converge(|swarm| {
            let is_playing = swarm.all_play();
            if !is_playing {
                swarm.game.client(0).set_paused(false);
            }
            is_playing
        });
        self.play_until(millis(500), |_| false);
        self.game.client(0).set_paused(false);
    }
}
