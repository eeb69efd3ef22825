//! Runs the straight-line code with which a library works out its addresses and relocates its data.

use crate::error::{Problem, Result, unsupported, within};
use crate::library::Library;
use std::ops::Range;
use wasmparser::{Operator, OperatorsReader};

/// `wasm-ld` writes one function that calls a few others.
const MAX_DEPTH: u32 = 8;
/// A relocation takes about eight. Filling 64 bytes counts as one.
const MAX_STEPS: u32 = 1 << 25;

/// One library's state while it is being placed.
pub(crate) struct Evaluator<'a> {
    pub library: &'a Library<'a>,
    /// `None` is the stack pointer.
    pub globals: &'a mut Vec<Option<u32>>,
    /// The library's own part of the memory, which starts at `memory_base`.
    pub memory: &'a mut [u8],
    pub memory_base: u32,
    pub steps: u64,
}

/// `length` items at `address`, counted from `base`, unless some lie outside the `size` there.
pub(crate) fn span(address: u64, length: usize, base: u32, size: usize) -> Option<Range<usize>> {
    let start = usize::try_from(address.checked_sub(base.into())?).ok()?;
    Some(start..start.checked_add(length)?).filter(|span| span.end <= size)
}

impl Evaluator<'_> {
    pub(crate) fn bytes(&mut self, address: u64, length: usize, what: &'static str) -> Result<&mut [u8]> {
        let span = span(address, length, self.memory_base, self.memory.len());
        Ok(&mut self.memory[span.ok_or(Problem::OutOfBounds(what))?])
    }

    pub(crate) fn constant(&mut self, expression: &wasmparser::ConstExpr) -> Result<u32> {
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
    fn run(&mut self, code: OperatorsReader, depth: u32) -> Result<Vec<u32>> {
        let mut stack: Vec<u32> = Vec::new();
        for operator in code {
            self.steps += 1;
            within(self.steps, MAX_STEPS, "steps of relocation")?;
            let mut pop = || stack.pop().ok_or_else(|| Problem::Invalid("the stack is empty".into()));
            match operator? {
                Operator::I32Const { value } => stack.push(value as u32),
                Operator::I32Add => {
                    let sum = pop()?.wrapping_add(pop()?);
                    stack.push(sum);
                }
                Operator::GlobalGet { global_index } => stack.push(*self.global(global_index)?),
                Operator::GlobalSet { global_index } => *self.global(global_index)? = pop()?,
                Operator::I32Store { memarg } => {
                    let value = pop()?.to_le_bytes();
                    self.bytes(u64::from(pop()?) + memarg.offset, 4, "a relocation")?.copy_from_slice(&value);
                }
                Operator::MemoryFill { .. } => {
                    let (length, value, address) = (pop()?, pop()?, pop()?);
                    self.steps += u64::from(length / 64);
                    self.bytes(address.into(), length as usize, "a relocation")?.fill(value as u8);
                }
                Operator::Call { function_index } => self.call(function_index, depth + 1)?,
                Operator::End => {}
                other => return unsupported(format!("{other:?} in a constant or a relocation")),
            }
        }
        Ok(stack)
    }

    fn global(&mut self, index: u32) -> Result<&mut u32> {
        let value = self.globals[index as usize].as_mut();
        value.map_or_else(|| unsupported("the stack pointer in a constant or a relocation"), Ok)
    }
}
