//! Writes the linked module, with only the functions that its exports and table can reach.

use super::layout::{Function, Layout, PAGE_SIZE, STACK_SIZE};
use crate::error::{Error, Problem, Result, unsupported};
use std::collections::HashMap;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, CustomSection, DataSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, FunctionSection, GlobalSection, GlobalType, ImportSection, Instruction, MemorySection,
    MemoryType, Module, NameMap, NameSection, RefType, TableSection, TableType, TypeSection, ValType,
};
use wasmparser::{FuncType, Operator};

struct Emitter<'a> {
    layout: &'a Layout<'a>,
    /// The library whose indices are being translated.
    library: usize,
    types: TypeSection,
    type_indices: HashMap<&'a FuncType, u32>,
    /// Every function that has been given an index, in order: imports, then bodies as reached.
    functions: Vec<Function>,
    function_indices: HashMap<Function, u32>,
}

pub(super) fn module(layout: &Layout, exported: &[&str]) -> Result<Vec<u8>, Error> {
    let mut emitter = Emitter {
        layout,
        library: 0,
        types: TypeSection::new(),
        type_indices: HashMap::new(),
        functions: Vec::new(),
        function_indices: HashMap::new(),
    };
    let imports = emitter.imports()?;
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    for &name in exported {
        let function = layout.lookup(name).ok_or_else(|| Problem::Undefined(name.into()))?;
        exports.export(name, ExportKind::Func, emitter.index_of(function));
    }
    let mut elements = ElementSection::new();
    let slots = layout.table[1..].iter().map(|slot| slot.map(|function| emitter.index_of(function)));
    let slots = slots.collect::<Option<Vec<_>>>().map_or_else(|| unsupported("an empty table slot"), Ok)?;
    elements.active(None, &ConstExpr::i32_const(1), Elements::Functions(slots.into()));

    let (mut functions, mut code) = (FunctionSection::new(), CodeSection::new());
    let mut function_names = NameMap::new();
    let mut next = imports.len();
    while let Some(&function) = emitter.functions.get(next as usize) {
        functions.function(emitter.type_of(function)?);
        code.function(&emitter.body(function).map_err(|problem| problem.in_library(function.0))?);
        if let Some(name) = layout.libraries[function.0].names.get(&function.1) {
            function_names.append(next, name);
        }
        next += 1;
    }

    let (tables, memories, globals, data) = state(layout);
    let mut names = NameSection::new();
    names.functions(&function_names);
    let mut module = Module::new();
    module.section(&emitter.types).section(&imports).section(&functions).section(&tables);
    module.section(&memories).section(&globals).section(&exports).section(&elements);
    module.section(&code).section(&data).section(&names);
    for &(name, data) in layout.libraries.iter().flat_map(|library| &library.component_types) {
        module.section(&CustomSection { name: name.into(), data: data.into() });
    }
    Ok(module.finish())
}

fn state(layout: &Layout) -> (TableSection, MemorySection, GlobalSection, DataSection) {
    let slots = layout.table.len() as u64;
    let mut tables = TableSection::new();
    tables.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: slots,
        maximum: Some(slots),
        shared: false,
    });
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: layout.memory.len() as u64 / u64::from(PAGE_SIZE),
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let stack_top = ConstExpr::i32_const(STACK_SIZE as i32);
    let mut globals = GlobalSection::new();
    globals.global(GlobalType { val_type: ValType::I32, mutable: true, shared: false }, &stack_top);
    let mut data = DataSection::new();
    data.active(0, &stack_top, layout.memory[STACK_SIZE as usize..].iter().copied());
    (tables, memories, globals, data)
}

impl Emitter<'_> {
    fn imports(&mut self) -> Result<ImportSection, Error> {
        let mut section = ImportSection::new();
        let mut seen = HashMap::new();
        for (library, parsed) in self.layout.libraries.iter().enumerate() {
            for (index, import) in parsed.imported_functions.iter().enumerate() {
                let function = (library, index as u32);
                let meant = match import.module {
                    "env" => self.layout.definition(function),
                    _ => *seen.entry((import.module, import.name)).or_insert(function),
                };
                if parsed.type_of(function.1) != self.layout.libraries[meant.0].type_of(meant.1) {
                    return Err(Problem::WrongType(import.name.into()).in_library(library));
                }
                if import.module == "env" {
                    continue;
                }
                let first = self.index_of(meant);
                self.function_indices.insert(function, first);
                if meant == function {
                    section.import(import.module, import.name, EntityType::Function(self.type_of(function)?));
                }
            }
        }
        Ok(section)
    }

    fn index_of(&mut self, function: Function) -> u32 {
        let function = self.layout.definition(function);
        *self.function_indices.entry(function).or_insert_with(|| {
            self.functions.push(function);
            self.functions.len() as u32 - 1
        })
    }

    fn type_of(&mut self, (library, index): Function) -> Result<u32> {
        self.library = library;
        Ok(self.type_index(self.layout.libraries[library].function_types[index as usize])?)
    }

    fn body(&mut self, (library, index): Function) -> Result<wasm_encoder::Function> {
        self.library = library;
        let layout = self.layout;
        let Some(body) = layout.libraries[library].body(index) else {
            return self.undefined(layout.libraries[library].imported_functions[index as usize].name);
        };
        let mut function = self.new_function_with_parsed_locals(body)?;
        for operator in body.get_operators_reader()? {
            let global = |index: u32| layout.globals[library][index as usize];
            function.instruction(&match operator? {
                Operator::GlobalGet { global_index } => match global(global_index) {
                    Some(value) => Instruction::I32Const(value as i32),
                    None => Instruction::GlobalGet(0),
                },
                Operator::GlobalSet { global_index } => match global(global_index) {
                    Some(_) => return unsupported("a global that changes while the library runs"),
                    None => Instruction::GlobalSet(0),
                },
                // Segments are merged, and the table has to stay as it is.
                other @ (Operator::MemoryInit { .. }
                | Operator::DataDrop { .. }
                | Operator::TableInit { .. }
                | Operator::ElemDrop { .. }
                | Operator::TableSet { .. }
                | Operator::TableFill { .. }
                | Operator::TableCopy { .. }
                | Operator::TableGrow { .. }) => return unsupported(format!("{other:?}")),
                other => self.instruction(other)?,
            });
        }
        Ok(function)
    }

    /// The one function that the linker itself supplies.
    fn undefined(&mut self, name: &str) -> Result<wasm_encoder::Function> {
        if name != "start_libraries" {
            return Err(Problem::Undefined(name.into()));
        }
        let mut function = wasm_encoder::Function::new([]);
        for (index, library) in self.layout.libraries.iter().enumerate().rev() {
            if let Some(constructors) = library.function("_initialize") {
                function.instructions().call(self.index_of((index, constructors)));
            }
        }
        function.instructions().end();
        Ok(function)
    }
}

impl Reencode for Emitter<'_> {
    type Error = std::convert::Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.index_of((self.library, function)))
    }

    fn type_index(&mut self, ty: u32) -> Result<u32, reencode::Error> {
        let ty = &self.layout.libraries[self.library].types[ty as usize];
        if !self.type_indices.contains_key(ty) {
            self.type_indices.insert(ty, self.types.len());
            self.types.ty().func_type(&RoundtripReencoder.func_type(ty.clone())?);
        }
        Ok(self.type_indices[ty])
    }
}
