//! Spares the matcher from trying every position, which it does at the cost of several steps each.
//!
//! QuickJS keeps its opcodes private, so they are read off a sample that it has compiled.

/// The sample, and where its parts lie: a header, a loop over positions, the start of group 0, `^`, and `a`.
pub(super) const SAMPLE: &std::ffi::CStr = c"^a";
const SAMPLE_LENGTH: usize = BODY + 4;
const LOOP: usize = super::HEADER;
const JUMP_BACK: usize = LOOP + 6;
const GROUP_START: usize = LOOP + 11;
const BODY: usize = GROUP_START + 2;

#[derive(Clone, Copy)]
pub(super) struct Opcodes([u8; SAMPLE_LENGTH]);

impl Opcodes {
    /// `None` if the sample is not laid out as expected.
    pub(super) fn of_sample(code: &[u8]) -> Option<Self> {
        code.first_chunk().filter(|code| code.ends_with(b"a\0") && code[LOOP + 1] == 6).copied().map(Self)
    }

    /// What follows the loop over positions. A sticky expression has none.
    fn body<'a>(&self, code: &'a [u8]) -> Option<&'a [u8]> {
        code.get(LOOP..)?.strip_prefix(&self.0[LOOP..BODY])
    }

    /// Has an expression that starts with `^` jump over the loop.
    pub(super) fn anchor(&self, code: &mut [u8]) {
        if self.body(code).is_some_and(|body| body.first() == Some(&self.0[BODY])) {
            code[LOOP] = self.0[JUMP_BACK];
        }
    }

    /// The ASCII characters that every match starts with.
    fn prefix(&self, code: &[u8]) -> impl Iterator<Item = u8> + Clone {
        let (mut rest, group_start, character) =
            (self.body(code).unwrap_or_default(), self.0[GROUP_START], self.0[BODY + 1]);
        std::iter::from_fn(move || {
            while let [opcode, _, after @ ..] = rest
                && *opcode == group_start
            {
                rest = after;
            }
            let ([opcode, byte @ ..0x80, 0], after) = rest.split_first_chunk()? else { return None };
            rest = after;
            (*opcode == character).then_some(*byte)
        })
    }

    /// The first place from `start` on where a match could begin, in text of Latin-1 bytes or UTF-16 units.
    pub(super) fn first_candidate<T: Copy + PartialEq + From<u8>>(
        &self,
        code: &[u8],
        text: &[T],
        mut start: usize,
    ) -> Option<usize> {
        let mut prefix = self.prefix(code).map(T::from);
        let Some(first) = prefix.next() else { return Some(start) };
        loop {
            start += text.get(start..)?.iter().position(|unit| *unit == first)? + 1;
            if prefix.clone().zip(&text[start..]).all(|(wanted, unit)| wanted == *unit) {
                return Some(start - 1);
            }
        }
    }
}
