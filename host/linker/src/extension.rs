//! Writes a module that borrows an engine's memory and table, and can be loaded at any address.
//!
//! Its code is therefore compiled once, whatever else is loaded, and all its state is in the engine's
//! memory. As it is instantiated it adds its slots to the table, and calls the engine's
//! `attach_extension(first_slot)`. That returns its address if the memory is a snapshot that holds it.
//!
//! Its first two slots are for the engine's loader: `read(to, offset, length)` copies from its image,
//! and `set_address(address)` says where its data now lies. [`image`] has the format.

use crate::emit::{Emitter, Kind, MEMORY_BASE, TABLE_BASE, from_base};
use crate::engine::{CHANGING_ADDRESS, memory_type, table_type};
use crate::error::{Error, Problem, Result};
use crate::evaluate::Base;
use crate::layout::Layout;
use crate::symbols::Symbols;
use std::collections::HashMap;
use wasm_encoder::{
    ConstExpr, DataCountSection, DataSection, ElementSection, Elements, EntityType, Function, GlobalSection,
    HeapType, ImportSection, Instruction, Module, StartSection, TagKind, TagSection, TagType,
};
use wasmparser::{FuncType, ValType};

/// `read` and `set_address`.
const LOADERS_SLOTS: i32 = 2;
/// The arity of a function that takes or returns anything but pointers.
const OTHER_TYPE: u8 = 255;

/// What an extension takes from the instance named `engine`.
pub(crate) fn imports() -> [(&'static str, EntityType); 3] {
    [
        ("memory", memory_type(1).into()),
        ("table", table_type(1, None).into()),
        ("stack_pointer", CHANGING_ADDRESS.into()),
    ]
}

/// How many pointers a function takes, if it takes nothing else and returns one.
pub(crate) fn arity(ty: &FuncType) -> Option<u8> {
    let has_only_pointers =
        ty.results() == [ValType::I32] && ty.params().iter().all(|ty| *ty == ValType::I32);
    u8::try_from(ty.params().len()).ok().filter(|_| has_only_pointers)
}

struct Extension<'a> {
    engine: &'a Symbols<'a>,
    /// Where the name of each function that is missing lies in the data.
    missing: HashMap<&'a str, u32>,
}

/// `paths` are those of the first libraries, which Python may ask for.
pub(crate) fn module<'a>(
    mut layout: Layout<'a>,
    engine: &'a Symbols,
    paths: &[&str],
) -> Result<Vec<u8>, Error> {
    let extension = Extension { engine, missing: name_missing_functions(&mut layout) };
    let image = image(&mut layout, paths);
    let mut emitter = Emitter::new(&layout);
    let slots = emitter.slots(0)?;
    let mut bodies = emitter.bodies(0, &extension)?;
    let (read, slot_count) = (bodies.code.len(), slots.len() as i32 + LOADERS_SLOTS);

    let attach = extension.call(&mut emitter, "attach_extension", &pointers(1, 1))?;
    let mut code = [(); 3].map(|()| Function::new([]));
    code[0].instructions().local_get(0).local_get(1).local_get(2).memory_init(0, 0).end();
    code[1].instructions().local_get(0).global_set(MEMORY_BASE).end();
    let mut start = code[2].instructions();
    start.ref_null(HeapType::FUNC).i32_const(slot_count).table_grow(0).global_set(TABLE_BASE);
    start.global_get(TABLE_BASE).i32_const(0).i32_const(slot_count).table_init(0, 0).elem_drop(0);
    start
        .global_get(TABLE_BASE)
        .global_get(TABLE_BASE)
        .i32_const(LOADERS_SLOTS)
        .i32_add()
        .global_set(TABLE_BASE);
    code[2].instruction(&attach[0]).instruction(&attach[1]).instructions().global_set(MEMORY_BASE).end();
    for (function, parameters) in code.iter().zip([3, 1, 0]) {
        bodies.functions.function(emitter.index_of_type(&pointers(parameters, 0)).map_err(Problem::from)?);
        bodies.code.function(function);
    }

    let (mut imported, mut tags, mut globals, mut elements, mut data) = (
        ImportSection::new(),
        TagSection::new(),
        GlobalSection::new(),
        ElementSection::new(),
        DataSection::new(),
    );
    for (name, ty) in imports() {
        imported.import("engine", name, ty);
    }
    let func_type_idx = emitter.index_of_type(&pointers(1, 0)).map_err(Problem::from)?;
    let tag = TagType { kind: TagKind::Exception, func_type_idx };
    tags.tag(tag).tag(tag);
    let zero = ConstExpr::i32_const(0);
    globals.global(CHANGING_ADDRESS, &zero).global(CHANGING_ADDRESS, &zero);
    elements.passive(Elements::Functions([read, read + 1].into_iter().chain(slots).collect()));
    data.passive(image);

    let mut module = Module::new();
    module
        .section(&emitter.types)
        .section(&imported)
        .section(&bodies.functions)
        .section(&tags)
        .section(&globals);
    module.section(&StartSection { function_index: read + 2 }).section(&elements);
    module.section(&DataCountSection { count: 1 }).section(&bodies.code).section(&data);
    Ok(module.finish())
}

