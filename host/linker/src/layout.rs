//! Gives every library its place in memory and in the table, and applies its relocations.

use super::Library;
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use wasmparser::{Import, Operator, OperatorsReader};

/// The stack lies first, so that an overflow leaves memory and traps.
pub(super) const STACK_SIZE: u32 = 8 << 20;
pub(super) const PAGE_SIZE: u32 = 64 << 10;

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
}

impl<'a> Layout<'a> {
    pub(super) fn new(libraries: &'a [Library<'a>]) -> Result<Self> {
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
        };
        for (index, library) in libraries.iter().enumerate() {
            let base = layout.heap_base.next_multiple_of(library.memory_alignment);
            layout.memory_bases.push(base);
            layout.heap_base = (base + library.memory_size).next_multiple_of(16);
            layout.table_bases.push(layout.table.len() as u32);
            layout.table.resize(layout.table.len() + library.table_size as usize, None);
            for &(name, function) in &library.exported_functions {
                layout.functions.entry(name).or_default().push((index, function));
            }
        }
        layout.memory = vec![0; (layout.heap_base + PAGE_SIZE).next_multiple_of(PAGE_SIZE) as usize];

        // Libraries import one another's addresses, so all are placed before any is relocated.
        for index in 0..libraries.len() {
            layout.place(index)?;
        }
        for index in 0..libraries.len() {
            layout.relocate(index)?;
        }
        Ok(layout)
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

    fn place(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        let imported = library.imported_globals.iter().map(|import| match import.name {
            "__stack_pointer" => None,
            "__memory_base" => Some(self.memory_bases[index]),
            "__table_base" => Some(self.table_bases[index]),
            _ => Some(0),
        });
        self.globals.push(imported.collect());
        for global in &library.globals {
            let value = self.evaluate(index, global.get_operators_reader())?;
            self.globals[index].push(Some(value));
        }
        for (offset, functions) in &library.elements {
            let offset = self.evaluate(index, offset.get_operators_reader())? as usize;
            for (slot, &function) in functions.iter().enumerate() {
                self.table[offset + slot] = Some(self.definition((index, function)));
            }
        }
        for (offset, bytes) in &library.data {
            let offset = self.evaluate(index, offset.get_operators_reader())? as usize;
            self.memory[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn relocate(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        for (global, import) in library.imported_globals.iter().enumerate() {
            if import.module.starts_with("GOT.") {
                let address = self.address(import);
                let address = address.with_context(|| format!("{} is undefined", import.name))?;
                self.globals[index][global] = Some(address);
            }
        }
        for function in library.start.into_iter().chain(library.function("__wasm_apply_data_relocs")) {
            let body = library.body(function).context("relocations are imported")?;
            self.evaluate(index, body.get_operators_reader()?)?;
        }
        Ok(())
    }

    fn address(&mut self, import: &Import) -> Option<u32> {
        if import.module == "GOT.func" {
            // C compares function pointers, so a function keeps the slot that it already has.
            let function = self.lookup(import.name)?;
            let slot = self.table.iter().position(|slot| *slot == Some(function));
            return Some(slot.unwrap_or_else(|| {
                self.table.push(Some(function));
                self.table.len() - 1
            }) as u32);
        }
        match import.name {
            "__stack_low" => Some(0),
            "__stack_high" => Some(STACK_SIZE),
            "__heap_base" => Some(self.heap_base),
            "__heap_end" => Some(self.memory.len() as u32),
            name => self.libraries.iter().enumerate().find_map(|(index, library)| {
                let offset = self.globals[index][*library.exported_globals.get(name)? as usize]?;
                Some(self.memory_bases[index] + offset)
            }),
        }
    }

    /// Runs the straight-line code that the linker wrote for addresses and relocations.
    fn evaluate(&mut self, library: usize, code: OperatorsReader) -> Result<u32> {
        let mut stack: Vec<u32> = Vec::new();
        for operator in code {
            let mut pop = || stack.pop().context("the stack is empty");
            let result = match operator? {
                Operator::I32Const { value } => Some(value as u32),
                Operator::I32Add => Some(pop()?.wrapping_add(pop()?)),
                Operator::GlobalGet { global_index } => self.globals[library][global_index as usize],
                Operator::GlobalSet { global_index } => {
                    self.globals[library][global_index as usize] = Some(pop()?);
                    None
                }
                Operator::I32Store { memarg } => {
                    let value = pop()?.to_le_bytes();
                    let address = pop()? as usize + memarg.offset as usize;
                    self.memory[address..][..4].copy_from_slice(&value);
                    None
                }
                Operator::MemoryFill { .. } => {
                    let (length, value, address) = (pop()?, pop()?, pop()?);
                    self.memory[address as usize..][..length as usize].fill(value as u8);
                    None
                }
                Operator::Call { function_index } => {
                    let body = self.libraries[library].body(function_index);
                    let body = body.context("a relocation calls an import")?;
                    self.evaluate(library, body.get_operators_reader()?)?;
                    None
                }
                Operator::End => None,
                other => bail!("cannot evaluate {other:?} at link time"),
            };
            stack.extend(result);
        }
        Ok(stack.pop().unwrap_or_default())
    }
}
