//! Ranked search, so that a skill which the prompt has no room for can still be found.

use std::sync::{Mutex, PoisonError};

use wasmtime::component::ResourceAny;

use super::component::{CatalogInstance, wit};
use super::{Catalog, Skill};
use crate::compiler::WORD_VECTORS;
use crate::{Error, Result};

/// A result of [`Catalog::search`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Match {
    /// The skill.
    pub skill: Skill,
    /// Higher is better. Scores compare only within one search.
    pub score: f32,
}

/// Built at the first search, in an instance of its own so that loading a skill never waits for it.
#[derive(Default)]
pub(super) struct Index(Mutex<Option<(CatalogInstance, ResourceAny)>>);

impl Catalog {
    /// The visible skills that best fit `query`, best first. The first search blocks to build an index.
    ///
    /// # Errors
    ///
    /// If the catalog component fails.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let skills: Vec<&Skill> = self.visible_skills().collect();
        let mut slot = self.0.index.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut instance, index) = slot.take().map_or_else(|| self.build_index(&skills), Ok)?;
        let limit = u32::try_from(limit).unwrap_or(u32::MAX);
        let hits = instance.call(|steps, store| steps.index().call_search(store, index, query, limit))?;
        *slot = Some((instance, index));
        let matched = |hit: &wit::Hit| {
            Some(Match { skill: (*skills.get(hit.document as usize)?).clone(), score: hit.score })
        };
        Ok(hits.iter().filter_map(matched).collect())
    }

    fn build_index(&self, skills: &[&Skill]) -> Result<(CatalogInstance, ResourceAny)> {
        let mut instance = self.0.guest.instantiate()?;
        let mut documents = Vec::with_capacity(skills.len());
        for skill in skills {
            // A file that has gone since the load can still be found by its description.
            let source = skill.source().unwrap_or_default();
            let keywords = instance.call(|steps, store| steps.call_find_keywords(store, &source))?;
            documents.push(wit::Document {
                name: skill.name().to_owned(),
                description: skill.description().to_owned(),
                keywords,
            });
        }
        let vectors = String::from_utf8(WORD_VECTORS.bytes()?).map_err(Error::engine)?;
        let index =
            instance.call(|steps, store| steps.index().call_constructor(store, &documents, &vectors))?;
        drop((documents, vectors));
        // glibc would keep the skills' text, which is as large as the index, for reuse that never comes.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it touches only memory that is free.
        unsafe {
            libc::malloc_trim(0)
        };
        Ok((instance, index))
    }
}
