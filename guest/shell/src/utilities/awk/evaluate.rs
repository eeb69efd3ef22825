//! Works out awk's expressions. Each is asked for the type that its user wants, to spare conversions.

use std::cmp::Ordering;
use std::rc::Rc;

use super::syntax::{Expression, Operator, Slot};
use super::text::Text;
use super::value::{Array, Key, Value};
use super::{Leave, Machine, Run, Special};
use crate::regex::{Regex, Syntax};

const MAX_DEPTH: usize = 5000;
const MAX_DYNAMIC_REGEXES: usize = 256;

#[inline(always)]
fn calculate(operator: Operator, left: f64, right: f64) -> Run<f64> {
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide | Operator::Remainder if right == 0.0 => {
            return Err("division by zero attempted".into());
        }
        Operator::Divide => left / right,
        Operator::Remainder => remainder(left, right),
        Operator::Power => left.powf(right),
    })
}

/// WebAssembly has no instruction for that of floats.
fn remainder(left: f64, right: f64) -> f64 {
    let is_count = |number: f64| (1.0..9e18).contains(&number) && number.trunc() == number;
    if is_count(left) && is_count(right) { (left as i64 % right as i64) as f64 } else { left % right }
}

fn scalar(value: &Value) -> Run<&Value> {
    if let Value::Array(_) = value {
        Err("attempt to use an array in a scalar context".into())
    } else {
        Ok(value)
    }
}

fn as_array(value: &mut Value) -> Run<Array> {
    if let Value::Unset = value {
        *value = Value::Array(Array::default());
    }
    if let Value::Array(array) = value {
        Ok(array.clone())
    } else {
        Err("attempt to use a scalar as an array".into())
    }
}

/// Something that can be assigned to, with its subscript evaluated.
pub(super) enum Place {
    /// By its index in `Machine::variables`.
    Variable(usize),
    FieldCount,
    Field(usize),
    Element(Array, Key),
}

impl Machine<'_, '_> {
    #[inline(always)]
    fn index(&self, slot: Slot) -> usize {
        match slot {
            Slot::Global(at) => at,
            Slot::Local(at) => self.frame + at,
        }
    }

    pub(super) fn array(&mut self, expression: &Expression) -> Run<Array> {
        match expression {
            Expression::Variable(slot) => {
                let at = self.index(*slot);
                as_array(&mut self.variables[at])
            }
            Expression::Element(array, subscripts) => {
                let key = self.key(subscripts)?;
                as_array(self.array(array)?.borrow_mut().element(&key))
            }
            _ => Err("expected the name of an array".into()),
        }
    }

    pub(super) fn key(&mut self, subscripts: &[Expression]) -> Run<Key> {
        let text = match subscripts {
            [only] => match self.evaluate(only)? {
                Value::Number(number) if let Some(key) = Key::of_number(number) => return Ok(key),
                value => self.text(value),
            },
            _ => self.joined(subscripts, &self.special_text(Special::Subsep))?.into(),
        };
        Ok(Key::of_text(text))
    }

    fn joined(&mut self, parts: &[Expression], separator: &str) -> Run<String> {
        let mut joined = String::with_capacity(32);
        for (at, part) in parts.iter().enumerate() {
            if at > 0 && !separator.is_empty() {
                joined.push_str(separator);
            }
            joined.push_str(&self.string(part)?);
        }
        Ok(joined)
    }

    pub(super) fn regex(&mut self, expression: &Expression) -> Run<Rc<Regex>> {
        match expression {
            Expression::Regex(regex) if self.ignores_case => Ok(regex.ignoring_case()?),
            Expression::Regex(regex) => Ok(regex.clone()),
            other => self.string(other).and_then(|source| self.regex_of(&source)),
        }
    }

    pub(super) fn regex_of(&mut self, source: &str) -> Run<Rc<Regex>> {
        if !self.regexes.contains_key(source) {
            if self.regexes.len() >= MAX_DYNAMIC_REGEXES {
                self.regexes.clear();
            }
            self.regexes.insert(source.into(), Regex::in_locale(source, Syntax::Awk, self.call.locale)?);
        }
        let regex = &self.regexes[source];
        Ok(if self.ignores_case { regex.ignoring_case()? } else { regex.clone() })
    }

