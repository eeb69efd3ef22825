//! Copies functions out of their libraries, starting from the exports and the table, so that only
//! those which can be reached are kept.

use crate::error::{Error, Problem, Result, unsupported};
use crate::evaluate::{Base, Value};
use crate::exceptions;
use crate::layout::{Function, Layout};
use std::collections::HashMap;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{CodeSection, FunctionSection, Instruction, NameMap, TypeSection, ValType};
use wasmparser::{FuncType, Operator};

/// The globals of a linked module. Only an extension has the last two.
pub(crate) const STACK_POINTER: u32 = 0;
pub(crate) const MEMORY_BASE: u32 = 1;
pub(crate) const TABLE_BASE: u32 = 2;

/// What an engine and an extension do differently.
pub(crate) trait Kind {
    /// The code for an import that nothing defines.
    fn undefined(&self, emitter: &mut Emitter, name: &str) -> Result<Vec<Instruction<'static>>>;

    /// What takes the place of a call through a pointer, if anything does.
    fn indirect_call(&self, _caller: &str, _ty: &FuncType) -> Option<Function> {
        None
    }
}

pub(crate) struct Emitter<'a> {
    pub layout: &'a Layout<'a>,
    pub types: TypeSection,
    /// The library whose indices are being translated.
    library: usize,
    type_indices: HashMap<FuncType, u32>,
    /// Every function that has been given an index, in order: imports, then bodies as reached.
    functions: Vec<Function>,
    function_indices: HashMap<Function, u32>,
}

/// The sections that hold the functions.
#[derive(Default)]
pub(crate) struct Bodies {
    pub functions: FunctionSection,
    pub code: CodeSection,
    pub names: NameMap,
}

