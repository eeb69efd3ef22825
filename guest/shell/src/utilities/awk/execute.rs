//! Runs awk's statements.

use super::syntax::{Expression, Jump, Statement};
use super::value::Value;
use super::{Leave, Machine, Run};

impl Machine<'_, '_> {
    pub(super) fn execute_all(&mut self, statements: &[Statement]) -> Run {
        for statement in statements {
            self.execute(statement)?;
        }
        Ok(())
    }

    pub(super) fn execute(&mut self, statement: &Statement) -> Run {
        match statement {
            Statement::Expression(update @ Expression::Update { .. }) => self.number(update).map(drop),
            Statement::Expression(expression) => self.evaluate(expression).map(drop),
            Statement::Block(statements) => self.execute_all(statements),
            Statement::If(condition, then, otherwise) => match (self.test(condition)?, otherwise) {
                (true, _) => self.execute(then),
                (false, Some(otherwise)) => self.execute(otherwise),
                (false, None) => Ok(()),
            },
            Statement::Print { formatted, values, target } => self.print(*formatted, values, target.as_ref()),
            Statement::Loop { condition, step, body, test_first } => {
                let mut skip_test = !test_first;
                while (std::mem::take(&mut skip_test)
                    || condition.as_ref().map_or(Ok(true), |condition| self.test(condition))?)
                    && self.iterate(body)?
                {
                    step.as_ref().map_or(Ok(()), |step| self.execute(step))?;
                }
                Ok(())
            }
            Statement::ForIn(variable, array, body) => self.for_each_key(variable, array, body),
            Statement::Switch { subject, cases, body } => {
                let start = self.chosen_case(subject, cases)?.unwrap_or(body.len());
                match self.execute_all(&body[start..]) {
                    Err(Leave::Break) => Ok(()),
                    outcome => outcome,
                }
            }
            Statement::Delete(Expression::Element(array, subscripts)) => {
                let key = self.key(subscripts)?;
                self.array(array).map(|array| drop(array.borrow_mut().0.swap_remove(&key)))
            }
            Statement::Delete(array) => self.array(array).map(|array| array.borrow_mut().0.clear()),
            Statement::Jump(jump, value) => Err(self.jump(*jump, value.as_ref())?),
        }
    }

    fn jump(&mut self, jump: Jump, value: Option<&Expression>) -> Run<Leave> {
        let value = value.map(|value| self.evaluate(value)).transpose()?;
        Ok(match jump {
            Jump::Break => Leave::Break,
            Jump::Continue => Leave::Continue,
            Jump::Next => Leave::Next,
            Jump::NextFile => Leave::NextFile,
            Jump::Return => {
                self.returned = value.unwrap_or_default();
                Leave::Return
            }
            Jump::Exit => {
                self.call.status = value.map_or(self.call.status, |value| value.number() as i32 & 0xff);
                Leave::Exit
            }
        })
    }

    /// Runs a loop's body; false after `break`.
    #[inline(always)]
    fn iterate(&mut self, body: &Statement) -> Run<bool> {
        match self.execute(body) {
            Ok(()) | Err(Leave::Continue) => Ok(true),
            Err(Leave::Break) => Ok(false),
            Err(other) => Err(other),
        }
    }

    fn for_each_key(&mut self, variable: &Expression, array: &Expression, body: &Statement) -> Run {
        let array = self.array(array)?;
        for key in self.keys_for_loop(&array)? {
            self.place(variable).and_then(|place| self.store(place, key.into_value()))?;
            if !self.iterate(body)? {
                break;
            }
        }
        Ok(())
    }

    fn chosen_case(
        &mut self,
        subject: &Expression,
        cases: &[(Option<Expression>, usize)],
    ) -> Run<Option<usize>> {
        let subject: Value = self.evaluate(subject)?;
        for (label, start) in cases {
            let is_chosen = match label {
                Some(regex @ Expression::Regex(_)) => {
                    self.regex(regex)?.is_match(&self.text(subject.clone()))?
                }
                Some(label) => {
                    let label = self.evaluate(label)?;
                    self.compare(subject.clone(), label).is_some_and(|order| order.is_eq())
                }
                None => false,
            };
            if is_chosen {
                return Ok(Some(*start));
            }
        }
        Ok(cases.iter().find(|(label, _)| label.is_none()).map(|(_, start)| *start))
    }
}
