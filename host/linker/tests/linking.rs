//! Links small libraries written as text, and looks at the module that comes out.

use skillcell_linker::{Error, into_one_module};
use wasmparser::{ElementItems, KnownCustom, Name, Operator, Parser, Payload};

/// The first library's data lies just above the stack.
const BASE: u32 = 8 << 20;

/// A library with `memory` bytes and `slots` table slots, and the imports that every library has.
fn library(memory: u32, slots: u32, fields: &str) -> Vec<u8> {
    let text = format!(
        r#"(module
            (@dylink.0 (mem-info (memory {memory} 2) (table {slots} 0)))
            (import "env" "memory" (memory 0))
            (import "env" "__indirect_function_table" (table 0 funcref))
            (import "env" "__stack_pointer" (global $stack (mut i32)))
            (import "env" "__memory_base" (global $memory i32))
            (import "env" "__table_base" (global $table i32))
            {fields})"#
    );
    wat::parse_str(text).unwrap()
}

/// What a test needs to know of a linked module. Functions go by their names in the text.
#[derive(Default)]
struct Linked {
    imports: Vec<String>,
    /// Each function's name, and the names of those that it calls.
    calls: Vec<(String, Vec<String>)>,
    /// From slot 1.
    table: Vec<String>,
    /// From `BASE`.
    data: Vec<u8>,
}

impl Linked {
    fn new(libraries: &[Vec<u8>]) -> Self {
        let module = into_one_module(libraries, &["run"]).unwrap();
        let payloads: Vec<_> = Parser::new(0).parse_all(&module).map(Result::unwrap).collect();
        let names: Vec<_> = payloads.iter().flat_map(function_names).collect();
        let name =
            |index: u32| names.iter().find(|name| name.0 == index).map_or("", |name| name.1).to_owned();
        let mut linked = Self::default();
        for payload in &payloads {
            match payload {
                Payload::ImportSection(imports) => {
                    linked
                        .imports
                        .extend(imports.clone().into_imports().map(|import| import.unwrap().name.into()));
                }
                Payload::ElementSection(segments) => {
                    let items = segments.clone().into_iter().next().unwrap().unwrap().items;
                    let ElementItems::Functions(functions) = items else {
                        panic!("the table has no functions")
                    };
                    linked.table.extend(functions.into_iter().map(|function| name(function.unwrap())));
                }
                Payload::DataSection(segments) => {
                    linked.data = segments.clone().into_iter().next().unwrap().unwrap().data.into();
                }
                Payload::CodeSectionEntry(body) => {
                    let called = body.get_operators_reader().unwrap().into_iter().filter_map(|operator| {
                        let Ok(Operator::Call { function_index }) = operator else { return None };
                        Some(name(function_index))
                    });
                    let index = linked.imports.len() + linked.calls.len();
                    linked.calls.push((name(index as u32), called.collect()));
                }
                _ => {}
            }
        }
        linked
    }

    fn called_by(&self, name: &str) -> &[String] {
        &self.calls.iter().find(|function| function.0 == name).unwrap().1
    }

    fn word_at(&self, offset: usize) -> u32 {
        u32::from_le_bytes(*self.data[offset..].first_chunk().unwrap())
    }
}

fn function_names<'a>(payload: &Payload<'a>) -> Vec<(u32, &'a str)> {
    let Payload::CustomSection(section) = payload else { return Vec::new() };
    let KnownCustom::Name(mut names) = section.as_known() else { return Vec::new() };
    let Some(Ok(Name::Function(names))) = names.next() else { return Vec::new() };
    names.into_iter().map(Result::unwrap).map(|naming| (naming.index, naming.name)).collect()
}

/// The first library stores the addresses of a variable and two functions of the second.
fn pointers() -> [Vec<u8>; 2] {
    let first = r#"
        (import "GOT.mem" "greeting" (global $greeting (mut i32)))
        (import "GOT.func" "listed" (global $listed (mut i32)))
        (import "GOT.func" "unlisted" (global $unlisted (mut i32)))
        (import "env" "listed" (func $import))
        (func $run (export "run") (call $import))
        (func (export "__wasm_apply_data_relocs")
            (i32.store (global.get $memory) (global.get $greeting))
            (i32.store offset=4 (global.get $memory) (global.get $listed))
            (i32.store (i32.add (global.get $memory) (i32.const 8)) (global.get $unlisted)))"#;
    let second = r#"
        (global (export "greeting") i32 (i32.const 2))
        (func $listed (export "listed"))
        (func $unlisted (export "unlisted"))
        (elem (global.get $table) func $listed)
        (data (global.get $memory) "..hello")"#;
    [library(12, 0, first), library(7, 1, second)]
}

#[test]
fn data_is_placed_and_pointers_to_it_are_relocated() {
    let linked = Linked::new(&pointers());
    assert_eq!(linked.word_at(0), BASE + 18);
    assert_eq!(&linked.data[18..23], b"hello");
}

#[test]
fn a_function_has_one_address_whichever_library_takes_it() {
    let linked = Linked::new(&pointers());
    assert_eq!(linked.table, ["listed", "unlisted"]);
    assert_eq!((linked.word_at(4), linked.word_at(8)), (1, 2));
}

#[test]
fn the_first_library_replaces_a_function_and_can_reach_the_original() {
    let first = r#"
        (import "env" "__real_open" (func $real))
        (import "env" "load" (func $import))
        (func $replacement (export "open") (call $real))
        (func $run (export "run") (call $import))"#;
    let user = r#"(import "env" "open" (func $import)) (func $load (export "load") (call $import))"#;
    let libc = r#"(func $original (export "open"))"#;
    let linked = Linked::new(&[first, user, libc].map(|fields| library(0, 0, fields)));
    assert_eq!(linked.called_by("load"), ["replacement"]);
    assert_eq!(linked.called_by("replacement"), ["original"]);
}