/// Code that adds `offset` to one of the bases.
pub(crate) fn from_base(base: u32, offset: u32) -> [Instruction<'static>; 3] {
    [Instruction::GlobalGet(base), Instruction::I32Const(offset as i32), Instruction::I32Add]
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(layout: &'a Layout<'a>) -> Self {
        let (types, type_indices, functions, function_indices) = Default::default();
        Self { layout, types, library: 0, type_indices, functions, function_indices }
    }

    pub(crate) fn index_of(&mut self, function: Function) -> u32 {
        if let Some(&index) = self.function_indices.get(&function) {
            return index;
        }
        let index =
            *self.function_indices.entry(self.layout.definition(function)).or_insert_with_key(|new| {
                self.functions.push(*new);
                self.functions.len() as u32 - 1
            });
        self.alias(function, index);
        index
    }

    pub(crate) fn alias(&mut self, function: Function, index: u32) {
        self.function_indices.insert(function, index);
    }

    pub(crate) fn index_of_type(&mut self, ty: &FuncType) -> Result<u32, reencode::Error> {
        if !self.type_indices.contains_key(ty) {
            self.type_indices.insert(ty.clone(), self.types.len());
            self.types.ty().func_type(&RoundtripReencoder.func_type(ty.clone())?);
        }
        Ok(self.type_indices[ty])
    }

    /// The functions in the table's slots from `first` on.
    pub(crate) fn slots(&mut self, first: usize) -> Result<Vec<u32>> {
        let slots =
            self.layout.table[first..].iter().map(|slot| slot.map(|function| self.index_of(function)));
        slots.collect::<Option<_>>().map_or_else(|| unsupported("an empty table slot"), Ok)
    }

    /// Every function that has an index, past the `imported` ones, and all that they reach.
    pub(crate) fn bodies(&mut self, imported: u32, kind: &dyn Kind) -> Result<Bodies, Error> {
        let mut bodies = Bodies::default();
        while let Some(&function) = self.functions.get((imported + bodies.code.len()) as usize) {
            if let Some(name) = self.layout.libraries[function.0].names.get(&function.1) {
                bodies.names.append(imported + bodies.code.len(), name);
            }
            bodies
                .functions
                .function(self.index_of_type(self.layout.type_of(function)).map_err(Problem::from)?);
            bodies
                .code
                .function(&self.body(function, kind).map_err(|problem| problem.in_library(function.0))?);
        }
        Ok(bodies)
    }

    pub(crate) fn call_slot(&mut self, slot: u32, ty: &FuncType) -> Result<[Instruction<'static>; 2]> {
        let call = Instruction::CallIndirect { type_index: self.index_of_type(ty)?, table_index: 0 };
        Ok([Instruction::I32Const(slot as i32), call])
    }

    fn body(&mut self, function: Function, kind: &dyn Kind) -> Result<wasm_encoder::Function> {
        let (layout, ty) = (self.layout, self.layout.type_of(function));
        let library = &layout.libraries[function.0];
        let parameters = ty.params().len() as u32;
        self.library = function.0;
        let (mut locals, mut code) = (Vec::new(), Vec::new());
        if let Some(body) = library.body(function.1) {
            for group in body.get_locals_reader()? {
                let (count, ty) = group?;
                locals.push((count, self.val_type(ty)?));
            }
            let name = library.names.get(&function.1).copied().unwrap_or_default();
            for operator in body.get_operators_reader()? {
                self.translate(operator?, name, kind, &mut code)?;
            }
        } else if let Some(slot) = layout.engines_slot(function) {
            code.extend((0..parameters).map(Instruction::LocalGet));
            code.extend(self.call_slot(slot, ty)?.into_iter().chain([Instruction::End]));
        } else {
            code = kind.undefined(self, library.imported_functions[function.1 as usize].name)?;
        }
        if code.iter().any(|instruction| matches!(instruction, Instruction::Try(_))) {
            let caught = FuncType::new([], [wasmparser::ValType::I32, wasmparser::ValType::EXNREF]);
            let first_free = parameters + locals.iter().map(|(count, _)| count).sum::<u32>();
            let saved;
            (code, saved) = exceptions::modernise(code, first_free, self.index_of_type(&caught)?)?;
            locals.push((saved, ValType::EXNREF));
        }
        let mut encoded = wasm_encoder::Function::new(locals);
        for instruction in &code {
            encoded.instruction(instruction);
        }
        Ok(encoded)
    }

    fn translate<'b>(
        &mut self,
        operator: Operator<'b>,
        caller: &str,
        kind: &dyn Kind,
        code: &mut Vec<Instruction<'b>>,
    ) -> Result<()> {
        let (layout, library) = (self.layout, self.library);
        let global = |index: u32| layout.globals[library][index as usize];
        match operator {
            Operator::GlobalGet { global_index } => match global(global_index) {
                Value(Base::Zero, number) => code.push(Instruction::I32Const(number as i32)),
                Value(Base::Memory, offset) => code.extend(from_base(MEMORY_BASE, offset)),
                Value(Base::Table, offset) => code.extend(from_base(TABLE_BASE, offset)),
                Value(Base::Stack, _) => code.push(Instruction::GlobalGet(STACK_POINTER)),
            },
            Operator::GlobalSet { global_index } => match global(global_index) {
                Value(Base::Stack, _) => code.push(Instruction::GlobalSet(STACK_POINTER)),
                _ => return unsupported("a global that changes while the library runs"),
            },
            Operator::Call { function_index }
                if let Some(slot) = layout.engines_slot(layout.definition((library, function_index))) =>
            {
                code.extend(self.call_slot(slot, layout.type_of((library, function_index)))?);
            }
            Operator::CallIndirect { type_index, .. }
                if let Some(instead) =
                    kind.indirect_call(caller, &layout.libraries[library].types[type_index as usize]) =>
            {
                code.push(Instruction::Call(self.index_of(instead)));
            }
            // Segments are merged, and the table has to stay as it is.
            Operator::MemoryInit { .. }
            | Operator::DataDrop { .. }
            | Operator::TableInit { .. }
            | Operator::ElemDrop { .. }
            | Operator::TableSet { .. }
            | Operator::TableFill { .. }
            | Operator::TableCopy { .. }
            | Operator::TableGrow { .. } => return unsupported(format!("{operator:?}")),
            other => code.push(self.instruction(other)?),
        }
        Ok(())
    }
}

impl Reencode for Emitter<'_> {
    type Error = std::convert::Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.index_of((self.library, function)))
    }

    fn type_index(&mut self, ty: u32) -> Result<u32, reencode::Error> {
        self.index_of_type(&self.layout.libraries[self.library].types[ty as usize])
    }

    /// An extension has two tags: C++'s, which Rust uses too, and then `longjmp`'s.
    fn tag_index(&mut self, tag: u32) -> Result<u32, reencode::Error> {
        Ok((self.layout.libraries[self.library].tag_names.get(&tag) == Some(&"__c_longjmp")).into())
    }
}
