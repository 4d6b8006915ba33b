//! The swarm's game as a world: a pawn for each seat, and props that pass in and out of sight
//! while the first player holds anything. One prop is larger than a datagram. A pawn throws sparks,
//! which its client predicts, each with an effect.

use fdsync_core::math::{Fixed, Rng, Vec2, Vec3};
use fdsync_core::{
    Entity, EntityId, Frame, FrameId, Pacing, Past, PredictedGroup, Publisher, SavedState, Schema,
    Seat, Setup, Sight, StateSaver, StateSync, World, WorldEffect,
};
use fdsync_lab::{Address, Heap, Match, MatchBuilder, ServerCore, WorldFactory};
use serde::{Deserialize, Serialize};

use super::game::{Brawl, LIVELY, Order, Rules};
use super::hand::Stick;
use super::plan::one_of;
use super::subject::Subject;

const SEATS: usize = 8;
const PAWNS: usize = 20;
const SIGHT: i32 = 80;
/// An entity leaves sight a little further out than it enters.
const SURELY_OUT_OF_SIGHT: i32 = 100;
/// The players never see it.
const HIDDEN: EntityId = EntityId(PAWNS as u32 - 1);

const LADEN: usize = SEATS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pawn {
    x: i8,
    /// Follows from `x` and the id, so that a mix-up of entities or of baselines shows.
    mark: u8,
    /// It holds the mark here and there.
    load: Vec<u8>,
    /// How many sparks it has thrown, or which of them it is.
    sparks: u32,
    /// The frames until the next spark, or until the end of this one.
    countdown: u8,
    /// The seat that has thrown it, if it is a spark.
    thrower: Option<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Melee {
    brawl: Brawl,
    pawns: [Pawn; PAWNS],
    /// Each seat's. Their ids follow the pawns'.
    sparks: [Option<Pawn>; SEATS],
}

impl Entity for Pawn {
    fn position(&self) -> Vec3 {
        Vec2::new(Fixed::from_int(self.x.into()), Fixed::ZERO).into()
    }

    fn blend(&self, next: &Self, _: Fixed) -> Self {
        next.clone()
    }

    fn spawn_key(&self) -> Option<u32> {
        self.thrower.map(|seat| self.sparks << 3 | u32::from(seat))
    }
}

impl Pawn {
    fn new(id: usize, x: i8) -> Self {
        let load = vec![0; if id == LADEN { 1_500 } else { 0 }];
        let mut pawn = Self { mark: id as u8, load, ..Self::default() };
        pawn.push(x);
        pawn
    }

    fn push(&mut self, by: i8) {
        (self.x, self.mark) = (self.x.wrapping_add(by), self.mark.wrapping_add_signed(by));
        self.load.iter_mut().step_by(400).for_each(|byte| *byte = self.mark);
    }

    fn throw(
        &mut self,
        (seat, stick): (Seat, &Stick),
        frame: &mut Frame<StateSync<Melee>>,
    ) -> Option<Self> {
        self.countdown = self.countdown.saturating_sub(1);
        if self.countdown > 0 || stick.held > -5 {
            return None;
        }
        (self.sparks, self.countdown) = (self.sparks + 1, frame.rate());
        frame.emit(seat.0.into(), WorldEffect::of(EntityId(seat.0.into()), &self.sparks));
        Some(Self { countdown: frame.rate() / 2, thrower: Some(seat.0), ..self.clone() })
    }

    /// Returns whether a spark is still there.
    fn burn(&mut self) -> bool {
        self.countdown -= 1;
        self.countdown > 0
    }
}

impl World for Melee {
    type Input = Stick;
    type Command = Order;
    type Choice = ();
    type Assets = Rules;
    type Entity = Pawn;

    const NAME: &'static str = "melee";
    const SCHEMA: Schema = LIVELY;

    fn start(_: &Setup<StateSync<Self>>, _: &Rules) -> Self {
        let pawns = std::array::from_fn(|id| Pawn::new(id, (id * 13) as i8));
        Self { brawl: Brawl::default(), pawns, sparks: Default::default() }
    }

    fn step(&mut self, frame: &mut Frame<StateSync<Self>>, _: &Past<Pawn>, rules: &Rules) {
        self.sparks.iter_mut().for_each(|spark| _ = spark.take_if(|it| !it.burn()));
        for (seat, stick) in frame.inputs() {
            self.brawl.held[seat.index()] = stick.held;
            self.brawl.push(seat, stick);
            Self::control(&mut self.pawns[seat.index()], stick, rules);
            if let Some(spark) = self.pawns[seat.index()].throw((seat, stick), frame) {
                self.sparks[seat.index()] = Some(spark);
            }
        }
        let wind = Stick { held: self.brawl.held[0].saturating_abs(), ..Stick::default() };
        for prop in &mut self.pawns[SEATS..] {
            Self::control(prop, &wind, rules);
        }
        frame.commands().for_each(|(seat, order)| self.brawl.land(seat, &order));
    }

    fn control(pawn: &mut Pawn, &Stick { held, .. }: &Stick, _: &Rules) {
        pawn.push(held);
    }

    fn predict(
        group: &mut PredictedGroup<Pawn>,
        frame: &mut Frame<StateSync<Self>>,
        rules: &Rules,
    ) {
        group.retain(|_, spark| spark.burn());
        for (seat, stick) in frame.inputs() {
            let own = group.own_mut().unwrap();
            Self::control(own, stick, rules);
            own.throw((seat, stick), frame).and_then(|spark| group.spawn(spark));
        }
    }

    fn predicts(&self, seat: Seat, EntityId(id): EntityId) -> bool {
        id as usize == PAWNS + seat.index()
    }

    fn publish(&self, publisher: &mut Publisher<Pawn>) {
        let all = self.pawns.iter().map(Some).chain(self.sparks.iter().map(Option::as_ref));
        for (id, pawn) in (0..).zip(all) {
            pawn.into_iter().for_each(|pawn| publisher.add(EntityId(id), pawn));
        }
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        let around = |seat: Seat| Sight::of(EntityId(seat.0.into()), Fixed::from_int(SIGHT));
        seat.map_or(Sight::EVERYTHING, around)
    }

    fn may_see(&self, seat: Option<Seat>, entity: EntityId) -> bool {
        seat.is_none() || entity != HIDDEN
    }

    fn save(&self, saver: &mut StateSaver<'_>) {
        saver.write(self);
    }

    fn restore(saved: SavedState<'_>, _: &Rules) -> Option<Self> {
        saved.read()
    }
}

impl Subject for StateSync<Melee> {
    const SHARES_STATE: bool = false;

    fn any_rules(_: &mut Rng) -> Rules {
        Rules { schema: Melee::SCHEMA, is_liar: false, ballast: 0, swells: false }
    }

    fn any_pacing(rng: &mut Rng) -> Pacing {
        Pacing::StateSync { updates_per_sec: one_of(rng, [5, 10]), max_visible: 40, max_entity: 8 }
    }

    fn complete(builder: MatchBuilder<Self, Heap>) -> MatchBuilder<Self, Heap> {
        builder.with_authority()
    }

    fn serve(
        server: &mut ServerCore<Address>,
        rules: Rules,
        _: Option<impl Fn(FrameId) + Send + Sync + 'static>,
    ) {
        server.add_world(WorldFactory::new::<Melee>(rules)).unwrap();
    }

    fn truth(game: &mut Match<Self>, _: usize) -> Option<&Brawl> {
        Some(&game.world().brawl)
    }

    fn check_view(game: &mut Match<Self>, index: usize) {
        let is_player = !game.client(index).seats().is_empty();
        let view = game.client(index).view();
        for (id, pawn, _) in view.newest() {
            let right = Pawn::new(pawn.thrower.map_or(id.0 as usize, usize::from), pawn.x);
            assert_eq!(
                (pawn.mark, pawn.load),
                (right.mark, right.load),
                "{index} sees {id:?} wrong"
            );
            assert!(!is_player || id != HIDDEN, "{index} sees what is hidden");
        }
        let mut keys = Vec::from_iter(view.others().filter_map(|(_, pawn)| pawn.spawn_key()));
        keys.sort_unstable();
        assert!(keys.windows(2).all(|it| it[0] != it[1]), "{index} draws a spark twice");
    }

    fn number_of(effect: &WorldEffect) -> u32 {
        effect.read().unwrap()
    }

    fn view_is_true(game: &mut Match<Self>, index: usize, players: usize) -> bool {
        let (pawns, client) = (game.world().pawns.clone(), game.client(index));
        let centre = client.seats().iter().next().map(|seat| i32::from(pawns[seat.index()].x));
        let view = client.view();
        let shown =
            Vec::from_iter(view.others().chain(view.own().map(|(id, own)| (id, own.clone()))));
        let vandals = EntityId(players as u32);
        let has_spark =
            shown.iter().any(|it| it.1.thrower.is_some_and(|seat| usize::from(seat) < players));
        !has_spark
            && (0..).map(EntityId).zip(&pawns).filter(|&(id, _)| id != vandals).all(|(id, pawn)| {
                let seen = shown.iter().find(|it| it.0 == id).map(|it| &it.1);
                match centre.map(|centre| (i32::from(pawn.x) - centre).abs()) {
                    Some(distance) if id == HIDDEN || distance >= SURELY_OUT_OF_SIGHT => {
                        seen.is_none()
                    }
                    Some(SIGHT..) => seen.is_none_or(|seen| seen == pawn),
                    _ => seen == Some(pawn),
                }
            })
    }
}