#[test]
fn libraries_start_from_the_last_to_the_first() {
    let first = r#"
        (import "env" "start_libraries" (func $start))
        (func $first (export "_initialize"))
        (func (export "run") (call $start))"#;
    let linked =
        Linked::new(&[library(0, 0, first), library(0, 0, r#"(func $last (export "_initialize"))"#)]);
    assert_eq!(linked.called_by("start"), ["last", "first"]);
}

#[test]
fn what_cannot_be_reached_is_left_out_and_may_be_undefined() {
    let fields = r#"
        (import "env" "absent" (func $absent))
        (func $unused (export "unused") (call $absent))
        (func $run (export "run"))"#;
    assert_eq!(Linked::new(&[library(0, 0, fields)]).calls, [("run".into(), vec![])]);
}

#[test]
fn a_function_of_the_host_is_imported_once() {
    let with = |name| {
        library(0, 0, &format!(r#"(import "wasi" "now" (func $now)) (func (export "{name}") (call $now))"#))
    };
    assert_eq!(Linked::new(&[with("run"), with("other")]).imports, ["now"]);
}

/// Links `faulty` after a sound library that calls its `f`.
fn refusal(faulty: Vec<u8>) -> Error {
    let sound = r#"(import "env" "f" (func $f)) (func (export "run") (call $f))"#;
    into_one_module(&[library(4, 0, sound), faulty], &["run"]).map(drop).unwrap_err()
}

#[test]
fn a_faulty_library_is_named_with_its_fault() {
    let text = |text: &str| wat::parse_str(text).unwrap();
    let small = |fields: &str| library(4, 0, fields);
    let relocating = |code: &str| small(&format!("(func $start {code}) (start $start)"));
    let calls: String =
        (0..7).map(|n| format!("(func $f{n} {})", format!("(call $f{})", n + 1).repeat(40))).collect();
    for (faulty, message) in [
        (b"\x7fELF".to_vec(), "not valid WebAssembly"),
        (text("(component)"), "not valid WebAssembly"),
        (small("(func (call 9))"), "not valid WebAssembly"),
        (small("(tag)"), "not valid WebAssembly"),
        (text("(module)"), "build it with `-shared`"),
        (text("(module (@dylink.0) (memory 1))"), "memory or table of the library's own"),
        (text("(module (@dylink.0 (mem-info (memory 0 40))))"), "limit of 16 bits of alignment"),
        (library(u32::MAX, 0, ""), "bytes of memory"),
        (library(0, u32::MAX, ""), "table slots"),
        (small(r#"(data (global.get $memory) "12345")"#), "a data segment lies outside"),
        (small(r#"(data (i32.const 8388608) "1")"#), "a data segment lies outside"),
        (small(r#"(data "passive")"#), "passive data"),
        (small("(func $f) (elem (global.get $table) func $f)"), "a segment of the table lies outside"),
        (small(r#"(import "GOT.mem" "absent" (global (mut i32)))"#), "absent is undefined"),
        (small(r#"(import "env" "other" (global i32))"#), "the import env.other"),
        (small(r#"(import "env" "run" (func (param i32)))"#), "run is imported with the wrong type"),
        (small(r#"(import "env" "g" (func $g)) (func (export "f") (call $g))"#), "g is undefined"),
        (
            small(r#"(global $g (mut i32) (i32.const 0)) (func (export "f") (global.set $g (i32.const 1)))"#),
            "a global that changes",
        ),
        (small(r#"(func (export "f") (table.set (i32.const 0) (ref.null func)))"#), "TableSet"),
        (relocating("(i32.store offset=1 (global.get $memory) (i32.const 0))"), "a relocation lies outside"),
        (
            relocating("(memory.fill (global.get $memory) (i32.const 0) (i32.const -1))"),
            "a relocation lies outside",
        ),
        (relocating("(global.set $stack (i32.const 0))"), "the stack pointer"),
        (relocating("(loop (br 0))"), "Loop"),
        (relocating("(call $start)"), "nested calls"),
        (small(&format!("{calls} (func $f7) (start $f0)")), "steps of relocation"),
    ] {
        let error = refusal(faulty).to_string();
        assert!(
            error.starts_with("cannot link library 1: ") && error.contains(message),
            "{message}: {error}"
        );
    }
}

#[test]
fn a_missing_export_and_an_unfilled_slot_are_refused() {
    assert_eq!(into_one_module(&[], &["run"]).unwrap_err().to_string(), "cannot link: run is undefined");
    assert!(refusal(library(0, 1, r#"(func (export "f"))"#)).to_string().contains("an empty table slot"));
}

#[test]
fn a_damaged_library_gives_an_error_or_a_valid_module() {
    let (sound, mut linked, mut refused) = (pointers(), 0, 0);
    for seed in 0..4000 {
        let (mut random, mut libraries) = (fastrand::Rng::with_seed(seed), sound.clone());
        let bytes = &mut libraries[random.usize(..2)];
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { random.u8(..8) };
        }
        match into_one_module(&libraries, &["run"]) {
            Ok(module) => linked += wasmparser::validate(&module).map(|_| 1).unwrap(),
            Err(_) => refused += 1,
        }
    }
    assert!(linked > 100 && refused > 100, "{linked} linked, {refused} refused");
}
