//! The orders in which an array can be walked: `PROCINFO["sorted_in"]`, `asort` and `asorti`.

use std::cmp::Ordering;

use super::syntax::Expression;
use super::value::{Array, Key, Value};
use super::{Machine, Run, Special};

type Entry = (Key, Value);

impl Machine<'_, '_> {
    pub(super) fn keys_for_loop(&mut self, array: &Array) -> Run<Vec<Key>> {
        let order = match &self.variables[Special::Procinfo as usize] {
            Value::Array(settings) => settings.borrow().0.get(&Key::from("sorted_in")).cloned(),
            _ => None,
        };
        let order = self.text(order.unwrap_or_default());
        if !matches!(&*order, "" | "@unsorted") {
            return Ok(self.sorted(array, &order)?.into_iter().map(|(key, _)| key).collect());
        }
        let mut keys: Vec<Key> = array.borrow().0.keys().cloned().collect();
        // gawk gives an array of counts in order, and scripts rely on that.
        let count = |key: &Key| if let Key::Whole(whole @ 0..) = key { Some(*whole) } else { None };
        if keys.iter().all(|key| count(key).is_some()) {
            keys.sort_unstable_by_key(count);
        }
        Ok(keys)
    }

    /// `asort`, or with `by_index`, `asorti`.
    pub(super) fn sort_array(
        &mut self,
        by_index: bool,
        source: &Expression,
        rest: &[Expression],
    ) -> Run<Value> {
        let usual = if by_index { "@ind_str_asc" } else { "@val_type_asc" };
        let order = rest.get(1).map_or(Ok(usual.into()), |order| self.string(order))?;
        let source = self.array(source)?;
        let entries = self.sorted(&source, &order)?;
        let target = rest.first().map_or(Ok(source), |target| self.array(target))?;
        let count = entries.len();
        let item =
            |(key, value): Entry| if by_index { Value::Text(self.text(key.into_value())) } else { value };
        target.borrow_mut().fill(entries.into_iter().map(item));
        Ok(count.into())
    }

    /// `order` is one of gawk's names, such as `@val_num_desc`, or that of a function.
    fn sorted(&mut self, array: &Array, order: &str) -> Run<Vec<Entry>> {
        let mut entries: Vec<Entry> = array.borrow().0.clone().into_iter().collect();
        if let Some(function) = self.program.functions.iter().position(|function| function.name == order) {
            return self.merge_sorted(entries, function);
        }
        let (basis, direction) = order.rsplit_once('_').unwrap_or_default();
        let is_known = ["@ind_str", "@ind_num", "@val_type", "@val_str", "@val_num"].contains(&basis);
        if !is_known || !matches!(direction, "asc" | "desc") {
            return Err(format!("sort comparison function `{order}' is not defined").into());
        }
        let (by_index, by_number, by_type) =
            (basis.starts_with("@ind"), basis.ends_with("num"), basis.ends_with("type"));
        let text = |value: Value| {
            let text = self.text(value);
            if self.ignores_case { text.to_lowercase() } else { text.to_string() }
        };
        entries.sort_by_cached_key(|(key, value)| {
            let value = if by_index { key.clone().into_value() } else { value.clone() };
            let number = if by_number { Some(value.number()) } else { value.numeric().filter(|_| by_type) };
            // Numbers come first, then texts, then arrays.
            let kind = if let Value::Array(_) = value { 2 } else { u8::from(number.is_none()) };
            (
                kind,
                number.map(crate::utilities::sort::ordered_bits),
                text(value),
                text(key.clone().into_value()),
            )
        });
        if direction == "desc" {
            entries.reverse();
        }
        Ok(entries)
    }

    /// The standard sorts may panic if a script's function is not consistent.
    fn merge_sorted(&mut self, mut entries: Vec<Entry>, function: usize) -> Run<Vec<Entry>> {
        if entries.len() < 2 {
            return Ok(entries);
        }
        let later = entries.split_off(entries.len() / 2);
        let mut earlier = self.merge_sorted(entries, function)?.into_iter().peekable();
        let mut later = self.merge_sorted(later, function)?.into_iter().peekable();
        let mut merged = Vec::new();
        while let (Some(left), Some(right)) = (earlier.peek(), later.peek()) {
            let frame = self.variables.len();
            for (key, value) in [left, right] {
                self.variables.extend([key.clone().into_value(), value.clone()]);
            }
            let order = self.enter(function, frame).map(|order| order.number().partial_cmp(&0.0));
            self.variables.truncate(frame);
            merged.extend(if order? == Some(Ordering::Greater) { later.next() } else { earlier.next() });
        }
        merged.extend(earlier.chain(later));
        Ok(merged)
    }
}
