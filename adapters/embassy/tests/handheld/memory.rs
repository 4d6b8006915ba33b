//! Tables from a static.

use fdsync_embassy::{Host, Memory as _, OutOfMemory, RoomConfig, SetupError, Storage};

use crate::radio::Jammed;
use crate::support::{fill_random, memory, pairing, run};

#[test]
fn tables_are_aligned_apart_and_counted() {
    #[repr(align(64))]
    struct Wide(u8);
    static STORAGE: Storage<512> = Storage::new();
    let mut memory = STORAGE.take().unwrap();
    let bytes = memory.table(3, || 1u8).unwrap();
    let wide = memory.table(2, || Wide(2)).unwrap();
    let words = memory.table(5, || u32::MAX).unwrap();
    assert!(wide.as_ptr().is_aligned() && words.as_ptr().is_aligned());
    assert_eq!((&*bytes, wide[0].0, wide[1].0, &*words), (&[1; 3][..], 2, 2, &[u32::MAX; 5][..]));
    assert_eq!(memory.used(), words.as_ptr_range().end.addr() - bytes.as_ptr().addr());
    assert!(STORAGE.take().is_none());
}

#[test]
fn a_table_that_does_not_fit_takes_nothing() {
    static STORAGE: Storage<100> = Storage::new();
    let mut memory = STORAGE.take().unwrap();
    assert_eq!(memory.bytes(101), Err(OutOfMemory));
    assert_eq!(memory.table(usize::MAX / 8 + 2, || 0u64), Err(OutOfMemory));
    assert_eq!(memory.bytes(100).unwrap().len(), 100);
    assert_eq!(memory.used(), 100);
}

#[test]
fn a_room_with_a_desktops_limits_is_an_error() {
    let opening =
        async { Host::open(&mut memory(), Jammed, &pairing(1), RoomConfig::new(), fill_random) };
    assert_eq!(run(opening).err(), Some(SetupError::OutOfMemory(OutOfMemory)));
}
