//! Gives every library its place in memory and in the table, and applies its relocations.

use crate::error::{Error, Problem, Result, unsupported, within};
use crate::evaluate::{Base, Evaluator, Value};
use crate::library::Library;
use crate::symbols::Symbols;
use std::collections::{BTreeMap, HashMap};
use wasmparser::{FuncType, Import};

/// The stack lies first, so that an overflow leaves memory and traps.
pub(crate) const STACK_SIZE: u32 = 8 << 20;
pub(crate) const PAGE_SIZE: u32 = 64 << 10;
/// The linker allocates what the libraries declare, so that has to be bounded.
const MAX_MEMORY: u32 = 256 << 20;
const MAX_SLOTS: u32 = 1_000_000;

/// A function: its library, and its index there.
pub(crate) type Function = (usize, u32);

pub(crate) struct Layout<'a> {
    pub libraries: &'a [Library<'a>],
    /// What an extension can take from its engine. `None` while the engine itself is linked.
    pub engine: Option<&'a Symbols<'a>>,
    pub memory: Vec<u8>,
    pub relocations: BTreeMap<u32, Base>,
    pub table: Vec<Option<Function>>,
    /// The value of each library's globals.
    pub globals: Vec<Vec<Value>>,
    memory_bases: Vec<Value>,
    table_bases: Vec<Value>,
    heap_base: u32,
    functions: HashMap<&'a str, Vec<Function>>,
    /// The first slot in the table that holds each function.
    slots: HashMap<Function, u32>,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(libraries: &'a [Library<'a>], engine: Option<&'a Symbols<'a>>) -> Result<Self, Error> {
        let mut layout = Self {
            libraries,
            engine,
            memory: Vec::new(),
            relocations: BTreeMap::new(),
            // The engine's slot 0 is the null pointer.
            table: if engine.is_some() { Vec::new() } else { vec![None] },
            globals: Vec::new(),
            memory_bases: Vec::new(),
            table_bases: Vec::new(),
            heap_base: if engine.is_some() { 0 } else { STACK_SIZE },
            functions: HashMap::new(),
            slots: HashMap::new(),
        };
        layout.for_each_library(Self::reserve)?;
        let with_a_heap = (layout.heap_base + PAGE_SIZE).next_multiple_of(PAGE_SIZE);
        layout.memory = vec![0; if engine.is_some() { layout.heap_base } else { with_a_heap } as usize];
        // Libraries import one another's addresses, so all are placed before any is relocated.
        layout.for_each_library(Self::place)?;
        layout.for_each_library(Self::relocate)?;
        Ok(layout)
    }

    fn for_each_library(&mut self, step: fn(&mut Self, usize) -> Result<()>) -> Result<(), Error> {
        (0..self.libraries.len())
            .try_for_each(|index| step(self, index).map_err(|problem| problem.in_library(index)))
    }

    pub(crate) fn type_of(&self, (library, index): Function) -> &'a FuncType {
        self.libraries[library].type_of(index)
    }

    /// The definition that a function stands for; an import that no library defines is itself.
    pub(crate) fn definition(&self, function: Function) -> Function {
        let library = &self.libraries[function.0];
        let found = match library.imported_functions.get(function.1 as usize) {
            Some(import) if import.module != "env" => None,
            Some(import) if self.engine.is_none() => self.lookup(import.name),
            Some(import) => {
                let fits = |other: &Function| self.type_of(*other) == self.type_of(function);
                // Python gives each module its own symbols first.
                let own =
                    self.functions.get(import.name).and_then(|all| all.iter().find(|f| f.0 == function.0));
                self.translation(library, import.name).filter(fits).or_else(|| {
                    let defined = own.copied().or_else(|| self.lookup(import.name));
                    defined.filter(|other| fits(other) && self.engines_slot(function).is_none())
                })
            }
            None => None,
        };
        found.unwrap_or(function)
    }

    /// Where the engine has the function that this import asks for.
    pub(crate) fn engines_slot(&self, function: Function) -> Option<u32> {
        let import = self.libraries[function.0].imported_functions.get(function.1 as usize)?;
        self.engine?.function_of_type(import.name, self.type_of(function))
    }

    /// What stands between a library that was built for another C library and this function of ours.
    fn translation(&self, library: &Library, name: &str) -> Option<Function> {
        self.lookup(&format!("{}{name}", library.prefix?))
    }

    pub(crate) fn lookup(&self, name: &str) -> Option<Function> {
        match name.strip_prefix("__real_") {
            Some(name) => self.functions.get(name)?.iter().find(|found| found.0 > 0).copied(),
            None => self.functions.get(name)?.first().copied(),
        }
    }

    /// C compares function pointers, so a function keeps the slot that it already has.
    pub(crate) fn slot(&mut self, function: Function) -> u32 {
        *self.slots.entry(function).or_insert_with(|| {
            self.table.push(Some(function));
            self.table.len() as u32 - 1
        })
    }

    /// Where an exported variable lies.
    pub(crate) fn variable(&self, name: &str) -> Option<Value> {
        self.libraries.iter().enumerate().find_map(|(index, library)| {
            let offset = self.globals[index][*library.exported_globals.get(name)? as usize];
            (offset.0 == Base::Zero).then(|| self.memory_bases[index].plus(offset.1))
        })
    }

    fn origin(&self, base: Base) -> Value {
        Value(if self.engine.is_some() { base } else { Base::Zero }, 0)
    }

    fn reserve(&mut self, index: usize) -> Result<()> {
        let library = &self.libraries[index];
        let base = self.heap_base.next_multiple_of(library.memory_alignment);
        let end = u64::from(base) + u64::from(library.memory_size);
        self.memory_bases.push(self.origin(Base::Memory).plus(base));
        self.heap_base = within(end, MAX_MEMORY, "bytes of memory")?.next_multiple_of(16);
        let slots = self.table.len() as u64 + u64::from(library.table_size);
        self.table_bases.push(self.origin(Base::Table).plus(self.table.len() as u32));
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
            ("GOT.mem" | "GOT.func", _) => Ok(Value::default()),
            (_, "__stack_pointer") => Ok(Value(Base::Stack, 0)),
            (_, "__memory_base") => Ok(self.memory_bases[index]),
            (_, "__table_base") => Ok(self.table_bases[index]),
            (module, name) => unsupported(format!("the import {module}.{name}")),
        });
        self.globals.push(imported.collect::<Result<_>>()?);

        let mut evaluator = self.evaluator(index);
        for global in &library.globals {
            let value = evaluator.constant(global)?;
            evaluator.globals.push(value);
        }
        for (offset, bytes) in &library.data {
            let address = evaluator.constant(offset)?;
            evaluator.bytes(address, bytes.len(), "a data segment")?.copy_from_slice(bytes);
        }
        for (offset, functions) in &library.elements {
            let first = self.evaluator(index).constant(offset)?;
            first
                .span(functions.len(), self.table_bases[index], library.table_size as usize)
                .ok_or(Problem::OutOfBounds("a segment of the table"))?;
            for (slot, &function) in (first.1..).zip(functions) {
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
                let null = || library.weak.contains(import.name).then(Value::default);
                let address = self.address(library, import).or_else(null);
                self.globals[index][global] =
                    address.ok_or_else(|| Problem::Undefined(import.name.into()))?;
            }
        }
        let mut evaluator = self.evaluator(index);
        let mut functions = library.start.into_iter().chain(library.function("__wasm_apply_data_relocs"));
        functions.try_for_each(|function| evaluator.call(function, 0))
    }

    fn evaluator(&mut self, index: usize) -> Evaluator<'_> {
        let (library, memory_base) = (&self.libraries[index], self.memory_bases[index]);
        let memory = &mut self.memory[memory_base.1 as usize..][..library.memory_size as usize];
        let (globals, relocations) = (&mut self.globals[index], &mut self.relocations);
        Evaluator { library, globals, memory, memory_base, relocations, steps: 0 }
    }

    /// The value of an import from the global offset table: where a variable lies, or a function's slot.
    fn address(&mut self, library: &Library, import: &Import) -> Option<Value> {
        let fixed = |address| Some(Value(Base::Zero, address));
        let translation = self.translation(library, import.name);
        if let Some(address) = self.engine.and_then(|engine| engine.address(import.name))
            && translation.is_none()
        {
            return fixed(address);
        }
        if import.module == "GOT.func" {
            let function = translation.or_else(|| self.lookup(import.name))?;
            return Some(self.origin(Base::Table).plus(self.slot(function)));
        }
        match import.name {
            "__stack_low" => fixed(0),
            "__stack_high" => fixed(STACK_SIZE),
            "__heap_base" if self.engine.is_none() => fixed(self.heap_base),
            "__heap_end" if self.engine.is_none() => fixed(self.memory.len() as u32),
            name => self.variable(name),
        }
    }
}
