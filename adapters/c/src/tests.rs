//! What needs Rust on the other side. The rest is tested from C++, in `tests`.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use fdsync_smol::math::{Fixed, Rng};
use fdsync_smol::{
    Grant, ListPosition, RoomSettings, Schema, Session, StoreApp, StoreOnly, generate_key,
    mint_token, schema, token_text,
};

use crate::math::random::{fdsync_rng_below, fdsync_rng_new};
use crate::open::fdsync_open;
use crate::result::FdsyncResult::FdsyncOk;
use crate::result::c_text;
use crate::schema::{FDSYNC_FIELD_LIST, FDSYNC_FIELD_SUM, FdsyncField};
use crate::session::fdsync_free;
use crate::setup::{FDSYNC_WAY_CONNECT, FdsyncApp, FdsyncSetup};
use crate::store::edit::{fdsync_store_list, fdsync_store_list_insert};
use crate::store::write::*;

schema! { const SCHEMA; struct Card { PLACE: ListPosition, RANK: u8, VOTES: i64 [sum] } }

struct Board;

impl StoreApp for Board {
    const NAME: &'static str = "board 1";
    const SCHEMA: Schema = SCHEMA;
}

#[test]
fn a_c_app_and_a_rust_app_edit_one_store() -> Result<(), Box<dyn std::error::Error>> {
    let (key, settings) = (generate_key()?, RoomSettings::store_only(4096));
    let grant = |user: &str| Grant::new("den".parse().unwrap(), user.parse().unwrap(), settings);
    let mut ann =
        Session::<StoreOnly<Board>>::builder().host("127.0.0.1:0", &key, &grant("ann"))?;
    let server = c_text(&ann.local_addr().ok_or("it has no socket")?.to_string());
    let token = c_text(&token_text(&mint_token(&key, &grant("bob"))?));
    let [card, place, rank, votes, eggs, todo] =
        [c"Card", c"PLACE", c"RANK", c"VOTES", c"eggs", c"todo"].map(CStr::as_ptr);
    let fields = [(place, FDSYNC_FIELD_LIST), (rank, 0), (votes, FDSYNC_FIELD_SUM)]
        .map(|(name, flags)| FdsyncField { kind: card, name, flags });
    let (size, name) = (size_of::<FdsyncApp>() as u32, c"board 1".as_ptr());
    let app = &FdsyncApp { size, name, fields: fields.as_ptr(), field_count: fields.len() };
    let setup = FdsyncSetup::of_game(FDSYNC_WAY_CONNECT, null(), (null(), 0));
    let setup = FdsyncSetup { app, server: server.as_ptr(), token: token.as_ptr(), ..setup };
    let mut bob = null_mut();
    unsafe {
        assert_eq!(fdsync_open(&setup, &mut bob), FdsyncOk);
        fdsync_store_create(bob, card, eggs);
        fdsync_store_list_insert(bob, card, eggs, place, todo, 0);
        fdsync_store_set(bob, card, eggs, rank, [7_u8].as_ptr().cast(), 1);
        fdsync_store_merge(bob, card, eggs, votes, -3);
        assert_eq!(fdsync_store_commit(bob, null_mut()), FdsyncOk);
    }
    until(|| ann.client().store().get("eggs", Card::VOTES) == Some(-3));
    let mut client = ann.client();
    let mut store = client.store();
    assert_eq!(store.get("eggs", Card::RANK), Some(7));
    store.create::<Card>("milk");
    store.list(Card::PLACE, "todo").insert(0, "milk");
    store.commit()?;
    drop(client);

    let (mut names, mut count): (*const *const c_char, usize) = (null(), 0);
    until(|| unsafe {
        fdsync_store_list(bob, card, place, todo, &mut names, &mut count) == FdsyncOk && count == 2
    });
    unsafe {
        assert_eq!([*names, *names.add(1)].map(|name| CStr::from_ptr(name)), [c"milk", c"eggs"]);
        assert_eq!(fdsync_free(bob), FdsyncOk);
    }
    Ok(())
}

#[test]
fn a_generator_gives_the_numbers_of_rusts() {
    let (mut own, mut rusts) = (fdsync_rng_new(7), Rng::new(7));
    for limit in 1..100 {
        assert_eq!(unsafe { fdsync_rng_below(&mut own, limit) }, rusts.below(limit));
        assert_eq!(unsafe { fdsync_rng_below(&mut own, 0) }, rusts.next_u32());
    }
}

/// The C# package derives these from `fdsync_rng_below`, and its tests expect the same text.
#[test]
fn the_draws_that_bindings_derive_are_pinned() {
    let (mut rng, mut items) = (Rng::new(7), [0, 1, 2, 3, 4]);
    let (bits, none) = (rng.next_u32(), rng.below(0));
    let (any, empty) = (rng.range(i32::MIN..i32::MAX), rng.range(Range { start: 5, end: 2 }));
    let between = rng.between(Fixed::from_int(-2), Fixed::from_int(3)).to_bits();
    let (chance, angle) = (rng.chance(2, 3), rng.angle().to_bits());
    rng.shuffle(&mut items);
    let items = items.map(|item| item.to_string()).concat();
    let drawn = format!("{bits} {none} {any} {empty} {between} {chance} {angle} {items}");
    assert_eq!(drawn, "3335420703 0 1847224729 5 -87944 true 2648318877 12430");
}

fn until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came true");
        std::thread::sleep(Duration::from_millis(5));
    }
}
