//! Gives every library its place in memory and in the table, and applies its relocations.

use super::Library;
use crate::error::{Error, Problem, Result, unsupported, within};
use crate::evaluate::{Evaluator, span};
use std::collections::HashMap;
use wasmparser::Import;

/// The stack lies first, so that an overflow leaves memory and traps.
pub(super) const STACK_SIZE: u32 = 8 << 20;
pub(super) const PAGE_SIZE: u32 = 64 << 10;
/// The linker allocates what the libraries declare, so that has to be bounded.
const MAX_MEMORY: u32 = 256 << 20;
const MAX_SLOTS: u32 = 1_000_000;

/// A function: its library, and its index there.
pub(super) type Function = (usize, u32);

pub(super) struct Layout<'a> {
    pub libraries: &'a [Library<'a>],
    pub memory: Vec<u8>,
    pub table: Vec<Option<Function>>,
    /// The value of each library's globals; `None` is the stack pointer.
    pub globals: Vec<Vec<Option<u32>>>,
    memory_bases: Vec<u32>,
    table_bases: Vec<u32>,
    heap_base: u32,
    functions: HashMap<&'a str, Vec<Function>>,
    /// The first slot in the table that holds each function.
    slots: HashMap<Function, u32>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(libraries: &'a [Library<'a>]) -> Result<Self, Error> {
        let mut layout = Self {
            libraries,
            memory: Vec::new(),
            // Slot 0 is the null pointer.
            table: vec![None],
            globals: Vec::new(),
            memory_bases: Vec::new(),
            table_bases: Vec::new(),
            heap_base: STACK_SIZE,
            functions: HashMap::new(),
            slots: HashMap::new(),
        };
        layout.for_each_library(Self::reserve)?;
        layout.memory = vec![0; (layout.heap_base + PAGE_SIZE).next_multiple_of(PAGE_SIZE) as usize];
        // Libraries import one another's addresses, so all are placed before any is relocated.
        layout.for_each_library(Self::place)?;
        layout.for_each_library(Self::relocate)?;
        Ok(layout)
    }

    fn for_each_library(&mut self, step: fn(&mut Self, usize) -> Result<()>) -> Result<(), Error> {
        (0..self.libraries.len())
            .try_for_each(|index| step(self, index).map_err(|problem| problem.in_library(index)))
    }

    /// The definition that a function stands for; an import that no library defines is itself.
    pub(super) fn definition(&self, function: Function) -> Function {
        match self.libraries[function.0].imported_functions.get(function.1 as usize) {
            Some(import) if import.module == "env" => self.lookup(import.name).unwrap_or(function),
            _ => function,
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Function> {
        match name.strip_prefix("__real_") {
            Some(name) => self.functions.get(name)?.iter().find(|found| found.0 > 0).copied(),
            None => self.functions.get(name)?.first().copied(),
        }
    }

    fn reserve(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        let base = self.heap_base.next_multiple_of(library.memory_alignment);
        let end = u64::from(base) + u64::from(library.memory_size);
        self.memory_bases.push(base);
        self.heap_base = within(end, MAX_MEMORY, "bytes of memory")?.next_multiple_of(16);
        let slots = self.table.len() as u64 + u64::from(library.table_size);
        self.table_bases.push(self.table.len() as u32);
        self.table.resize(within(slots, MAX_SLOTS, "table slots")? as usize, None);
        for &(name, function) in &library.exported_functions {
            // A function that is only passed on is defined elsewhere.
            if library.body(function).is_some() {
                self.functions.entry(name).or_default().push((index, function));
            }
        }
        Ok(())
    }

    fn place(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        let imported = library.imported_globals.iter().map(|import| match (import.module, import.name) {
            // Their values come with the relocations.
            ("GOT.mem" | "GOT.func", _) => Ok(Some(0)),
            (_, "__stack_pointer") => Ok(None),
            (_, "__memory_base") => Ok(Some(self.memory_bases[index])),
            (_, "__table_base") => Ok(Some(self.table_bases[index])),
            (module, name) => unsupported(format!("the import {module}.{name}")),
        });
        self.globals.push(imported.collect::<Result<_>>()?);

        let mut evaluator = self.evaluator(index);
        for global in &library.globals {
            let value = evaluator.constant(global)?;
            evaluator.globals.push(Some(value));
        }
        for (offset, bytes) in &library.data {
            let address = evaluator.constant(offset)?.into();
            evaluator.bytes(address, bytes.len(), "a data segment")?.copy_from_slice(bytes);
        }
        for (offset, functions) in &library.elements {
            let first = self.evaluator(index).constant(offset)?;
            span(first.into(), functions.len(), self.table_bases[index], library.table_size as usize)
                .ok_or(Problem::OutOfBounds("a segment of the table"))?;
            for (slot, &function) in (first..).zip(functions) {
                let function = self.definition((index, function));
                self.table[slot as usize] = Some(function);
                self.slots.entry(function).or_insert(slot);
            }
        }
        Ok(())
    }

    fn relocate(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        for (global, import) in library.imported_globals.iter().enumerate() {
            if import.module.starts_with("GOT.") {
                let address = self.address(import).ok_or_else(|| Problem::Undefined(import.name.into()))?;
                self.globals[index][global] = Some(address);
            }
        }
        let mut evaluator = self.evaluator(index);
        let mut functions = library.start.into_iter().chain(library.function("__wasm_apply_data_relocs"));
        functions.try_for_each(|function| evaluator.call(function, 0))
    }

    fn evaluator(&mut self, index: usize) -> Evaluator<'_> {
        let (library, memory_base) = (&self.libraries[index], self.memory_bases[index]);
        let memory = &mut self.memory[memory_base as usize..][..library.memory_size as usize];
        Evaluator { library, globals: &mut self.globals[index], memory, memory_base, steps: 0 }
    }

    /// The value of an import from the global offset table: where a variable lies, or a function's slot.
    fn address(&mut self, import: &Import) -> Option<u32> {
        if import.module == "GOT.func" {
            // C compares function pointers, so a function keeps the slot that it already has.
            let function = self.lookup(import.name)?;
            return Some(*self.slots.entry(function).or_insert_with(|| {
                self.table.push(Some(function));
                self.table.len() as u32 - 1
            }));
        }
        match import.name {
            "__stack_low" => Some(0),
            "__stack_high" => Some(STACK_SIZE),
            "__heap_base" => Some(self.heap_base),
            "__heap_end" => Some(self.memory.len() as u32),
            name => self.libraries.iter().enumerate().find_map(|(index, library)| {
                let offset = self.globals[index][*library.exported_globals.get(name)? as usize]?;
                Some(self.memory_bases[index].wrapping_add(offset))
            }),
        }
    }
}
