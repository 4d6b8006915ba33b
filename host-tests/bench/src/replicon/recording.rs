//! A match of the range, kept so that each library can be given the same entities and inputs.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use fdsync_core::math::{Fixed, Quantized, fixed};
use fdsync_core::{Entity, EntityId, FrameId, Seat, Sight, StateSync, World, millis, secs};
use fdsync_games::range::{self, Action, Bot, Controls, Gunner, Intent, Layout, Range, Thing};
use fdsync_lab::{Cue, Heap, Match};
use fdsync_workloads::Workload;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const PLAYERS: usize = 20;
pub const RATE: u32 = 60;
pub const FRAMES_PER_UPDATE: u32 = 4;
/// An entity comes into sight at this distance, and leaves an eighth beyond it.
pub const RADIUS: Fixed = fixed!(224);
const TARGETS: u16 = 500;
/// As in the lab's `range`.
const FRAMES_PER_LOOK: u32 = 6;
/// The frames that follow the last move, in which every shot has time to arrive.
const TAIL: u32 = 2 * RATE;

pub struct Recording {
    /// The entities of each frame, in order of id.
    frames: Vec<Vec<(EntityId, Thing)>>,
    /// By seat, which is also the id of the player's shooter.
    moves: Vec<VecDeque<Move>>,
}

/// A change of a player's controls, or a shot, or both.
#[derive(Clone, Copy)]
pub struct Move {
    frame: u32,
    pub controls: Controls,
    pub shot: Option<Action>,
}

/// The moves that a player has yet to make.
pub struct Script(VecDeque<Move>);

impl Script {
    pub fn take_due(&mut self, frame: u32) -> Vec<Move> {
        std::iter::from_fn(|| self.0.pop_front_if(|next| next.frame <= frame)).collect()
    }
}

impl Recording {
    /// Has the lab's bots play for so many frames.
    pub fn make(seed: u64, frames: u32) -> Result<Self> {
        let settings = range::settings(PLAYERS as u8);
        let mut game = Match::<StateSync<Range>>::players(PLAYERS as u8)
            .with_settings(|_| settings)
            .with_client_config(|config| config.with_room_limits(settings))
            .with_room_config(|config| config.with_rewind_window(range::REWIND_WINDOW))
            .with_assets(Layout::default().with_targets(TARGETS))
            .with_authority()
            .with_link(Workload::Range.link())
            .with_seed(seed)
            .start();
        game.run_for(secs(1));
        let first = game.world().frame();
        let moves = Rc::new(RefCell::new(vec![VecDeque::new(); PLAYERS]));
        for index in 0..PLAYERS {
            let own = game.client(index).view().own().context("a bot has no shooter")?.0;
            let (mut player, moves) = (Player::new(seed * 100 + index as u64), Rc::clone(&moves));
            game.device(index).script(move |cue| {
                let made = player.play(cue, first).filter(|it| it.frame < frames);
                moves.borrow_mut()[own.0 as usize].extend(made);
            });
        }
        let (mut kept, give_up) = (Vec::new(), game.now() + secs((frames + TAIL).into()) / 30);
        while kept.len() as u32 <= frames + TAIL {
            let (world, next) = (game.world(), kept.len() as u32);
            ensure!(world.frame() <= first + next, "the recording has missed a frame");
            if world.frame() == first + next {
                kept.push(world.things().collect());
            }
            ensure!(game.now() < give_up, "the recorded match stands still");
            game.run_for(millis(1));
        }
        let sight = game.world().sight(Some(Seat(0)));
        ensure!(sight == Sight::of(EntityId(0), RADIUS), "the range's sight is now {sight:?}");
        Ok(Self { frames: kept, moves: moves.take() })
    }

    pub fn last_frame(&self) -> u32 {
        self.frames.len() as u32 - 1
    }

    pub fn things(&self, frame: u32) -> &[(EntityId, Thing)] {
        &self.frames[frame as usize]
    }

    pub fn thing(&self, id: EntityId, frame: u32) -> Option<Thing> {
        let things = self.things(frame);
        things.binary_search_by_key(&id, |it| it.0).ok().map(|at| things[at].1)
    }

    pub fn script(&self, seat: usize) -> Script {
        Script(self.moves[seat].clone())
    }

    pub fn shots(&self) -> usize {
        self.moves.iter().flatten().filter(|it| it.shot.is_some()).count()
    }
}

struct Player {
    bot: Bot,
    gunner: Gunner,
    intent: Intent,
    looked_at: FrameId,
    controls: Controls,
}

impl Player {
    fn new(seed: u64) -> Self {
        let (gunner, intent, looked_at, controls) = Default::default();
        Self { bot: Bot::new(seed), gunner, intent, looked_at, controls }
    }

    fn play(&mut self, cue: Cue<'_, StateSync<Range>, Heap>, first: FrameId) -> Option<Move> {
        let (client, shots) = (cue.client, self.gunner.tally().shots);
        self.intent.is_firing = false;
        if client.frame().since(self.looked_at) >= FRAMES_PER_LOOK {
            self.looked_at = client.frame();
            self.gunner.look(client);
            self.intent = self.bot.choose(&self.gunner);
        }
        self.gunner.act(client, self.intent);

        // The gunner does not show what it has given the client, so the same is made again here.
        let Intent { direction, aim, .. } = self.intent;
        let controls = recast(&(direction, (aim.to_bits() >> 24) as u8));
        let shot = (self.gunner.tally().shots > shots).then(|| {
            let sighting = self.gunner.sighting();
            let (own, shooter) = sighting.own().expect("it has fired");
            let from = shooter.position();
            let others = sighting.things().filter(|&(id, _)| id != own);
            let mark = others.min_by_key(|(_, it)| it.position().distance(from.into()));
            let (place, seen_at) =
                ([from.x, from.y].map(Quantized::<8>::new), client.view().time());
            Action::Shoot(recast(&(shots as u8, place, aim, Some(seen_at), mark.map(|it| it.0))))
        });
        let is_new = std::mem::replace(&mut self.controls, controls) != controls;
        (is_new || shot.is_some()).then(|| Move {
            frame: client.frame().since(first),
            controls,
            shot,
        })
    }
}

/// Reads a value as another type with the same encoding, since the range's fields are private.
///
/// # Panics
///
/// If the two encodings differ, as after a change to the range's types.
pub fn recast<T: DeserializeOwned>(value: &impl Serialize) -> T {
    let mut buffer = [0; 64];
    let bytes = postcard::to_slice(value, &mut buffer).expect("the range's values are short");
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => value,
        _ => panic!("{bytes:?} is no {}", std::any::type_name::<T>()),
    }
}
