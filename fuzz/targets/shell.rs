//! Compiles the shell's parser for this machine, since the guest only builds for WebAssembly.

#![cfg_attr(not(test), no_main)]
#![expect(dead_code, unused_imports, reason = "the rest of the guest is left out")]

#[path = "../../guest/shell/src/syntax/mod.rs"]
mod syntax;
#[path = "../../guest/shell/src/text.rs"]
mod text;

#[path = "../harnesses/shell.rs"]
mod harness;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::check(input));
