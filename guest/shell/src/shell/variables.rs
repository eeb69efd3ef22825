//! Variables, arrays and their scopes. Everything is shared until written, so subshells are cheap.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::table::Table;
use super::{Outcome, SET_OPTIONS, Shell};
use crate::system::files;
use crate::text;

const MAX_REFERENCE_HOPS: usize = 8;

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Unset,
    Text(String),
    Indexed(BTreeMap<i64, String>),
    Associative(Table),
}

#[derive(Clone, Default)]
pub(crate) struct Variable {
    pub(crate) value: Value,
    /// Letters of `declare`, such as `x` for exported.
    pub(crate) attributes: String,
}

/// An expanded element of `name=(...)`.
pub(crate) struct Element {
    pub(crate) key: Option<String>,
    pub(crate) append: bool,
    pub(crate) value: String,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    variables: Rc<BTreeMap<Rc<str>, Rc<Variable>>>,
    /// It holds `local`s, and not the assignments in front of a command.
    function: bool,
}

impl Value {
    pub(crate) fn list(items: impl IntoIterator<Item = String>) -> Self {
        Self::Indexed((0..).zip(items).collect())
    }

    pub(crate) fn first(&self) -> Option<&str> {
        match self {
            Self::Unset => None,
            Self::Text(text) => Some(text),
            Self::Indexed(items) => items.get(&0).map(String::as_str),
            Self::Associative(items) => items.get("0"),
        }
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Text(_) => 1,
            Self::Indexed(items) => items.len(),
            Self::Associative(items) => items.len(),
        }
    }

    /// Keys and values, in bash's order.
    pub(crate) fn entries(&self) -> Vec<(String, String)> {
        match self {
            Self::Unset => Vec::new(),
            Self::Text(text) => vec![("0".into(), text.clone())],
            Self::Indexed(items) => {
                items.iter().map(|(index, item)| (index.to_string(), item.clone())).collect()
            }
            Self::Associative(items) => items.entries(),
        }
    }

    fn next_index(&self) -> i64 {
        match self {
            Self::Indexed(items) => items.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
            other => other.count() as i64,
        }
    }

    pub(crate) fn make_indexed(&mut self) {
        if matches!(self, Self::Unset | Self::Text(_)) {
            *self = Self::list(self.first().map(str::to_owned));
        }
    }
}

impl Variable {
    pub(crate) fn has(&self, attribute: char) -> bool {
        self.attributes.contains(attribute)
    }

    pub(crate) fn mark(&mut self, attribute: char, on: bool) {
        self.attributes.retain(|other| other != attribute);
        self.attributes.extend(on.then_some(attribute));
    }
}

/// An evaluated subscript.
enum Key {
    Index(i64),
    Name(String),
}

impl Shell {
    pub(super) fn push_scope(&mut self, function: bool) {
        self.scopes.push(Scope { function, ..Scope::default() });
    }

    pub(crate) fn function_scope(&self) -> Option<usize> {
        self.scopes.iter().rposition(|scope| scope.function)
    }

    /// The variable of exactly this name, even if it is a nameref.
    pub(crate) fn declared(&self, name: &str) -> Option<&Rc<Variable>> {
        self.scopes.iter().rev().find_map(|scope| scope.variables.get(name))
    }

    /// Follows namerefs, to a name or to `name[subscript]`.
    pub(crate) fn target<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let mut name = Cow::Borrowed(name);
        for _ in 0..MAX_REFERENCE_HOPS {
            match self
                .declared(&name)
                .filter(|variable| variable.has('n'))
                .and_then(|variable| variable.value.first())
            {
                Some(next) => name = next.to_owned().into(),
                None => break,
            }
        }
        name
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Rc<Variable>> {
        match self.declared(name) {
            Some(variable) if variable.has('n') => {
                self.declared(&self.target(name)).filter(|variable| !variable.has('n')).cloned()
            }
            Some(variable) => Some(variable.clone()),
            None => self.computed(name).map(|value| Rc::new(Variable { value, attributes: String::new() })),
        }
    }

