//! The functions and variables that an engine offers to extensions.
//!
//! As text, each has a line with its name, its slot or address, and for a function its type.

use crate::error::{Problem, Result};
use crate::layout::Layout;
use std::collections::{BTreeMap, HashMap};
use wasmparser::FuncType;

pub(crate) struct Symbols<'a>(HashMap<&'a str, (u32, &'a str)>);

impl<'a> Symbols<'a> {
    /// Gives a slot to every exported function, and returns the text.
    pub(crate) fn publish(layout: &mut Layout, private: impl Fn(usize, &str) -> bool) -> String {
        let mut lines = BTreeMap::new();
        for (index, library) in layout.libraries.iter().enumerate() {
            for &(name, _) in library.exported_functions.iter().filter(|(name, _)| !private(index, name)) {
                if let Some(function) = layout.lookup(name) {
                    lines.insert(
                        name,
                        format!("{} {}", layout.slot(function), spell(layout.type_of(function))),
                    );
                }
            }
            for &name in library.exported_globals.keys().filter(|name| !private(index, name)) {
                lines.extend(layout.variable(name).map(|address| (name, format!("{} ", address.1))));
            }
        }
        lines.iter().map(|(name, rest)| format!("{name} {rest}\n")).collect()
    }

    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let symbol = |line: &'a str| {
            let mut words = line.splitn(3, ' ');
            Some((words.next()?, (words.next()?.parse().ok()?, words.next()?)))
        };
        let symbols = text.lines().map(symbol).collect::<Option<_>>();
        symbols.map(Self).ok_or_else(|| Problem::Invalid("the engine's symbols are damaged".into()))
    }

    /// Of a variable, or the slot of a function.
    pub(crate) fn address(&self, name: &str) -> Option<u32> {
        Some(self.0.get(name)?.0)
    }

    pub(crate) fn function_of_type(&self, name: &str, ty: &FuncType) -> Option<u32> {
        self.0.get(name).filter(|(_, spelled)| *spelled == spell(ty)).map(|(slot, _)| *slot)
    }
}

fn spell(ty: &FuncType) -> String {
    let list = |types: &[_]| types.iter().map(ToString::to_string).collect::<String>();
    format!("{}>{}", list(ty.params()), list(ty.results()))
}