fn pointers(parameters: usize, results: usize) -> FuncType {
    FuncType::new(vec![ValType::I32; parameters], vec![ValType::I32; results])
}

/// Wheels import much that they never call, so a missing function is an error only when it is called.
fn name_missing_functions<'a>(layout: &mut Layout<'a>) -> HashMap<&'a str, u32> {
    let mut missing = HashMap::new();
    for (library, parsed) in layout.libraries.iter().enumerate() {
        for (index, import) in (0..).zip(&parsed.imported_functions) {
            let function = (library, index);
            if layout.definition(function) == function && layout.engines_slot(function).is_none() {
                missing.insert(import.name, layout.memory.len() as u32);
                layout.memory.extend(import.name.bytes().chain([0]));
            }
        }
    }
    missing
}

/// Seven words, and then the six parts whose sizes in bytes they give. The seventh is the data's alignment.
/// Words are little-endian, and slots are counted from the one after the loader's.
///
/// 1. For each function that starts a Python module, a line: its file, name and slot, parted by tabs.
/// 2. For each slot, a byte with its [`arity`].
/// 3. The data.
/// 4. Words that say where in the data the data's own address must be added.
/// 5. The same for the first slot.
/// 6. Words with the slots of the constructors, in the order that they must run.
fn image(layout: &mut Layout, paths: &[&str]) -> Vec<u8> {
    let mut directory = String::new();
    for (library, path) in paths.iter().enumerate() {
        for &(name, function) in &layout.libraries[library].exported_functions {
            if name.starts_with("PyInit") {
                directory += &format!("{path}\t{name}\t{}\n", layout.slot((library, function)));
            }
        }
    }
    let mut constructors = Vec::new();
    for (index, library) in layout.libraries.iter().enumerate().rev() {
        let function = library.function("__wasm_call_ctors").or_else(|| library.function("_initialize"));
        constructors
            .extend(function.into_iter().flat_map(|function| layout.slot((index, function)).to_le_bytes()));
    }
    let arity =
        |slot: &Option<_>| slot.and_then(|function| arity(layout.type_of(function))).unwrap_or(OTHER_TYPE);
    let relocations = |wanted: Base| {
        layout
            .relocations
            .iter()
            .filter(|(_, base)| **base == wanted)
            .flat_map(|(at, _)| at.to_le_bytes())
            .collect()
    };
    let parts: [Vec<u8>; 6] = [
        directory.into(),
        layout.table.iter().map(arity).collect(),
        layout.memory.clone(),
        relocations(Base::Memory),
        relocations(Base::Table),
        constructors,
    ];
    let alignment = layout.libraries.iter().map(|library| library.memory_alignment).fold(16, u32::max);
    let header = parts.iter().map(|part| part.len() as u32).chain([alignment]).flat_map(u32::to_le_bytes);
    header.chain(parts.concat()).collect()
}

impl Extension<'_> {
    fn call(&self, emitter: &mut Emitter, name: &str, ty: &FuncType) -> Result<[Instruction<'static>; 2]> {
        let slot = self.engine.function_of_type(name, ty).ok_or_else(|| Problem::Undefined(name.into()))?;
        emitter.call_slot(slot, ty)
    }
}

impl Kind for Extension<'_> {
    fn undefined(&self, emitter: &mut Emitter, name: &str) -> Result<Vec<Instruction<'static>>> {
        let report = self.call(emitter, "report_missing_function", &pointers(1, 0))?;
        let name = from_base(MEMORY_BASE, self.missing[name]);
        Ok(name.into_iter().chain(report).chain([Instruction::Unreachable, Instruction::End]).collect())
    }
}
