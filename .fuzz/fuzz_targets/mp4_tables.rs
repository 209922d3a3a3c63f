#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| tch_video::fuzzing::mp4_tables(data));
