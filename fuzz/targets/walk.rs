//! Hands libFuzzer's inputs to `harnesses/walk.rs`, which is compiled as a part of the host.

#![no_main]

use skillcell as _;

unsafe extern "Rust" {
    safe fn skillcell_fuzz_walk(input: &[u8]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| skillcell_fuzz_walk(input));
