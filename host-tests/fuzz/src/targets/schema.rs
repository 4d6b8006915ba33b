//! A member's hello with its schema, and then its commits and realtime writes under that schema.
//! Whatever the room takes, the member must be able to follow.

use fdsync_core::Schema;
use fdsync_core::fuzzing::StorePair;
use fdsync_lab::Heap;

use crate::games::{SCHEMA, SETTINGS, scribble};
use crate::parts;

/// The bits of a part's first byte.
const REALTIME: u8 = 1;
/// The member hears nothing until a later part, and so may fall behind the room's log.
const UNANSWERED: u8 = 2;

/// Each part is one message.
pub fn take(input: &[u8]) -> bool {
    let mut pair = StorePair::new(&mut Heap, &SETTINGS, Schema::EMPTY).unwrap();
    let mut is_welcome = false;
    for (flags, message) in parts::tagged(input) {
        if pair.tell_room(flags & REALTIME != 0, message).is_none() {
            break;
        }
        is_welcome = true;
        if flags & UNANSWERED == 0 {
            pair.tell_member().expect("the member follows");
        }
    }
    if is_welcome {
        pair.tell_member().expect("the member follows");
        let [room, member] = pair.stores();
        assert_eq!(room.hash(), member.hash());
        assert!(room.bytes_used() <= SETTINGS.store_bytes());
    }
    is_welcome
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut pair = StorePair::new(&mut Heap, &SETTINGS, SCHEMA).unwrap();
    let (mut said, mut seeds) = (Vec::new(), Vec::new());
    for turn in 0..9 {
        let heard = said.len();
        pair.poll_member(|is_realtime, message| said.push(parts::tag(is_realtime.into(), message)));
        said[heard..].iter().for_each(|part| pair.tell_room(part[0] != 0, &part[1..]).unwrap());
        pair.tell_member().unwrap();
        scribble(&mut pair.stores()[1], turn);
        seeds.push(parts::join(&said));
    }
    seeds
}