    /// The text of a variable, for the shell's own use.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.declared(&self.target(name))?.value.first()
    }

    /// The value of a variable that `env` would show.
    pub(crate) fn exported(&self, name: &str) -> Option<&str> {
        self.declared(name).filter(|variable| variable.has('x'))?.value.first()
    }

    fn computed(&self, name: &str) -> Option<Value> {
        let frames = self.frames.iter().rev();
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(Value::Text(match name {
            "BASH_SOURCE" => return Some(Value::list(frames.map(|frame| frame.source.to_string()))),
            "BASH_LINENO" => return Some(Value::list(frames.map(|frame| frame.call_line.to_string()))),
            "FUNCNAME" => {
                return self.function_scope().map(|_| Value::list(frames.map(|frame| frame.name.clone())));
            }
            "PIPESTATUS" => return Some(Value::list(self.pipe_status.iter().map(i32::to_string))),
            "BASH_COMMAND" => self.command_text.to_string(),
            "BASH_SUBSHELL" => self.subshell_depth.to_string(),
            "BASHPID" => {
                // Subshells share a process, and must still differ.
                (self.process.id() + u32::from(!self.leads_process) * self.subshell_depth as u32 * 10_000)
                    .to_string()
            }
            "EPOCHSECONDS" => now().as_secs().to_string(),
            "EPOCHREALTIME" => format!("{:.6}", now().as_secs_f64()),
            "LINENO" => self.line.to_string(),
            "RANDOM" => self.random().to_string(),
            "SRANDOM" => files::random().to_string(),
            "SECONDS" => self.started.elapsed().as_secs().to_string(),
            "SHELLOPTS" => SET_OPTIONS
                .iter()
                .map(|option| option.0)
                .filter(|name| self.settings.is_on(name))
                .collect::<Vec<_>>()
                .join(":"),
            "_" => self.last_argument.clone(),
            _ => return None,
        }))
    }

    /// Park and Miller's generator, folded as bash does, so that a seed gives the same numbers.
    fn random(&self) -> u32 {
        let state = Some(self.random_state.get()).filter(|state| *state != 0).unwrap_or_else(files::random);
        let state = (u64::from(state) * 16_807 % 0x7fff_ffff) as u32;
        self.random_state.set(state);
        ((state >> 16) ^ (state & 0xffff)) & 0x7fff
    }

    /// Every visible variable, by name.
    pub(crate) fn all_variables(&self) -> BTreeMap<&str, &Variable> {
        self.scopes
            .iter()
            .flat_map(|scope| scope.variables.iter())
            .map(|(name, variable)| (&**name, &**variable))
            .collect()
    }

    /// What a child program inherits.
    pub(crate) fn environment(&self) -> Vec<(String, String)> {
        let variables =
            self.all_variables().into_iter().filter_map(|(name, variable)| match &variable.value {
                Value::Text(text) if variable.has('x') => Some((name.to_owned(), text.clone())),
                _ => None,
            });
        let functions = self.functions.iter().filter(|(_, definition)| definition.exported);
        variables
            .chain(functions.map(|(name, definition)| {
                (format!("BASH_FUNC_{name}%%"), format!("() {}", definition.function.text))
            }))
            .collect()
    }

    /// The variable in one scope, created if need be.
    pub(crate) fn slot_in(&mut self, scope: usize, name: &str) -> &mut Variable {
        let variables = Rc::make_mut(&mut self.scopes[scope].variables);
        if !variables.contains_key(name) {
            variables.insert(name.into(), Rc::default());
        }
        Rc::make_mut(variables.get_mut(name).expect("it was just inserted"))
    }

    pub(crate) fn scope_of(&self, name: &str) -> Option<usize> {
        self.scopes.iter().rposition(|scope| scope.variables.contains_key(name))
    }

    /// The visible variable of this name, or a new global one.
    pub(crate) fn slot(&mut self, name: &str) -> &mut Variable {
        self.slot_in(self.scope_of(name).unwrap_or(0), name)
    }

    fn writable(&mut self, name: &str) -> Outcome<&mut Variable> {
        let export = self.settings.allexport;
        let variable = self.slot(name);
        if variable.has('r') {
            return Err(format!("{name}: readonly variable").into());
        }
        if export {
            variable.mark('x', true);
        }
        Ok(variable)
    }

    fn key(&mut self, name: &str, subscript: &str) -> Outcome<Key> {
        if self.is_associative(name) {
            return Ok(Key::Name(subscript.into()));
        }
        let index = self.evaluate(subscript)?;
        let end = || self.variable(name).map_or(0, |variable| variable.value.next_index());
        Ok(Key::Index(if index < 0 { index + end() } else { index }))
    }

    pub(crate) fn is_associative(&self, name: &str) -> bool {
        self.declared(&self.target(name))
            .is_some_and(|variable| matches!(variable.value, Value::Associative(_)))
    }

    fn item(&self, name: &str, key: Option<&Key>) -> Option<String> {
        let variable = self.variable(name)?;
        match (&variable.value, key) {
            (Value::Indexed(items), Some(Key::Index(index))) => items.get(index).cloned(),
            (Value::Associative(items), Some(Key::Name(key))) => items.get(key).map(str::to_owned),
            (value, None | Some(Key::Index(0))) => value.first().map(str::to_owned),
            _ => None,
        }
    }

    /// Calls `action` with the variable and key that `name`, or `name[subscript]`, leads to.
    fn locate<T>(
        &mut self,
        name: &str,
        subscript: Option<&str>,
        action: impl FnOnce(&mut Self, &str, Option<Key>) -> Outcome<T>,
    ) -> Outcome<T> {
        let target = self.target(name);
        let (name, subscript) = match target.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((name, subscript)) => (self.target(name), Some(subscript)),
            None => (Cow::Borrowed(&*target), subscript),
        };
        if !text::is_name(&name) {
            return Err(format!("`{name}': not a valid identifier").into());
        }
        let key = subscript.map(|subscript| self.key(&name, subscript)).transpose()?;
        action(self, &name, key)
    }

    pub(crate) fn element(&mut self, name: &str, subscript: Option<&str>) -> Outcome<Option<String>> {
        self.locate(name, subscript, |shell, name, key| Ok(shell.item(name, key.as_ref())))
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) -> Outcome {
        self.assign(name, None, value.into(), false)
    }

    pub(crate) fn assign(
        &mut self,
        name: &str,
        subscript: Option<&str>,
        value: String,
        append: bool,
    ) -> Outcome {
        self.locate(name, subscript, |shell, name, key| shell.store(name, key, value, append))
    }

    fn store(&mut self, name: &str, key: Option<Key>, mut value: String, mut append: bool) -> Outcome {
        match name {
            "RANDOM" => {
                self.random_state.set(value.parse().ok().filter(|seed| *seed != 0).unwrap_or(123_459_876));
                return Ok(());
            }
            "SECONDS" => {
                self.started = Instant::now()
                    .checked_sub(Duration::from_secs(value.parse().unwrap_or(0)))
                    .unwrap_or(self.started);
                return Ok(());
            }
            "_" => return Ok(()),
            "OPTIND" => self.option_position = (0, 0),
            _ => {}
        }
        if self.declared(name).is_some_and(|variable| variable.has('i')) {
            let old =
                self.item(name, key.as_ref()).filter(|_| std::mem::take(&mut append)).unwrap_or_default();
            value = self.evaluate(&old)?.wrapping_add(self.evaluate(&value)?).to_string();
        }
        let variable = self.writable(name)?;
        if variable.has('l') {
            value = value.to_lowercase();
        } else if variable.has('u') {
            value = value.to_uppercase();
        }
        match (&variable.value, &key) {
            (_, Some(Key::Index(..0))) => return Err(format!("{name}: bad array subscript").into()),
            (_, Some(_)) => variable.value.make_indexed(),
            (Value::Unset, None) => variable.value = Value::Text(String::new()),
            _ => {}
        }
        let place = match (&mut variable.value, key) {
            (Value::Text(text), _) => text,
            (Value::Indexed(items), Some(Key::Index(index))) => items.entry(index).or_default(),
            (Value::Indexed(items), _) => items.entry(0).or_default(),
            (Value::Associative(items), Some(Key::Name(key))) => items.slot(key),
            (Value::Associative(items), _) => items.slot("0".into()),
            (Value::Unset, _) => return Ok(()),
        };
        if append {
            place.push_str(&value)
        } else {
            *place = value
        }
        Ok(())
    }

    pub(crate) fn set_list(&mut self, name: &str, items: Vec<String>) -> Outcome {
        self.locate(name, None, |shell, name, _| {
            shell.writable(name)?.value = Value::list(items);
            Ok(())
        })
    }

    pub(crate) fn assign_array(&mut self, name: &str, elements: Vec<Element>, append: bool) -> Outcome {
        let name = &self.target(name);
        let associative = self.is_associative(name);
        let value = &mut self.writable(name)?.value;
        match value {
            _ if append => value.make_indexed(),
            Value::Associative(items) => *items = Table::default(),
            _ => *value = Value::list([]),
        }
        let mut next = value.next_index();
        let mut elements = elements.into_iter();
        while let Some(element) = elements.next() {
            let (key, value) = match element.key {
                Some(key) => (self.key(name, &key)?, element.value),
                None if associative => (
                    Key::Name(element.value),
                    elements.next().map(|element| element.value).unwrap_or_default(),
                ),
                None => (Key::Index(next), element.value),
            };
            if let Key::Index(index) = key {
                next = index.saturating_add(1);
            }
            self.store(name, Some(key), value, element.append)?;
        }
        Ok(())
    }

    pub(crate) fn unset(&mut self, name: &str) -> Outcome {
        self.locate(name.trim_end_matches("[@]"), None, |shell, name, key| {
            match (&mut shell.writable(name)?.value, key) {
                (Value::Indexed(items), Some(Key::Index(index))) => drop(items.remove(&index)),
                (Value::Associative(items), Some(Key::Name(key))) => items.remove(&key),
                (Value::Text(_), Some(Key::Index(1..))) => {}
                _ => shell.forget(name),
            }
            Ok(())
        })
    }

    /// Removes a variable. A local one stays local, so that it still hides the caller's.
    pub(crate) fn forget(&mut self, name: &str) {
        match self.scope_of(name) {
            Some(scope) if Some(scope) == self.function_scope() => {
                *self.slot_in(scope, name) = Variable::default()
            }
            Some(scope) => drop(Rc::make_mut(&mut self.scopes[scope].variables).remove(name)),
            None => {}
        }
    }

    /// Replaces all the variables with an environment, as a new program starts.
    pub(crate) fn replace_environment(&mut self, environment: Vec<(String, String)>) {
        let variable = |(name, text): (String, String)| {
            (name.into(), Rc::new(Variable { value: Value::Text(text), attributes: "x".into() }))
        };
        let variables =
            Rc::new(environment.into_iter().filter(|(name, _)| name != "_").map(variable).collect());
        self.scopes = vec![Scope { variables, function: false }];
        self.functions = Rc::default();
    }
}
