//! Compiles the catalog's reader of SKILL.md for this machine, since the guest only builds for WebAssembly.

#![cfg_attr(not(test), no_main)]
#![expect(dead_code, reason = "the rest of the guest is left out")]

extern crate alloc;

#[path = "../../wit/conventions.rs"]
mod conventions;
#[path = "../../guest/catalog/src/document.rs"]
mod document;
#[path = "../../guest/catalog/src/fields.rs"]
mod fields;
#[path = "../../guest/catalog/src/frontmatter.rs"]
mod frontmatter;
#[path = "../../guest/catalog/src/json.rs"]
mod json;
#[path = "../../guest/catalog/src/names.rs"]
mod names;
#[path = "../../guest/catalog/src/normalize.rs"]
mod normalize;
#[path = "../../guest/catalog/src/order.rs"]
mod order;
#[path = "../../guest/catalog/src/problems.rs"]
mod problems;
#[path = "../../guest/catalog/src/repair.rs"]
mod repair;
#[path = "../../guest/catalog/src/text.rs"]
mod text;
#[path = "../../guest/catalog/src/tree.rs"]
mod tree;
#[path = "../../guest/catalog/src/yaml.rs"]
mod yaml;

#[path = "../harnesses/frontmatter.rs"]
mod harness;

mod bindings {
    wit_bindgen::generate!({ path: "../wit", world: "catalog" });
}

use bindings::exports::skillcell::skills::steps;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::check(input));