    pub(super) fn values(&mut self, expressions: &[Expression]) -> Run<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.evaluate(expression)?);
        }
        Ok(values)
    }

    #[inline(always)]
    fn field_index(&mut self, index: &Expression) -> Run<usize> {
        let index = self.number(index)?;
        if index > -1.0 { Ok(index as usize) } else { Err("attempt to access a negative field".into()) }
    }

    pub(super) fn place(&mut self, expression: &Expression) -> Run<Place> {
        Ok(match expression {
            Expression::Variable(slot) => Place::Variable(self.index(*slot)),
            Expression::FieldCount => Place::FieldCount,
            Expression::Element(array, subscripts) => {
                Place::Element(self.array(array)?, self.key(subscripts)?)
            }
            Expression::Field(index) => Place::Field(self.field_index(index)?),
            _ => return Err("cannot assign to this expression".into()),
        })
    }

    pub(super) fn load(&mut self, place: &Place) -> Run<Value> {
        Ok(match place {
            Place::Variable(at) => self.variables[*at].clone(),
            Place::FieldCount => self.field_count()?.into(),
            Place::Field(index) => self.field(*index)?,
            Place::Element(array, key) => array.borrow_mut().element(key).clone(),
        })
    }

    pub(super) fn store(&mut self, place: Place, value: Value) -> Run {
        match place {
            Place::Variable(at) => {
                scalar(&std::mem::replace(&mut self.variables[at], value))?;
                if at <= Special::LAST_SETTING {
                    self.apply_setting(at)?;
                }
            }
            Place::FieldCount => self.set_field_count(value.number())?,
            Place::Field(index) => self.set_field(index, value)?,
            Place::Element(array, key) => *array.borrow_mut().element(&key) = value.compacted(),
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn string(&mut self, expression: &Expression) -> Run<Text> {
        let value = self.evaluate(expression)?;
        Ok(self.text(value))
    }

    #[inline(always)]
    pub(super) fn number(&mut self, expression: &Expression) -> Run<f64> {
        match expression {
            Expression::Number(number) => Ok(*number),
            Expression::Variable(slot) if let Value::Number(number) = self.variables[self.index(*slot)] => {
                Ok(number)
            }
            _ => self.computed_number(expression),
        }
    }

    fn computed_number(&mut self, expression: &Expression) -> Run<f64> {
        match expression {
            Expression::Arithmetic(operator, left, right) => {
                calculate(*operator, self.number(left)?, self.number(right)?)
            }
            Expression::Update { operator, place, by, gives_old } => {
                let by = self.number(by)?;
                let change = |value: &mut Value| {
                    let old = scalar(value)?.number();
                    let new = calculate(*operator, old, by)?;
                    match value {
                        Value::Number(number) => *number = new,
                        other => *other = Value::Number(new),
                    }
                    Ok(if *gives_old { old } else { new })
                };
                match &**place {
                    Expression::Variable(slot) if let at @ Special::FIRST_PLAIN.. = self.index(*slot) => {
                        change(&mut self.variables[at])
                    }
                    Expression::Element(array, subscripts) => {
                        let key = self.key(subscripts)?;
                        change(self.array(array)?.borrow_mut().element(&key))
                    }
                    other => {
                        let place = self.place(other)?;
                        let mut value = self.load(&place)?;
                        change(&mut value).and_then(|result| self.store(place, value).map(|()| result))
                    }
                }
            }
            _ => Ok(self.evaluate(expression)?.number()),
        }
    }

    pub(super) fn test(&mut self, expression: &Expression) -> Run<bool> {
        Ok(match expression {
            Expression::Compare(left, order, wanted, right) => {
                let found = self.evaluate(left).and_then(|left| {
                    let right = self.evaluate(right)?;
                    Ok(self.compare(left, right))
                })?;
                // Nothing is true of NaN but `!=`.
                found.map_or(order.is_eq() && !wanted, |found| (found == *order) == *wanted)
            }
            Expression::Not(operand) => !self.test(operand)?,
            Expression::And(left, right) => self.test(left)? && self.test(right)?,
            Expression::Or(left, right) => self.test(left)? || self.test(right)?,
            Expression::Regex(_) => self.regex(expression)?.is_match(&self.line())?,
            Expression::Matches(text, regex) => {
                let text = self.string(text)?;
                self.regex(regex)?.is_match(&text)?
            }
            Expression::In(key, array) => {
                let key = self.key(std::slice::from_ref(key))?;
                self.array(array)?.borrow().0.contains_key(&key)
            }
            _ => self.evaluate(expression)?.is_true(),
        })
    }

    #[inline(always)]
    pub(super) fn compare(&self, left: Value, right: Value) -> Option<Ordering> {
        match right.numeric().and_then(|right| Some((left.numeric()?, right))) {
            Some((left, right)) => left.partial_cmp(&right),
            None => Some(self.compare_texts(&self.text(left), &self.text(right))),
        }
    }

    pub(super) fn compare_texts(&self, left: &str, right: &str) -> Ordering {
        if self.ignores_case { left.to_lowercase().cmp(&right.to_lowercase()) } else { left.cmp(right) }
    }

    /// As `evaluate`, where an array will do too.
    pub(super) fn argument(&mut self, expression: &Expression) -> Run<Value> {
        match expression {
            Expression::Variable(_) | Expression::Element(..) => {
                self.place(expression).and_then(|place| self.load(&place))
            }
            _ => self.evaluate(expression),
        }
    }

    pub(super) fn evaluate(&mut self, expression: &Expression) -> Run<Value> {
        Ok(match expression {
            Expression::Number(number) => Value::Number(*number),
            Expression::Text(text) => Value::Text(text.clone()),
            Expression::Variable(slot) => scalar(&self.variables[self.index(*slot)])?.clone(),
            Expression::FieldCount => self.field_count()?.into(),
            Expression::Field(index) => return self.field_index(index).and_then(|index| self.field(index)),
            Expression::Element(array, subscripts) => {
                let key = self.key(subscripts)?;
                scalar(self.array(array)?.borrow_mut().element(&key))?.clone()
            }
            Expression::Arithmetic(..) | Expression::Update { .. } => {
                Value::Number(self.computed_number(expression)?)
            }
            Expression::Regex(_)
            | Expression::In(..)
            | Expression::Not(_)
            | Expression::And(..)
            | Expression::Or(..)
            | Expression::Matches(..)
            | Expression::Compare(..) => self.test(expression)?.into(),
            Expression::List(subscripts) => {
                self.joined(subscripts, &self.special_text(Special::Subsep))?.into()
            }
            Expression::Concatenate(parts) => self.joined(parts, "")?.into(),
            Expression::Conditional(parts) => {
                let chosen = if self.test(&parts[0])? { &parts[1] } else { &parts[2] };
                return self.evaluate(chosen);
            }
            Expression::Assign(place, value) => {
                let (value, place) = (self.evaluate(value)?, self.place(place)?);
                self.store(place, value.clone()).map(|()| value)?
            }
            Expression::Append(slot, parts) => return self.append(self.index(*slot), parts),
            Expression::Builtin(builtin, arguments) => return self.builtin(*builtin, arguments),
            Expression::Call(function, arguments) => return self.call_function(*function, arguments),
            Expression::Getline { place, source } => return self.getline(place.as_deref(), source.as_ref()),
        })
    }

    fn append(&mut self, at: usize, parts: &[Expression]) -> Run<Value> {
        let mut text = self.text(scalar(&self.variables[at])?.clone());
        let more = self.joined(parts, "")?;
        // With the variable's share gone, the text can grow where it is.
        self.variables[at] = Value::Unset;
        text.append(&more);
        self.store(Place::Variable(at), Value::Text(text.clone())).map(|()| Value::Text(text))
    }

    fn call_function(&mut self, function: usize, arguments: &[Expression]) -> Run<Value> {
        let frame = self.variables.len();
        for argument in arguments {
            let value = self.argument(argument).inspect_err(|_| self.variables.truncate(frame))?;
            self.variables.push(value);
        }
        let outcome = self.enter(function, frame);
        // What was unset, and the function has used as an array, is that array from now on.
        for (at, argument) in (frame..).zip(arguments) {
            if let (Expression::Variable(_) | Expression::Element(..), Value::Array(array)) =
                (argument, &self.variables[at])
                && Rc::strong_count(array) == 1
            {
                let array = Value::Array(array.clone());
                let place = self.place(argument)?;
                if let Value::Unset = self.load(&place)? {
                    self.store(place, array)?;
                }
            }
        }
        self.variables.truncate(frame);
        outcome
    }

    /// Runs a function whose arguments are the variables from `frame` on.
    pub(super) fn enter(&mut self, function: usize, frame: usize) -> Run<Value> {
        let function = &self.program.functions[function];
        let Some(body) = &function.body else {
            return Err(
                format!("function {} is unknown, or not supported in this sandbox", function.name).into()
            );
        };
        if self.depth >= MAX_DEPTH {
            return Err(format!("functions are nested more than {MAX_DEPTH} deep").into());
        }
        // Arguments beyond the parameters are kept, and never seen.
        self.variables.resize(self.variables.len().max(frame + function.parameters), Value::Unset);
        let outer = std::mem::replace(&mut self.frame, frame);
        self.depth += 1;
        let outcome = self.execute(body);
        (self.frame, self.depth) = (outer, self.depth - 1);
        match outcome {
            Err(Leave::Return) => Ok(std::mem::take(&mut self.returned)),
            outcome => outcome.map(|()| Value::Unset),
        }
    }
}
