//! What is known of words before any skill is read: how common each is, and what it means.

use alloc::string::String;

use hashbrown::HashTable;

use super::vector::{DIMENSIONS, Vector};
use super::words::{self, Term};

/// The text of `word-vectors.txt`, which is decoded only for the words that are asked for.
pub(super) struct Lexicon {
    text: String,
    lines: HashTable<Line>,
}

struct Line {
    term: Term,
    number: u32,
    /// Where its vector is in the text.
    offset: usize,
}

pub(super) struct Meaning {
    /// 0 for the most common word.
    pub(super) rank: u32,
    pub(super) vector: Vector,
}

impl Lexicon {
    pub(super) fn new(text: String) -> Self {
        let mut lines = HashTable::with_capacity(text.len() / DIMENSIONS);
        let mut memo = words::Memo::new(1);
        for (number, line) in (0..).zip(text.lines()) {
            if let Some((word, letters)) = line.split_once(' ')
                && letters.len() == DIMENSIONS
            {
                let offset = letters.as_ptr().addr() - text.as_ptr().addr();
                words::terms(word, &mut memo, &mut |term| {
                    lines.insert_unique(term, Line { term, number, offset }, |line| line.term);
                });
            }
        }
        Self { text, lines }
    }

    /// A blend of the words that have this stem, in which the common ones count most.
    pub(super) fn meaning(&self, term: Term) -> Option<Meaning> {
        let lines = || self.lines.iter_hash(term).filter(|line| line.term == term);
        let rank = lines().map(|line| line.number).min()?;
        let mut sum = Vector::ZERO;
        for line in lines() {
            let letters = self.text.as_bytes()[line.offset..].first_chunk()?;
            sum.add(&Vector::from_letters(letters), 1.0 / (line.number as f32 + 5000.0));
        }
        Some(Meaning { rank, vector: sum.normalized() })
    }
}
