//! Ranked search.
//!
//! A skill earns, for each word of the query, the logarithm of how much more it uses that word, or words
//! like it, than chance would. To that is added how alike the query and the skill are as wholes. The
//! constants were fitted to `bench/search-tasks/development.tsv`, and `word-vectors/train.py` repeats some.

mod keywords;
mod lexicon;
mod vector;
mod words;

use alloc::{boxed::Box, string::String, vec, vec::Vec};

use hashbrown::HashTable;

pub(crate) use self::keywords::keywords;
use self::lexicon::{Lexicon, Meaning};
use self::vector::{Rounded, Vector};
use self::words::Term;
use crate::order::sorted;
use crate::steps::{Document, GuestIndex, Hit};
use crate::{names, text};

const MAX_QUERY_CHARACTERS: usize = 2000;
/// What a skill's keywords count for, beside its name and description.
const KEYWORDS_WEIGHT: f32 = 1.3;
/// Words that are less alike than this do nothing for one another.
const RELATED: f32 = 0.1;
/// What the query's own word counts for, beside the closest of synonyms.
const SAME_WORD_WEIGHT: f32 = 2.0;
/// A skill is a result only if it has a word this like one in the query.
const CLOSE: f32 = 0.4;
/// What the likeness of the wholes counts for.
const TOPIC_WEIGHT: f32 = 14.0;

pub(crate) struct Index {
    lexicon: Lexicon,
    entries: HashTable<Entry>,
    names: Vec<String>,
    /// What each document is about.
    topics: Vec<Vector>,
}

/// A term that some document has.
struct Entry {
    term: Term,
    vector: Option<Box<Rounded>>,
    /// Each such document, and the share of its text that the term makes up.
    shares: Vec<(usize, f32)>,
}

impl GuestIndex for Index {
    fn new(documents: Vec<Document>, word_vectors: String) -> Self {
        let lexicon = Lexicon::new(word_vectors);
        let mut index = Self { lexicon, entries: HashTable::new(), names: Vec::new(), topics: Vec::new() };
        let mut memo = words::Memo::new(1 << 14);
        for Document { name, description, keywords } in documents {
            index.add_text(&[&name, &description], &mut memo, 1.0);
            index.add_text(&[&keywords], &mut memo, KEYWORDS_WEIGHT);
            index.names.push(name);
        }
        index.topics = index.find_topics();
        index
    }

    fn search(&self, query: String, limit: u32) -> Vec<Hit> {
        let query = text::head(&query, MAX_QUERY_CHARACTERS);
        let mut scores = vec![0.0; self.names.len()];
        let mut is_result = vec![false; self.names.len()];
        let mut topic = Vector::ZERO;
        for term in words::distinct_terms(query) {
            let meaning = self.lexicon.meaning(term);
            let shares = self.related_shares(term, meaning.as_ref(), &mut is_result);
            let chance = chance(meaning.as_ref(), &shares);
            scores.iter_mut().zip(shares).for_each(|(score, share)| *score += log2(1.0 + share / chance));
            if let Some(Meaning { vector, .. }) = &meaning {
                topic.add(vector, self.rarity(self.entries.find(term, |entry| entry.term == term)));
            }
        }
        let topic = topic.normalized();
        for ((score, is_result), theirs) in scores.iter_mut().zip(is_result).zip(&self.topics) {
            *score = if is_result { *score + TOPIC_WEIGHT * (1.0 + topic.likeness(theirs)) } else { 0.0 };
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
    /// Shares `weight` out among the terms of the next document's `texts`.
    fn add_text(&mut self, texts: &[&str], memo: &mut words::Memo, weight: f32) {
        let mut terms = Vec::new();
        for text in texts {
            words::terms(text, memo, &mut |term| terms.push(term));
        }
        let worth = weight / terms.len() as f32;
        let document = self.names.len();
        for term in terms {
            let new = || {
                let vector = self.lexicon.meaning(term).map(|meaning| Box::new(Rounded::of(&meaning.vector)));
                Entry { term, vector, shares: Vec::new() }
            };
            let entry = self.entries.entry(term, |entry| entry.term == term, |entry| entry.term);
            let shares = &mut entry.or_insert_with(new).into_mut().shares;
            match shares.last_mut() {
                Some((last, share)) if *last == document => *share += worth,
                _ => shares.push((document, worth)),
            }
        }
    }

    fn find_topics(&self) -> Vec<Vector> {
        let mut topics = vec![Vector::ZERO; self.names.len()];
        for entry in &self.entries {
            if let Some(Meaning { vector, .. }) = &self.lexicon.meaning(entry.term) {
                let rarity = self.rarity(Some(entry));
                for &(document, share) in &entry.shares {
                    topics[document].add(vector, share * rarity);
                }
            }
        }
        topics.iter_mut().for_each(|topic| *topic = topic.normalized());
        topics
    }

    /// The share of each document that is `term`, or in part a word like it.
    fn related_shares(&self, term: Term, meaning: Option<&Meaning>, is_result: &mut [bool]) -> Vec<f32> {
        let mut shares = vec![0.0; self.names.len()];
        let sought = meaning.map(|meaning| Rounded::of(&meaning.vector));
        for entry in &self.entries {
            let likeness = match (&sought, &entry.vector) {
                _ if entry.term == term => 1.0,
                (Some(sought), Some(vector)) => sought.likeness(vector),
                _ => 0.0,
            };
            if likeness > RELATED {
                let closeness = (likeness - RELATED) / (1.0 - RELATED);
                let weight = if entry.term == term { SAME_WORD_WEIGHT } else { closeness * closeness };
                for &(document, share) in &entry.shares {
                    shares[document] += weight * share;
                    is_result[document] |= likeness > CLOSE;
                }
            }
        }
        shares
    }

    fn rarity(&self, entry: Option<&Entry>) -> f32 {
        let documents = entry.map_or(0, |entry| entry.shares.len());
        log2((self.names.len() as f32 + 1.0) / (documents as f32 + 0.5))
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

/// The share that a term would have in a skill that is about something else. Requests are in everyday
/// words, so how common a word is in English says more than its `shares` of the catalog.
fn chance(meaning: Option<&Meaning>, shares: &[f32]) -> f32 {
    match meaning {
        Some(Meaning { rank, .. }) => 1.3 / (*rank as f32 + 25.0),
        None => 1.5 * shares.iter().sum::<f32>() / shares.len() as f32 + 0.0002,
    }
}

/// To within 0.01, for `x` of at least 1. `core` has no logarithm.
fn log2(x: f32) -> f32 {
    let exponent = (x.to_bits() >> 23) as f32 - 127.0;
    let fraction = (x.to_bits() & 0x7F_FFFF) as f32 / 8_388_608.0;
    exponent + fraction + 0.346 * fraction * (1.0 - fraction)
}
