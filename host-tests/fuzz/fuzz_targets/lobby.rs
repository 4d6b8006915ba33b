#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fdsync_fuzz::targets::lobby::take(input);
});
