//! Runs the straight-line code with which a library works out its addresses and relocates its data.

use crate::error::{Problem, Result, unsupported, within};
use crate::library::Library;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use wasmparser::{Operator, OperatorsReader};

/// `wasm-ld` writes one function that calls a few others.
const MAX_DEPTH: u32 = 8;
/// A relocation takes about eight. Filling 64 bytes counts as one.
const MAX_STEPS: u32 = 1 << 25;

/// What a value is counted from. An extension learns where its memory and slots lie only as it is loaded.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Base {
    #[default]
    Zero,
    Memory,
    Table,
    /// Stands for the stack pointer, which is never known.
    Stack,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Value(pub Base, pub u32);

impl Value {
    pub(crate) fn plus(self, offset: u32) -> Self {
        Self(self.0, self.1.wrapping_add(offset))
    }

    /// `length` items at this address, counted from `start`, unless some lie outside the `size` there.
    pub(crate) fn span(self, length: usize, start: Self, size: usize) -> Option<Range<usize>> {
        let first = self.1.checked_sub(start.1).filter(|_| self.0 == start.0)? as usize;
        Some(first..first.checked_add(length)?).filter(|span| span.end <= size)
    }
}

/// One library's state while it is being placed.
pub(crate) struct Evaluator<'a> {
    pub library: &'a Library<'a>,
    pub globals: &'a mut Vec<Value>,
    /// The library's own part of the memory, which starts at `memory_base`.
    pub memory: &'a mut [u8],
    pub memory_base: Value,
    /// By address, the words that a base must be added to.
    pub relocations: &'a mut BTreeMap<u32, Base>,
    pub steps: u64,
}

impl Evaluator<'_> {
    pub(crate) fn bytes(&mut self, address: Value, length: usize, what: &'static str) -> Result<&mut [u8]> {
        let span = address.span(length, self.memory_base, self.memory.len());
        Ok(&mut self.memory[span.ok_or(Problem::OutOfBounds(what))?])
    }

    pub(crate) fn constant(&mut self, expression: &wasmparser::ConstExpr) -> Result<Value> {
        let value = self.run(expression.get_operators_reader(), 0)?.pop();
        value.map_or_else(|| unsupported("a constant with no value"), Ok)
    }

    pub(crate) fn call(&mut self, function: u32, depth: u32) -> Result<()> {
        within(depth.into(), MAX_DEPTH, "nested calls in relocations")?;
        let ty = self.library.type_of(function);
        match self.library.body(function) {
            None => unsupported("a relocation that calls an import"),
            Some(_) if !ty.params().is_empty() || !ty.results().is_empty() => {
                unsupported("a relocation that takes or returns values")
            }
            Some(body) => self.run(body.get_operators_reader()?, depth).map(drop),
        }
    }

    /// Gives what is left on the stack.
    fn run(&mut self, code: OperatorsReader, depth: u32) -> Result<Vec<Value>> {
        let (mut stack, mut locals) = (Vec::new(), HashMap::new());
        for operator in code {
            self.steps += 1;
            within(self.steps, MAX_STEPS, "steps of relocation")?;
            let mut pop = || stack.pop().ok_or_else(|| Problem::Invalid("the stack is empty".into()));
            let mut store = |width: usize, offset: u64| {
                let (value, address): (Value, Value) = (pop()?, pop()?);
                let address = u32::try_from(u64::from(address.1) + offset).map(|at| Value(address.0, at));
                self.store(address.map_err(|_| Problem::OutOfBounds("a relocation"))?, width, value)
            };
            match operator? {
                Operator::I32Store { memarg } => store(4, memarg.offset)?,
                // Optimisers turn short fills into these.
                Operator::I32Store8 { memarg } => store(1, memarg.offset)?,
                Operator::I32Store16 { memarg } => store(2, memarg.offset)?,
                Operator::I64Store { memarg } => store(8, memarg.offset)?,
                Operator::I64Const { value: 0 } => stack.push(Value::default()),
                Operator::I32Const { value } => stack.push(Value(Base::Zero, value as u32)),
                Operator::I32Add => match (pop()?, pop()?) {
                    (Value(Base::Zero, number), other) | (other, Value(Base::Zero, number)) => {
                        stack.push(other.plus(number));
                    }
                    _ => return unsupported("a sum of two addresses"),
                },
                Operator::I32Sub => match (pop()?, pop()?) {
                    (Value(Base::Zero, number), other) => stack.push(other.plus(number.wrapping_neg())),
                    _ => return unsupported("a difference of two addresses"),
                },
                Operator::LocalGet { local_index } => {
                    stack.push(locals.get(&local_index).copied().unwrap_or_default());
                }
                Operator::LocalSet { local_index } => _ = locals.insert(local_index, pop()?),
                Operator::LocalTee { local_index } => {
                    locals.insert(local_index, pop()?);
                    stack.push(locals[&local_index]);
                }
                Operator::GlobalGet { global_index } => stack.push(*self.global(global_index)?),
                Operator::GlobalSet { global_index } => *self.global(global_index)? = pop()?,
                Operator::MemoryFill { .. } => {
                    let (Value(_, length), Value(_, byte), address) = (pop()?, pop()?, pop()?);
                    self.steps += u64::from(length / 64);
                    self.bytes(address, length as usize, "a relocation")?.fill(byte as u8);
                }
                Operator::Call { function_index } => self.call(function_index, depth + 1)?,
                Operator::End | Operator::Nop => {}
                other => return unsupported(format!("{other:?} in a constant or a relocation")),
            }
        }
        Ok(stack)
    }

    fn store(&mut self, address: Value, width: usize, Value(base, offset): Value) -> Result<()> {
        self.bytes(address, width, "a relocation")?
            .copy_from_slice(&u64::from(offset).to_le_bytes()[..width]);
        match base {
            Base::Zero => _ = self.relocations.remove(&address.1),
            _ if width == 4 => _ = self.relocations.insert(address.1, base),
            _ => return unsupported("a part of an address"),
        }
        Ok(())
    }

    fn global(&mut self, index: u32) -> Result<&mut Value> {
        match &mut self.globals[index as usize] {
            Value(Base::Stack, _) => unsupported("the stack pointer in a constant or a relocation"),
            value => Ok(value),
        }
    }
}
