//! Entities that cannot be sent, and builds that would misread them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Crate<T>(pub(crate) i16, pub(crate) T);

impl<T: Clone + Serialize + DeserializeOwned> Entity for Crate<T> {
    fn position(&self) -> Vec3 {
        Vec2::new(Fixed::from_int(self.0.into()), Fixed::ZERO).into()
    }

    fn blend(&self, _: &Self, _: Fixed) -> Self {
        self.clone()
    }
}

/// The players' crates have the ids from `first_own` on.
pub(crate) struct Yard<T, I = u8> {
    pub(crate) crates: Vec<(u32, Crate<T>)>,
    first_own: u32,
    inputs: std::marker::PhantomData<I>,
}

impl<T: Clone + Serialize + DeserializeOwned + 'static, I: Input + 'static> World for Yard<T, I> {
    type Input = I;
    type Command = ();
    type Choice = ();
    type Assets = ();
    type Entity = Crate<T>;
    const NAME: &'static str = "yard";

    fn start(_: &Setup<StateSync<Self>>, (): &()) -> Self {
        Self { crates: Vec::new(), first_own: 0, inputs: std::marker::PhantomData }
    }

    fn step(&mut self, _: &mut Frame<StateSync<Self>>, _: &Past<Crate<T>>, (): &()) {}

    fn control(_: &mut Crate<T>, _: &I, (): &()) {}

    fn publish(&self, publisher: &mut Publisher<Crate<T>>) {
        self.crates.iter().for_each(|(id, it)| publisher.add(EntityId(*id), it));
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        Sight::of(EntityId(self.first_own + seat.map_or(9, |it| it.0.into())), fixed!(100))
    }
}

fn yard<W: World<Assets = ()>>(players: u8) -> MatchBuilder<StateSync<W>, Heap> {
    Match::players(players).with_settings(|it| it.with_pacing(Pacing::STATE_SYNC))
}

fn refusals<W: World>(game: &Match<StateSync<W>>, index: usize) -> Vec<(u32, EntityError)> {
    let refusal = |event: &Event<_>| match *event {
        Event::EntityRefused { id, cause } => Some((id.0, cause)),
        _ => None,
    };
    game.events(index).iter().filter_map(refusal).collect()
}

#[test]
fn those_who_would_see_an_entity_are_told_once_why_it_is_missing() {
    let link = rtt(60).with_loss_percent(20);
    let mut game = yard::<Yard<Vec<u8>>>(3).with_link(link).with_authority().start();
    let crates = [(0, 0, MAX_LARGE_ENTITY), (1, 50, 0), (2, 900, 0)];
    game.world().crates = crates.map(|(id, x, len)| (id, Crate(x, vec![0; len]))).into();
    game.run_for(secs(3));
    let too_large = (0, EntityError::TooLarge);
    assert_eq!([0, 1, 2].map(|it| refusals(&game, it)), [&[too_large][..], &[too_large], &[]]);
    let view = game.client(0).view();
    assert_eq!((view.own().is_some(), view.others().count()), (false, 1));

    game.world().crates[0].1.1.clear();
    game.run_for(secs(2));
    assert!(game.client(0).view().own().is_some());
    (game.world().first_own, game.world().crates[0].0) = (4096, 4096);
    game.run_for(secs(1));
    assert_eq!(refusals(&game, 0), [too_large, (4096, EntityError::IdTooHigh)]);
}

#[test]
fn an_entity_that_postcard_cannot_read_back_is_refused_with_the_cause() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    let cause = ValueError::NotDecodable;
    let settings = RoomSettings::new(1).with_pacing(Pacing::STATE_SYNC);
    let always = Authority::<Yard<Untagged>, _>::new(&mut Heap, &settings, ());
    assert_eq!(always.err(), Some(SetupError::BadType { name: "Entity", cause }));

    let mut game = yard::<Yard<Option<Untagged>>>(1).with_authority().start();
    game.world().crates = vec![(0, Crate(0, None)), (5, Crate(0, Some(Untagged::Number(1))))];
    game.run_for(secs(1));
    assert_eq!(refusals(&game, 0), [(5, EntityError::BadValue(cause))]);
    assert_eq!(game.room_events().last(), Some(&RoomEvent::EntityRefused(EntityId(5))));
}

#[test]
fn a_build_whose_entities_or_inputs_have_another_shape_than_the_worlds_is_refused() {
    fn status_of<W: World<Assets = ()>>() -> Status {
        let mut game = yard::<W>(1).with_clients(0).lobby();
        let (now, settings) = (game.now(), *game.room().settings());
        let mut authority = Authority::<Yard<u32>, _>::new(&mut Heap, &settings, ()).unwrap();
        assert!(authority.drive(now, game.room()));
        let index = game.add(|guest| guest.unready());
        game.run_for(millis(300));
        game.client(index).status()
    }
    let refused = Status::Disconnected(Disconnect::OtherSchema);
    let statuses =
        [status_of::<Yard<(u32,)>>(), status_of::<Yard<i32>>(), status_of::<Yard<u32, i8>>()];
    assert_eq!(statuses, [Status::Lobby, refused, refused]);
}
