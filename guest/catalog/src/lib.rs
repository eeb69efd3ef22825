//! The catalog component: everything that is known about the SKILL.md format, with no I/O.
//!
//! It is `no_std` because the standard library would make it import WASI.
#![no_std]

extern crate alloc;

mod collection;
#[path = "../../../wit/conventions.rs"]
mod conventions;
mod document;
mod fields;
mod frontmatter;
mod instructions;
mod json;
mod names;
mod normalize;
mod order;
mod paths;
mod platform;
mod precedence;
mod problems;
mod prompt;
mod repair;
mod search;
mod text;
mod tree;
mod yaml;

use alloc::{string::String, vec::Vec};

use bindings::exports::skillcell::skills::{in_memory, steps};

mod bindings {
    use super::Component;

    wit_bindgen::generate!({ path: "../../wit", world: "catalog" });
    export!(Component);
}

struct Component;

impl steps::Guest for Component {
    type Index = search::Index;

    fn get_conventions() -> steps::Conventions {
        tree::conventions()
    }

    fn find_skill_files(paths: Vec<String>) -> Vec<u32> {
        tree::find_skill_files(&paths.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn decode(content: Vec<u8>) -> Option<steps::Decoded> {
        let (text, encoding, byte_order_mark) = document::decode_as_saved(&content).ok()?;
        Some(steps::Decoded { text: text.into_owned(), encoding, byte_order_mark })
    }

    fn parse(sources: Vec<steps::Source>, strict: bool) -> Vec<steps::Parsed> {
        let parse = |source: &steps::Source| {
            fields::parse(&source.path, source.folder_name.as_deref(), &source.content, strict)
        };
        sources.iter().map(parse).collect()
    }

    fn resolve(candidates: Vec<steps::Candidate>, selection: steps::Selection) -> steps::Resolution {
        precedence::resolve(&candidates, &selection)
    }

    fn render_prompt(
        entries: Vec<steps::Entry>,
        format: steps::PromptFormat,
        budget: Option<u32>,
    ) -> steps::Prompt {
        prompt::render(&entries, format, budget)
    }

    fn find_scripts(files: Vec<steps::BundledFile>) -> Vec<String> {
        tree::find_scripts(files)
    }

    fn render_instructions(
        content: Vec<u8>,
        folder: String,
        files: Vec<steps::BundledFile>,
    ) -> Result<steps::Instructions, String> {
        instructions::render(&content, &folder, &files)
    }

    fn normalize(source: steps::Source) -> Option<steps::Normalized> {
        normalize::normalize(&source)
    }

    fn find_keywords(content: Vec<u8>) -> String {
        search::keywords(&content).unwrap_or_default()
    }

    fn locate(folder: String, path: String) -> Result<String, String> {
        paths::locate(&folder, &path)
    }

    fn nearest(wanted: String, choices: Vec<String>) -> Option<String> {
        names::nearest(&wanted, &mut choices.iter().map(String::as_str)).map(String::from)
    }
}

impl in_memory::Guest for Component {
    type Collection = collection::Collection;
}
