//! Runs awk's statements and expressions.

use std::rc::Rc;

use super::io::wait;
use super::syntax::{Expression, Slot, Statement};
use super::value::{Array, Value, sprintf};
use super::{Leave, Machine, Run, Special};
use crate::regex::{Regex, Syntax};

const MAX_DEPTH: usize = 2000;
const NF: usize = Special::Nf as usize;

/// Something that can be assigned to, with its subscript evaluated.
pub(super) enum Place {
    Variable(Slot),
    Field(usize),
    Element(Array, Rc<str>),
}

fn arithmetic(operator: &str, left: f64, right: f64) -> Run<Value> {
    Ok(Value::Number(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" | "%" if right == 0.0 => return Err("division by zero attempted".into()),
        "/" => left / right,
        "%" => left % right,
        _ => left.powf(right),
    }))
}

impl Machine<'_, '_> {
    pub(super) fn variable(&mut self, slot: Slot) -> &mut Value {
        match slot {
            Slot::Global(at) => &mut self.globals[at],
            Slot::Local(at) => &mut self.locals[at],
        }
    }

    pub(super) fn array(&mut self, slot: Slot) -> Run<Array> {
        match self.variable(slot) {
            Value::Array(array) => Ok(array.clone()),
            unset @ Value::Unset => {
                *unset = Value::Array(Array::default());
                self.array(slot)
            }
            _ => Err("attempt to use a scalar as an array".into()),
        }
    }

    pub(super) fn text(&self, value: &Value) -> Rc<str> {
        value.text(&self.globals[Special::Convfmt as usize])
    }

    pub(super) fn string(&mut self, expression: &Expression) -> Run<Rc<str>> {
        self.evaluate(expression).map(|value| self.text(&value))
    }

    pub(super) fn test(&mut self, expression: &Expression) -> Run<bool> {
        Ok(self.evaluate(expression)?.is_true())
    }

    pub(super) fn regex(&mut self, expression: &Expression) -> Run<Rc<Regex>> {
        match expression {
            Expression::Regex(regex) => Ok(regex.clone()),
            other => Ok(Regex::posix(&self.string(other)?, Syntax::Extended, true, false)?),
        }
    }

    pub(super) fn values(&mut self, expressions: &[Expression]) -> Run<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn key(&mut self, subscripts: &[Expression]) -> Run<Rc<str>> {
        if let [only] = subscripts {
            return self.string(only);
        }
        let parts = subscripts.iter().map(|subscript| self.string(subscript)).collect::<Run<Vec<_>>>()?;
        Ok(parts.join(&self.special(Special::Subsep).plain_text()).into())
    }

    pub(super) fn place(&mut self, expression: &Expression) -> Run<Place> {
        Ok(match expression {
            Expression::Variable(slot) => Place::Variable(*slot),
            Expression::Element(slot, subscripts) => {
                Place::Element(self.array(*slot)?, self.key(subscripts)?)
            }
            Expression::Field(index) => Place::Field(
                usize::try_from(self.evaluate(index)?.number() as i64)
                    .map_err(|_| "attempt to access a negative field")?,
            ),
            _ => return Err("cannot assign to this expression".into()),
        })
    }

    pub(super) fn load(&mut self, place: &Place) -> Run<Value> {
        Ok(match place {
            Place::Variable(Slot::Global(NF)) => self.fields()?.len().into(),
            Place::Variable(slot) => self.variable(*slot).clone(),
            Place::Field(0) => Value::Input(self.record.clone()),
            Place::Field(index) => {
                self.fields()?.get(index - 1).cloned().unwrap_or_else(|| Value::Input("".into()))
            }
            Place::Element(array, key) => array.borrow_mut().entry(key.clone()).or_default().clone(),
        })
    }

    pub(super) fn store(&mut self, place: Place, value: Value) -> Run {
        match place {
            Place::Variable(Slot::Global(NF)) => {
                self.edit_fields(|fields| fields.resize(value.number() as usize, Value::Unset))?
            }
            Place::Variable(slot) => *self.variable(slot) = value,
            Place::Field(0) => self.set_record(self.text(&value)),
            Place::Field(index) => self.edit_fields(|fields| {
                fields.resize(fields.len().max(index), Value::Unset);
                fields[index - 1] = value;
            })?,
            Place::Element(array, key) => drop(array.borrow_mut().insert(key, value)),
        }
        Ok(())
    }

    pub(super) fn execute(&mut self, statement: &Statement) -> Run {
        match statement {
            Statement::Expression(expression) => self.evaluate(expression).map(drop),
            Statement::Block(statements) => {
                statements.iter().try_for_each(|statement| self.execute(statement))
            }
            Statement::If(condition, then, _) if self.test(condition)? => self.execute(then),
            Statement::If(_, _, otherwise) => {
                otherwise.as_ref().map_or(Ok(()), |otherwise| self.execute(otherwise))
            }
            Statement::Print { formatted, values, target } => {
                let values = if values.is_empty() {
                    vec![Value::Text(self.record.clone())]
                } else {
                    self.values(values)?
                };
                let text = if *formatted {
                    sprintf(&self.text(&values[0]), &values[1..])
                } else {
                    let texts: Vec<_> = values
                        .iter()
                        .map(|value| value.text(&self.globals[Special::Ofmt as usize]))
                        .collect();
                    texts.join(&self.special(Special::Ofs).plain_text())
                        + &self.special(Special::Ors).plain_text()
                };
                let target = target
                    .as_ref()
                    .map(|(operator, name)| self.string(name).map(|name| (*operator, name)))
                    .transpose()?;
                self.write(&text, target)
            }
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
            Statement::ForIn(variable, array, body) => {
                let keys: Vec<_> = self.array(*array)?.borrow().keys().cloned().collect();
                for key in keys {
                    self.place(variable).and_then(|place| self.store(place, Value::Input(key)))?;
                    if !self.iterate(body)? {
                        break;
                    }
                }
                Ok(())
            }
            Statement::Delete(array, subscripts) if subscripts.is_empty() => {
                self.array(*array).map(|array| array.borrow_mut().clear())
            }
            Statement::Delete(array, subscripts) => {
                let key = self.key(subscripts)?;
                self.array(*array).map(|array| drop(array.borrow_mut().swap_remove(&key)))
            }
            Statement::Leave(keyword, value) => {
                let value = value.as_ref().map(|value| self.evaluate(value)).transpose()?;
                Err(match *keyword {
                    "break" => Leave::Break,
                    "continue" => Leave::Continue,
                    "return" => Leave::Return(value.unwrap_or_default()),
                    "exit" => {
                        self.call.status =
                            value.map_or(self.call.status, |value| value.number() as i32 & 0xff);
                        Leave::Exit
                    }
                    _ => {
                        self.input.take_if(|_| *keyword == "nextfile");
                        Leave::Next
                    }
                })
            }
        }
    }

