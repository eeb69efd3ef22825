//! Ranked search: BM25F over a skill's name, description and keywords.

use alloc::{string::String, vec, vec::Vec};

use crate::order::sorted;
use crate::problems::Problems;
use crate::steps::{Document, GuestIndex, Hit};
use crate::yaml::Value;
use crate::{document, frontmatter, names, text, words};

/// How much one mention counts in the name, the description and the keywords.
const FIELD_WEIGHTS: [f32; 3] = [2.0, 1.0, 0.3];
/// BM25's `k1`: how soon repeating a word stops helping.
const SATURATION: f32 = 0.9;
/// BM25's `b`: how much a long field is marked down.
const LENGTH_PENALTY: f32 = 0.5;
/// Each line has everyday and technical words that can stand for one another.
const SYNONYMS: &str = include_str!("synonyms.txt");
/// What a synonym is worth beside the word itself.
const SYNONYM_WEIGHT: f32 = 0.6;
const MAX_QUERY_CHARACTERS: usize = 2000;
/// Fields that authors use to say when a skill applies.
const KEYWORD_FIELDS: [&str; 4] = ["tags", "keywords", "triggers", "when-to-use"];
/// Reading further finds no more of the public skills.
const KEYWORD_BODY_BYTES: usize = 2000;

// A posting packs a term, a document and a field into one number, so that one sort builds the index.
const FIELD_BITS: u32 = 2;
const DOCUMENT_BITS: u32 = 22;
const TERM_SHIFT: u32 = FIELD_BITS + DOCUMENT_BITS;

pub(crate) struct Index {
    postings: Vec<u64>,
    /// What one mention is worth, by document and field.
    weights: Vec<[f32; 3]>,
    names: Vec<String>,
    synonyms: Vec<Vec<u64>>,
}

impl GuestIndex for Index {
    fn new(documents: Vec<Document>) -> Self {
        let mut postings = Vec::new();
        let mut memo = words::Memo::new(1 << 14);
        let mut weights = vec![[0.0; 3]; documents.len()];
        let mut totals = [1.0_f32; 3];
        for (index, document) in documents.iter().enumerate() {
            for (field, text) in
                [&document.name, &document.description, &document.keywords].into_iter().enumerate()
            {
                let before = postings.len();
                let place = ((index << FIELD_BITS) | field) as u64;
                words::terms(text, &mut memo, &mut |term| {
                    postings.push((term >> TERM_SHIFT << TERM_SHIFT) | place)
                });
                weights[index][field] = (postings.len() - before) as f32;
                totals[field] += weights[index][field];
            }
        }
        for fields in &mut weights {
            for (field, length) in fields.iter_mut().enumerate() {
                let relative_length = *length * documents.len() as f32 / totals[field];
                *length = FIELD_WEIGHTS[field] / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length);
            }
        }
        postings.sort_unstable();
        let names = documents.into_iter().map(|document| document.name).collect();
        Self { postings, weights, names, synonyms: SYNONYMS.lines().map(words::distinct_terms).collect() }
    }

    fn search(&self, query: String, limit: u32) -> Vec<Hit> {
        let query = text::head(&query, MAX_QUERY_CHARACTERS);
        let mut scores = vec![0.0; self.names.len()];
        for term in words::distinct_terms(query) {
            // A word counts once for a skill, by its best match there.
            let mut best = vec![0.0; scores.len()];
            let rarity = self.score(term, 1.0, f32::MAX, &mut best);
            for &synonym in self.synonyms.iter().filter(|group| group.contains(&term)).flatten() {
                self.score(synonym, SYNONYM_WEIGHT, rarity, &mut best);
            }
            scores.iter_mut().zip(best).for_each(|(score, best)| *score += best);
        }
        self.promote_name(query, &mut scores);
        let hits: Vec<Hit> = (0..)
            .zip(scores)
            .filter(|&(_, score)| score > 0.0)
            .map(|(document, score)| Hit { document, score })
            .collect();
        let order = sorted(hits.len(), &|a, b| hits[b].score.total_cmp(&hits[a].score));
        order.into_iter().take(limit as usize).map(|index| hits[index]).collect()
    }
}

impl Index {
    /// Raises `scores` to what `term` earns, and gives its rarity. A rare synonym of a common word
    /// must not outrank that word, hence `max_rarity`.
    fn score(&self, term: u64, worth: f32, max_rarity: f32, scores: &mut [f32]) -> f32 {
        let term = term >> TERM_SHIFT;
        let rest = &self.postings[self.postings.partition_point(|posting| posting >> TERM_SHIFT < term)..];
        let postings = &rest[..rest.partition_point(|posting| posting >> TERM_SHIFT == term)];
        let documents = || postings.chunk_by(|a, b| a >> FIELD_BITS == b >> FIELD_BITS);
        let rarity =
            log2((self.names.len() as f32 + 1.0) / (documents().count() as f32 + 0.5)).min(max_rarity);
        for mentions in documents() {
            let document = (mentions[0] >> FIELD_BITS) as usize & ((1 << DOCUMENT_BITS) - 1);
            let weight = |posting: &u64| self.weights[document][*posting as usize & ((1 << FIELD_BITS) - 1)];
            let frequency: f32 = mentions.iter().map(weight).sum();
            scores[document] = scores[document].max(worth * rarity * frequency / (SATURATION + frequency));
        }
        rarity
    }

    /// A skill asked for by name comes first, and a mistyped name is better than no result.
    fn promote_name(&self, query: &str, scores: &mut [f32]) {
        let Some(slug) = names::slug(query) else {
            return;
        };
        let best = scores.iter().copied().fold(0.0, f32::max);
        let wanted = if best > 0.0 {
            Some(slug.as_str())
        } else {
            names::nearest(&slug, &mut self.names.iter().map(String::as_str))
        };
        if let Some(index) = self.names.iter().position(|name| Some(name.as_str()) == wanted) {
            scores[index] = best + 1.0;
        }
    }
}

pub(crate) fn keywords(content: &[u8]) -> Option<String> {
    let text = document::decode(content).ok()?;
    let document = document::split(&text).ok()?;
    let frontmatter = frontmatter::read(&document, &mut Problems::new("", &text, false)).ok()?;
    let mut keywords = String::from(&document.body[..document.body.floor_char_boundary(KEYWORD_BODY_BYTES)]);
    for field in KEYWORD_FIELDS.iter().filter_map(|key| frontmatter.get(key)) {
        let values = match &field.value {
            Value::List(items) => items,
            value => core::slice::from_ref(value),
        };
        keywords.extend(values.iter().filter_map(Value::as_text).flat_map(|text| ["\n", text]));
    }
    Some(keywords)
}

/// To within 0.01, for `x` of at least 1. `core` has no logarithm.
fn log2(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as f32 - 127.0;
    let fraction = (x.to_bits() & 0x7F_FFFF) as f32 / 8_388_608.0;
    exponent + fraction + 0.346 * fraction * (1.0 - fraction)
}
