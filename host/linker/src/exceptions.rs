//! Rewrites the exception handling that compilers still emit (`try`, `catch`, `delegate`, `rethrow`)
//! into the standard `try_table`, which is all that wasmtime runs.
//!
//! ```text
//! try                 block                          ;; branches to the `try` come here
//!                       block                        ;; one for each clause, the first innermost
//!                         try_table (catch ...)
//!                           block (result exnref)    ;; only if something delegates to this `try`
//!   BODY                      BODY, and leave
//!                           end, throw_ref
//!                         end
//! catch                 end, and keep the exception if it is thrown again
//!   HANDLER             HANDLER, and leave
//! end                 end
//! ```

use crate::error::{Result, unsupported};
use wasm_encoder::{BlockType, Catch, Instruction, ValType};

const EXCEPTION: BlockType = BlockType::Result(ValType::EXNREF);

/// What has to be known of a `try` as it starts. The function itself counts as the first.
#[derive(Default)]
struct Try {
    /// The tag of each clause; `None` catches all.
    clauses: Vec<Option<u32>>,
    is_rethrown: bool,
    delegates_to: Option<usize>,
    is_delegated_to: bool,
}

/// The code must be valid.
fn survey(code: &[Instruction]) -> Result<Vec<Try>> {
    let (mut tries, mut open) = (vec![Try::default()], vec![Some(0)]);
    for instruction in code {
        let enclosing = |depth: u32| open[open.len() - 1 - depth as usize].unwrap_or_default();
        match *instruction {
            Instruction::Block(_) | Instruction::Loop(_) | Instruction::If(_) => open.push(None),
            Instruction::TryTable(..) => {
                return unsupported("both kinds of exception handling in one function");
            }
            Instruction::Try(_) => {
                open.push(Some(tries.len()));
                tries.push(Try::default());
            }
            Instruction::Catch(tag) => tries[enclosing(0)].clauses.push(Some(tag)),
            Instruction::CatchAll => tries[enclosing(0)].clauses.push(None),
            Instruction::Rethrow(depth) => tries[enclosing(depth)].is_rethrown = true,
            Instruction::Delegate(depth) => {
                // A `try` whose handlers have begun no longer catches anything.
                let mut outward = open.iter().rev().skip(1 + depth as usize).flatten().copied();
                let target = outward.find(|&index| tries[index].clauses.is_empty()).unwrap_or_default();
                tries[enclosing(0)].delegates_to = Some(target);
                tries[target].is_delegated_to = true;
                open.pop();
            }
            Instruction::End => drop(open.pop()),
            _ => {}
        }
    }
    Ok(tries)
}

/// A block of the original code.
struct Frame {
    /// The level of the new block that takes its branches.
    label: u32,
    /// Its place among the tries, if it is one.
    attempt: Option<usize>,
    is_in_handler: bool,
}

struct Rewriter<'a> {
    tries: Vec<Try>,
    /// By try, the level of the block that takes what is delegated to it.
    landings: Vec<Option<u32>>,
    frames: Vec<Frame>,
    /// How many new blocks are open. The function is level 0.
    level: u32,
    code: Vec<Instruction<'a>>,
}

