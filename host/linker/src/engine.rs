//! Writes the module that owns the memory and the table.

use crate::emit::{Emitter, Kind, STACK_POINTER};
use crate::error::{Error, Problem, Result};
use crate::layout::{Function, Layout, PAGE_SIZE, STACK_SIZE};
use std::collections::HashMap;
use wasm_encoder::{
    ConstExpr, CustomSection, DataSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    GlobalSection, GlobalType, ImportSection, Instruction, MemorySection, MemoryType, Module, NameSection,
    RefType, TableSection, TableType, ValType,
};
use wasmparser::FuncType;

pub(crate) const CHANGING_ADDRESS: GlobalType =
    GlobalType { val_type: ValType::I32, mutable: true, shared: false };

pub(crate) fn memory_type(minimum: u64) -> MemoryType {
    MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None }
}

pub(crate) fn table_type(minimum: u64, maximum: Option<u64>) -> TableType {
    TableType { element_type: RefType::FUNCREF, table64: false, minimum, maximum, shared: false }
}

/// What lets a module take extensions.
pub(crate) struct Openings<'a> {
    pub symbols: &'a str,
    pub lenient_callers: &'a [&'a str],
}

struct Engine<'a> {
    layout: &'a Layout<'a>,
    lenient_callers: &'a [&'a str],
}

pub(crate) fn module(
    layout: &Layout,
    exported: &[&str],
    openings: Option<Openings>,
) -> Result<Vec<u8>, Error> {
    let mut emitter = Emitter::new(layout);
    let imports = imports(&mut emitter)?;
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    if openings.is_some() {
        exports.export("table", ExportKind::Table, 0).export(
            "stack_pointer",
            ExportKind::Global,
            STACK_POINTER,
        );
    }
    for &name in exported {
        let function = layout.lookup(name).ok_or_else(|| Problem::Undefined(name.into()))?;
        exports.export(name, ExportKind::Func, emitter.index_of(function));
    }
    let mut elements = ElementSection::new();
    elements.active(None, &ConstExpr::i32_const(1), Elements::Functions(emitter.slots(1)?.into()));
    let lenient_callers = openings.as_ref().map_or(&[][..], |openings| openings.lenient_callers);
    let bodies = emitter.bodies(imports.len(), &Engine { layout, lenient_callers })?;

    let (mut tables, mut memories, mut globals, mut data, mut names) = (
        TableSection::new(),
        MemorySection::new(),
        GlobalSection::new(),
        DataSection::new(),
        NameSection::new(),
    );
    let slots = layout.table.len() as u64;
    tables.table(table_type(slots, openings.is_none().then_some(slots)));
    memories.memory(memory_type(layout.memory.len() as u64 / u64::from(PAGE_SIZE)));
    let stack_top = ConstExpr::i32_const(STACK_SIZE as i32);
    globals.global(CHANGING_ADDRESS, &stack_top);
    data.active(0, &stack_top, layout.memory[STACK_SIZE as usize..].iter().copied());
    names.functions(&bodies.names);

    let mut module = Module::new();
    module.section(&emitter.types).section(&imports).section(&bodies.functions).section(&tables);
    module.section(&memories).section(&globals).section(&exports).section(&elements);
    module.section(&bodies.code).section(&data).section(&names);
    let symbols = openings.map(|openings| (crate::SYMBOLS_SECTION, openings.symbols.as_bytes()));
    for (name, data) in
        layout.libraries.iter().flat_map(|library| library.component_types.clone()).chain(symbols)
    {
        module.section(&CustomSection { name: name.into(), data: data.into() });
    }
    Ok(module.finish())
}

fn imports(emitter: &mut Emitter) -> Result<ImportSection, Error> {
    let (layout, mut section, mut seen) = (emitter.layout, ImportSection::new(), HashMap::new());
    for (library, parsed) in layout.libraries.iter().enumerate() {
        for (index, import) in parsed.imported_functions.iter().enumerate() {
            let function = (library, index as u32);
            let meant = match import.module {
                "env" => layout.definition(function),
                _ => *seen.entry((import.module, import.name)).or_insert(function),
            };
            if layout.type_of(function) != layout.type_of(meant) {
                return Err(Problem::WrongType(import.name.into()).in_library(library));
            }
            if import.module == "env" {
                continue;
            }
            let first = emitter.index_of(meant);
            emitter.alias(function, first);
            if meant == function {
                let ty = emitter.index_of_type(layout.type_of(function)).map_err(Problem::from)?;
                section.import(import.module, import.name, EntityType::Function(ty));
            }
        }
    }
    Ok(section)
}

impl Kind for Engine<'_> {
    /// The one function that the linker itself supplies.
    fn undefined(&self, emitter: &mut Emitter, name: &str) -> Result<Vec<Instruction<'static>>> {
        if name != "start_libraries" {
            return Err(Problem::Undefined(name.into()));
        }
        let libraries = self.layout.libraries.iter().enumerate().rev();
        let constructors =
            libraries.filter_map(|(index, library)| Some((index, library.function("_initialize")?)));
        Ok(constructors
            .map(|function| Instruction::Call(emitter.index_of(function)))
            .chain([Instruction::End])
            .collect())
    }

    fn indirect_call(&self, caller: &str, ty: &FuncType) -> Option<Function> {
        let arity = crate::extension::arity(ty).filter(|_| self.lenient_callers.contains(&caller))?;
        self.layout.lookup(&format!("call_leniently_with_{arity}"))
    }
}
