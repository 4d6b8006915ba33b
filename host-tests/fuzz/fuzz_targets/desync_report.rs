#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fdsync_fuzz::targets::desync_report::take(input);
});