/// Also returns how many `exnref` locals it has used, from `first_free` on. `caught` is the type
/// `[] -> [i32 exnref]`.
pub(crate) fn modernise(
    code: Vec<Instruction>,
    first_free: u32,
    caught: u32,
) -> Result<(Vec<Instruction>, u32)> {
    let mut new = Rewriter {
        tries: survey(&code)?,
        landings: Vec::new(),
        frames: Vec::new(),
        level: 0,
        code: Vec::new(),
    };
    new.enter_body(0);
    let mut locals = 0;
    for instruction in code {
        match instruction {
            Instruction::Block(_) | Instruction::Loop(_) | Instruction::If(_) => {
                let label = new.open(instruction);
                new.frames.push(Frame { label, attempt: None, is_in_handler: false });
            }
            Instruction::Try(ty) => new.start_try(ty, caught),
            Instruction::Catch(_) | Instruction::CatchAll => {
                new.leave_part();
                new.close();
                if let Some(frame) = new.frames.last_mut() {
                    frame.is_in_handler = true;
                }
                if let Some(local) = new.saved_exception(0) {
                    new.code.push(Instruction::LocalSet(first_free + local));
                    locals = locals.max(local + 1);
                }
            }
            Instruction::Rethrow(depth) => {
                let local = first_free + new.saved_exception(depth).unwrap_or_default();
                new.code.extend([Instruction::LocalGet(local), Instruction::ThrowRef]);
            }
            Instruction::End | Instruction::Delegate(_) => {
                if new.frame(0).attempt.is_some() && !new.frame(0).is_in_handler {
                    new.leave_part();
                }
                new.frames.pop();
                new.close();
            }
            Instruction::Br(depth) => new.code.push(Instruction::Br(new.label(depth))),
            Instruction::BrIf(depth) => new.code.push(Instruction::BrIf(new.label(depth))),
            Instruction::BrTable(depths, otherwise) => {
                let labels = depths.iter().map(|&depth| new.label(depth)).collect();
                new.code.push(Instruction::BrTable(labels, new.label(otherwise)));
            }
            other => new.code.push(other),
        }
    }
    Ok((new.code, locals))
}

impl<'a> Rewriter<'a> {
    fn open(&mut self, block: Instruction<'a>) -> u32 {
        self.code.push(block);
        self.level += 1;
        self.level
    }

    fn close(&mut self) {
        self.code.push(Instruction::End);
        self.level = self.level.saturating_sub(1);
    }

    fn frame(&self, depth: u32) -> &Frame {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    fn label(&self, depth: u32) -> u32 {
        self.level - self.frame(depth).label
    }

    /// Which local holds the exception of this handler, if it is needed. Nested handlers each have their own.
    fn saved_exception(&self, depth: u32) -> Option<u32> {
        let saves = |frame: &&Frame| {
            frame.is_in_handler && frame.attempt.is_some_and(|at| self.tries[at].is_rethrown)
        };
        let outer = &self.frames[..self.frames.len() - 1 - depth as usize];
        saves(&self.frame(depth)).then(|| outer.iter().filter(saves).count() as u32)
    }

    fn start_try(&mut self, ty: BlockType, caught: u32) {
        let label = self.open(Instruction::Block(ty));
        let Try { clauses, is_rethrown, delegates_to, .. } = &self.tries[self.landings.len()];
        let clause = |(label, tag): (u32, &Option<u32>)| match (*tag, *is_rethrown) {
            (Some(tag), false) => (BlockType::Result(ValType::I32), Catch::One { tag, label }),
            (Some(tag), true) => (BlockType::FunctionType(caught), Catch::OneRef { tag, label }),
            (None, false) => (BlockType::Empty, Catch::All { label }),
            (None, true) => (EXCEPTION, Catch::AllRef { label }),
        };
        let (blocks, mut catches): (Vec<_>, Vec<_>) = (0..).zip(clauses).map(clause).unzip();
        let landing = delegates_to.and_then(|target| self.landings[target]);
        catches.extend(landing.map(|landing| Catch::AllRef { label: self.level - landing }));
        for block in blocks.into_iter().rev() {
            self.open(Instruction::Block(block));
        }
        self.open(Instruction::TryTable(BlockType::Empty, catches.into()));
        self.enter_body(label);
    }

    fn enter_body(&mut self, label: u32) {
        let attempt = self.landings.len();
        let landing = self.tries[attempt].is_delegated_to.then(|| self.open(Instruction::Block(EXCEPTION)));
        self.landings.push(landing);
        self.frames.push(Frame { label, attempt: Some(attempt), is_in_handler: false });
    }

    /// Ends the body or the handler that the innermost try is in.
    fn leave_part(&mut self) {
        self.code.push(Instruction::Br(self.label(0)));
        let Frame { attempt: Some(attempt), is_in_handler: false, .. } = *self.frame(0) else { return };
        if self.landings[attempt].is_some() {
            self.close();
            self.code.push(Instruction::ThrowRef);
        }
        if attempt > 0 {
            self.close();
            self.code.push(Instruction::Unreachable);
        }
    }
}