    /// Runs a loop's body; false after `break`.
    fn iterate(&mut self, body: &Statement) -> Run<bool> {
        match self.execute(body) {
            Ok(()) | Err(Leave::Continue) => Ok(true),
            Err(Leave::Break) => Ok(false),
            Err(other) => Err(other),
        }
    }

    pub(super) fn evaluate(&mut self, expression: &Expression) -> Run<Value> {
        Ok(match expression {
            Expression::Constant(value) => value.clone(),
            Expression::Regex(regex) => regex.is_match(&self.record)?.into(),
            Expression::Variable(_) | Expression::Field(_) | Expression::Element(..) => {
                self.place(expression).and_then(|place| self.load(&place))?
            }
            Expression::List(subscripts) => Value::Text(self.key(subscripts)?),
            Expression::In(key, array) => {
                let key = self.string(key)?;
                self.array(*array)?.borrow().contains_key(&key).into()
            }
            Expression::Unary('!', operand) => (!self.test(operand)?).into(),
            Expression::Unary(sign, operand) => {
                Value::Number(self.evaluate(operand)?.number() * if *sign == '-' { -1.0 } else { 1.0 })
            }
            Expression::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Expression::Conditional(parts) => {
                self.test(&parts[0]).and_then(|passed| self.evaluate(&parts[if passed { 1 } else { 2 }]))?
            }
            Expression::Assign(operator, place, value) => {
                let (mut value, place) = (self.evaluate(value)?, self.place(place)?);
                if let Some(operator) = operator {
                    value = arithmetic(operator, self.load(&place)?.number(), value.number())?;
                }
                self.store(place, value.clone()).map(|()| value)?
            }
            Expression::Step { place, by, prefix } => {
                let place = self.place(place)?;
                let old = self.load(&place)?.number();
                self.store(place, Value::Number(old + by))?;
                Value::Number(if *prefix { old + by } else { old })
            }
            Expression::Builtin(name, arguments) => self.builtin(name, arguments)?,
            Expression::Call(name, arguments) => self.call_function(name, arguments)?,
            Expression::Getline { place, source } => {
                let record = match source {
                    Some((name, is_command)) => {
                        self.string(name).and_then(|name| self.read_from(name, *is_command))?
                    }
                    None => Some(wait(self.next_record())?),
                };
                let Some(Some(record)) = record else {
                    return Ok(Value::Number(if record.is_none() { -1.0 } else { 0.0 }));
                };
                let place = place.as_ref().map_or(Ok(Place::Field(0)), |place| self.place(place))?;
                self.store(place, Value::Input(record.into())).map(|()| true.into())?
            }
        })
    }

    fn binary(&mut self, operator: &str, left: &Expression, right: &Expression) -> Run<Value> {
        Ok(match operator {
            "&&" => (self.test(left)? && self.test(right)?).into(),
            "||" => (self.test(left)? || self.test(right)?).into(),
            "" => [self.string(left)?, self.string(right)?].concat().into(),
            "~" | "!~" => {
                let text = self.string(left)?;
                (self.regex(right)?.is_match(&text)? == (operator == "~")).into()
            }
            "<" | "<=" | "==" | "!=" | ">=" | ">" => {
                let order = self.evaluate(left)?.compare(&self.evaluate(right)?);
                (order.is_some_and(|order| operator.as_bytes().contains(&b"<=>"[(order as i8 + 1) as usize]))
                    != (operator == "!="))
                    .into()
            }
            _ => arithmetic(operator, self.evaluate(left)?.number(), self.evaluate(right)?.number())?,
        })
    }

    fn call_function(&mut self, name: &str, arguments: &[Expression]) -> Run<Value> {
        let (parameters, body) = self
            .program
            .functions
            .get(name)
            .ok_or_else(|| format!("function {name} is unknown, or not supported in this sandbox"))?;
        if self.depth >= MAX_DEPTH {
            return Err(format!("functions are nested more than {MAX_DEPTH} deep").into());
        }
        let mut locals = self.values(arguments)?;
        locals.resize(locals.len().max(*parameters), Value::Unset);
        let outer = std::mem::replace(&mut self.locals, locals);
        self.depth += 1;
        let outcome = self.execute(body);
        self.depth -= 1;
        // An unset variable that the function used as an array is that array from now on.
        for (argument, local) in arguments.iter().zip(std::mem::replace(&mut self.locals, outer)) {
            if let (Expression::Variable(slot), Value::Array(_)) = (argument, &local) {
                *self.variable(*slot) = local;
            }
        }
        match outcome {
            Err(Leave::Return(value)) => Ok(value),
            outcome => outcome.map(|()| Value::Unset),
        }
    }
}
