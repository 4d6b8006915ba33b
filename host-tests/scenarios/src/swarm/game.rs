//! The swarm's game. Its state is small, and keeps count of any command that is out of order.

use fdsync_core::math::Rng;
use fdsync_core::{ClientConfig, Frame, FrameId, Pacing, Schema, Seat, Setup, Simulation, schema};
use fdsync_lab::{Address, Match, Referee, ServerCore};
use serde::{Deserialize, Serialize};

use super::hand::Stick;
use super::plan::one_of;
use super::subject::Subject;

schema! {
    const PLAIN;
    pub(super) struct Purse { GOLD: i64 [sum], COMMITS: i64 [sum], NOTE: Vec<u8>, SPOT: u16 }
}

/// The same fields with other rules, so that [`Purse`] serves for both.
mod lively {
    fdsync_core::schema! {
        pub(super) const SCHEMA;
        struct Purse {
            GOLD: i64 [sum], COMMITS: i64 [sum], NOTE: Vec<u8> [realtime], SPOT: u16 [realtime]
        }
    }
}

pub(super) const LIVELY: Schema = lively::SCHEMA;

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) schema: Schema,
    /// Its state is wrong in every frame, and so are its hashes.
    pub(super) is_liar: bool,
    /// Bytes that only make a snapshot take several datagrams.
    pub(super) ballast: usize,
    /// Its state is a large one for two thirds of the time.
    pub(super) swells: bool,
}

impl Rules {
    pub(super) fn max_snapshot(&self) -> u32 {
        if self.swells { 280_000 } else { 8_000 }
    }
}

/// Commands are numbered from 0 in each run of a client.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) life: u32,
    pub(super) number: u32,
    pub(super) padding: Vec<u8>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Brawl {
    checksum: u32,
    pub(super) held: [i8; 8],
    effects: [u32; 8],
    /// For each seat, the life of its last command and how many of that life have landed.
    pub(super) landed: [(u32, u32); 8],
    pub(super) out_of_order: [bool; 8],
    /// Likewise the life of its last delta, and the sum of that life's.
    pub(super) moved: [(u32, u32); 8],
    ballast: String,
}

impl Simulation for Brawl {
    type Input = Stick;
    type Command = Order;
    /// How many its seat has had, so that one which is lost or told twice shows.
    type Effect = u32;
    type Assets = Rules;
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "brawl";

    fn schema(rules: &Rules) -> Schema {
        rules.schema
    }

    fn start(_: &Setup<Self>, rules: &Rules) -> Self {
        Self { ballast: "#".repeat(rules.ballast), ..Self::default() }
    }

    fn step(&mut self, frame: &mut Frame<Self>, rules: &Rules) {
        if rules.swells && frame.id().0.is_multiple_of(37) {
            let is_small = frame.id().0.is_multiple_of(3);
            self.ballast = "#".repeat(if is_small { rules.ballast } else { 270_000 });
        }
        self.checksum =
            self.checksum.rotate_left(1) ^ frame.rng().next_u32() ^ u32::from(rules.is_liar);
        for (seat, stick @ &Stick { held, .. }) in frame.inputs() {
            self.push(seat, stick);
            if std::mem::replace(&mut self.held[seat.index()], held) != held && held < -5 {
                self.effects[seat.index()] += 1;
                frame.emit(seat.0.into(), self.effects[seat.index()]);
            }
        }
        frame.commands().for_each(|(seat, order)| self.land(seat, &order));
    }
}

impl Brawl {
    pub(super) fn push(&mut self, seat: Seat, &Stick { delta, life, .. }: &Stick) {
        let (last_life, sum) = self.moved[seat.index()];
        if delta > 0 {
            let sum = if life == last_life { sum } else { 0 };
            self.moved[seat.index()] = (life, sum.wrapping_add(delta));
        }
    }

    pub(super) fn land(&mut self, seat: Seat, &Order { life, number, .. }: &Order) {
        let (last_life, count) = self.landed[seat.index()];
        let is_next =
            if life > last_life { number == 0 } else { (life, number) == (last_life, count) };
        self.out_of_order[seat.index()] |= !is_next;
        self.landed[seat.index()] = (life, number.wrapping_add(1));
    }
}

impl Subject for Brawl {
    const SHARES_STATE: bool = true;

    fn any_rules(rng: &mut Rng) -> Rules {
        let schema = one_of(rng, [Schema::EMPTY, PLAIN, LIVELY]);
        Rules { schema, is_liar: false, ballast: one_of(rng, [0, 3_000]), swells: false }
    }

    fn any_pacing(rng: &mut Rng) -> Pacing {
        let hybrid = Pacing::Hybrid { grace_ms: 40, timeout_ms: 300 };
        let (wait, for_all) = (Pacing::default(), Pacing::WaitForAll { timeout_ms: 500 });
        one_of(rng, [wait, wait, for_all, Pacing::Optimistic, hybrid, Pacing::Turns])
    }

    fn serve(
        server: &mut ServerCore<Address>,
        rules: Rules,
        observer: Option<impl Fn(FrameId) + Send + Sync + 'static>,
    ) {
        let Some(observer) = observer else { return };
        let config = ClientConfig::new().with_max_snapshot(rules.max_snapshot());
        let referee = Referee::<Self>::new(rules).with_client_config(config);
        server.add_referee(referee.with_observer(move |_, it| observer(it.frame()))).unwrap();
    }

    fn truth(game: &mut Match<Self>, index: usize) -> Option<&Self> {
        game.client(index).confirmed_state()
    }

    fn corrupt(game: &mut Match<Self>, index: usize, frame: FrameId) {
        game.client(index).rehearse_desync(frame, |brawl| brawl.checksum ^= 1);
    }

    fn number_of(&effect: &u32) -> u32 {
        effect
    }
}
