//! What can happen to a member, and what one can do to the others.

use std::cell::RefCell;
use std::rc::Rc;

use fdsync_core::math::Rng;
use fdsync_core::{InputDelay, Span, Status, millis, secs};
use fdsync_lab::{Conditions, Direction, Match};

use super::Swarm;
use super::game::Rules;
use super::hand::Hand;
use super::plan::{any_delay, any_link, any_mtu, any_render_rate, least_mtu, one_of};
use super::subject::Subject;
use crate::tamper::{garble, tamper};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Outage(Span),
    OneWayOutage(Direction, Span),
    Link(Conditions),
    NewAddress,
    Freeze(Span),
    Suspension(Span),
    ClockJump(Span),
    DriftPpm(i32),
    Pause(bool),
    Delay(InputDelay),
    Corruption,
    FullTables,
    Restart,
    Mtu(u16),
    RenderRate(u16),
    /// As a share of a tick.
    StepCostPercent(u32),
    /// The client is not driven, and its adapter sends heartbeats.
    HeldUp(Span),
}

impl Fault {
    fn any(rng: &mut Rng, may_corrupt: bool) -> Self {
        let span = millis(one_of(rng, [50, 400, 1_500, 3_000, 7_000]));
        let direction = one_of(rng, [Direction::Up, Direction::Down]);
        match rng.below(18) {
            0 => Self::Outage(span),
            1 => Self::OneWayOutage(direction, span),
            2 => Self::Link(any_link(rng)),
            3 => Self::Link(any_link(rng).with_kbps(one_of(rng, [8, 64]))),
            4 => Self::NewAddress,
            5 => Self::Freeze(span),
            6 => Self::Suspension(span),
            7 => Self::ClockJump(span),
            8 => Self::DriftPpm(rng.range(-10_000..10_000)),
            9 => Self::Pause(rng.chance(1, 3)),
            10 if may_corrupt => Self::Corruption,
            11 => Self::FullTables,
            12 => Self::Delay(any_delay(rng)),
            13 => Self::Mtu(any_mtu(rng)),
            14 => Self::RenderRate(any_render_rate(rng)),
            15 => Self::StepCostPercent(one_of(rng, [10, 40, 75])),
            16 => Self::HeldUp(span),
            _ => Self::Restart,
        }
    }
}

/// A player whose sealed packets are garbled, or whose hashes are false.
pub(super) struct Vandal {
    index: usize,
    forged: Rc<RefCell<Vec<Vec<u8>>>>,
}

impl Vandal {
    pub(super) fn join<S: Subject>(game: &mut Match<S>, rules: Rules, rng: &mut Rng) -> Self {
        let (is_liar, mut noise) = (S::SHARES_STATE && rng.chance(1, 2), Rng::new(rng.next_u64()));
        let index = game.add(|guest| guest.with_assets(Rules { is_liar, ..rules }));
        game.device(index).script(Hand::default().fidgeting());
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
    /// The referee is spared, and the first player is never restarted or corrupted.
    pub(super) fn inflict(&mut self) {
        let index = self.rng.below(self.referee.unwrap_or(self.honest) as u32) as usize;
        let fault = Fault::any(&mut self.rng, S::SHARES_STATE);
        let index = match fault {
            Fault::Corruption | Fault::Restart => index.max(1),
            Fault::FullTables => index.min(self.players - 1),
            _ => index,
        };
        if matches!(fault, Fault::Restart) && !self.state_outlives(index) {
            return;
        }
        let Self { game, rng, story, mtus, .. } = self;
        story.tell(game.now(), format_args!("{index} meets {fault:?}"));
        match fault {
            Fault::Outage(span) => game.link(index).cut_for(span),
            Fault::OneWayOutage(way, span) => game.link(index).cut_one_way_for(way, span),
            Fault::Link(conditions) => game.link(index).set(conditions.with_mtu(mtus[index])),
            Fault::Mtu(mtu) => {
                mtus[index] = mtu.max(least_mtu(game.peek_room().settings()));
                game.link(index).set(any_link(rng).with_mtu(mtus[index]));
            }
            Fault::RenderRate(hertz) => game.device(index).set_render_rate(hertz),
            Fault::StepCostPercent(percent) => self.set_step_cost(index, percent),
            Fault::HeldUp(span) => {
                let until = game.now() + span;
                self.held_up.extend(game.client(index).heartbeat().map(|it| (index, it, until)));
                game.device(index).suspend_for(span);
            }
            Fault::NewAddress => game.link(index).change_address(),
            Fault::Freeze(span) => game.device(index).freeze_for(span),
            Fault::Suspension(span) => game.device(index).suspend_for(span),
            Fault::ClockJump(span) => game.device(index).jump_clock(span),
            Fault::DriftPpm(ppm) => game.device(index).set_drift_ppm(ppm),
            Fault::Pause(paused) => game.client(index).set_paused(paused),
            Fault::Delay(delay) => game.client(index).set_input_delay(delay).unwrap(),
            Fault::Corruption => self.corrupt(index),
            Fault::FullTables => self.watch.fill_tables(game, index, rng),
            Fault::Restart => self.watch.restart(game, index),
        }
    }

    pub(super) fn set_step_cost(&mut self, index: usize, percent: u32) {
        let tick = secs(1) / self.game.peek_room().settings().rate().into();
        self.game.device(index).set_step_cost(tick * percent / 100);
    }

    pub(super) fn send_heartbeats(&mut self) {
        let game = &mut self.game;
        self.held_up.retain(|&(.., until)| game.now() < until);
        for (index, heartbeat, _) in &self.held_up {
            let datagram = heartbeat.datagram(game.device(*index).now());
            game.link(*index).inject(Direction::Up, &datagram);
        }
    }

    /// A match rightly ends when the only state that its history reaches is lost.
    fn state_outlives(&mut self, index: usize) -> bool {
        !S::SHARES_STATE || (0..self.honest).any(|other| other != index && self.keeps_up(other))
    }

    fn corrupt(&mut self, index: usize) {
        // Without a referee, whoever is there decides which state is right.
        if self.referee.is_some_and(|it| self.game.client(it).status() == Status::Syncing) {
            return;
        }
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

    /// Ends every fault but the vandal's. The MTUs and the render rates stay.
    pub(super) fn mend(&mut self) {
        self.story.tell(self.game.now(), "the faults end");
        for index in 0..self.referee.unwrap_or(self.honest) {
            self.game.link(index).cut_for(Span::ZERO);
            self.game
                .link(index)
                .set(Conditions::new().with_rtt(millis(30)).with_mtu(self.mtus[index]));
            self.set_step_cost(index, 0);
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
