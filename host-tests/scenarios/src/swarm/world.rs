//! The swarm's game as a world: a pawn for each seat, and props that pass in and out of sight
//! while the first player holds anything.

use fdsync_core::math::{Fixed, Rng, Vec2, Vec3};
use fdsync_core::{
    Entity, EntityId, Frame, FrameId, Pacing, Past, Publisher, SavedState, Schema, Seat, Setup,
    Sight, StateSaver, StateSync, World,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pawn {
    x: i8,
    /// Follows from `x` and the id, so that a mix-up of entities or of baselines shows.
    mark: u8,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Melee {
    brawl: Brawl,
    pawns: [Pawn; PAWNS],
}

impl Entity for Pawn {
    fn position(&self) -> Vec3 {
        Vec2::new(Fixed::from_int(self.x.into()), Fixed::ZERO).into()
    }

    fn blend(&self, next: &Self, _: Fixed) -> Self {
        *next
    }
}

impl Pawn {
    fn new(id: usize, x: i8) -> Self {
        Self { x, mark: (id as u8).wrapping_add_signed(x) }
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
        Self { brawl: Brawl::default(), pawns }
    }

    fn step(&mut self, frame: &mut Frame<StateSync<Self>>, _: &Past<Pawn>, rules: &Rules) {
        for (seat, stick) in frame.inputs() {
            self.brawl.held[seat.index()] = stick.held;
            self.brawl.push(seat, stick);
            Self::control(&mut self.pawns[seat.index()], stick, rules);
        }
        let wind = Stick { held: self.brawl.held[0].saturating_abs(), ..Stick::default() };
        for prop in &mut self.pawns[SEATS..] {
            Self::control(prop, &wind, rules);
        }
        frame.commands().for_each(|(seat, order)| self.brawl.land(seat, &order));
    }

    fn control(pawn: &mut Pawn, &Stick { held, .. }: &Stick, _: &Rules) {
        *pawn = Pawn { x: pawn.x.wrapping_add(held), mark: pawn.mark.wrapping_add_signed(held) };
    }

    fn publish(&self, publisher: &mut Publisher<Pawn>) {
        (0..).zip(&self.pawns).for_each(|(id, pawn)| publisher.add(EntityId(id), pawn));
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
        for (id, pawn, _) in game.client(index).view().newest() {
            assert_eq!(pawn, Pawn::new(id.0 as usize, pawn.x), "{index} sees {id:?} wrong");
            assert!(!is_player || id != HIDDEN, "{index} sees what is hidden");
        }
    }

    fn view_is_true(game: &mut Match<Self>, index: usize, players: usize) -> bool {
        let (pawns, client) = (game.world().pawns, game.client(index));
        let centre = client.seats().iter().next().map(|seat| i32::from(pawns[seat.index()].x));
        let view = client.view();
        let shown = Vec::from_iter(view.others().chain(view.own().map(|(id, &own)| (id, own))));
        let vandals = EntityId(players as u32);
        (0..).map(EntityId).zip(pawns).filter(|&(id, _)| id != vandals).all(|(id, pawn)| {
            let seen = shown.iter().find(|it| it.0 == id).map(|it| it.1);
            match centre.map(|centre| (i32::from(pawn.x) - centre).abs()) {
                Some(distance) if id == HIDDEN || distance >= SURELY_OUT_OF_SIGHT => seen.is_none(),
                Some(SIGHT..) => seen.is_none_or(|seen| seen == pawn),
                _ => seen == Some(pawn),
            }
        })
    }
}
