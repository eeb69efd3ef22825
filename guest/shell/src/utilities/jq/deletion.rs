//! `delpaths`. All the paths are taken to mean the value as it was, and one that leads nowhere changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jaq_core::{ValR, ValT};

use super::value::{Json, bounds, fail};

pub(super) fn delete(value: Json, paths: &[Json]) -> ValR<Json> {
    without(value, paths.iter().map(Json::items).collect::<Result<_, _>>()?)
}

fn without(mut value: Json, paths: Vec<&[Json]>) -> ValR<Json> {
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(Json::Null);
    }
    // For each member that is named, what is left of the paths through it.
    let (mut below, mut removed) = (BTreeMap::<usize, Vec<_>>::new(), BTreeSet::new());
    for (step, rest) in paths.iter().filter_map(|path| path.split_first()) {
        let places = match (&value, step) {
            (Json::Null, _) => 0..0,
            (Json::Object(entries), Json::Text(key)) => {
                entries.get_index_of(key).map_or(0..0, |at| at..at + 1)
            }
            (Json::Array(items), Json::Object(range)) if rest.is_empty() => {
                bounds(&(range.get("start")..range.get("end")), items.len())?
            }
            (Json::Array(items), _) if let Ok(at) = step.number() => {
                let at = if at < 0.0 { at + items.len() as f64 } else { at };
                if (0.0..items.len() as f64).contains(&at) { at as usize..at as usize + 1 } else { 0..0 }
            }
            _ => return value.index(step).and_then(|_| fail(format!("Cannot delete at {step}"))),
        };
        if rest.is_empty() {
            removed.extend(places)
        } else {
            places.for_each(|at| below.entry(at).or_default().push(rest))
        }
    }
    for (at, paths) in below.into_iter().filter(|(at, _)| !removed.contains(at)) {
        let member = match &mut value {
            Json::Object(entries) => &mut Rc::make_mut(entries)[at],
            Json::Array(items) => &mut Rc::make_mut(items)[at],
            _ => continue,
        };
        *member = without(std::mem::take(member), paths)?;
    }
    let mut is_kept = (0..).map(|at| !removed.contains(&at));
    match &mut value {
        _ if removed.is_empty() => {}
        Json::Object(entries) => Rc::make_mut(entries).retain(|_, _| is_kept.next() == Some(true)),
        Json::Array(items) => Rc::make_mut(items).retain(|_| is_kept.next() == Some(true)),
        _ => {}
    }
    Ok(value)
}
