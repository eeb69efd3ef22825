//! A direction in the space of meanings.

use core::arch::wasm32::{f32x4, f32x4_add, f32x4_extract_lane, f32x4_mul, f32x4_splat, f32x4_sqrt, v128};

pub(super) const DIMENSIONS: usize = 160;

/// With SIMD by hand, because a component that is optimised for size is not vectorised.
#[derive(Clone)]
pub(super) struct Vector([v128; DIMENSIONS / 4]);

impl Vector {
    pub(super) const ZERO: Self = Self([f32x4(0.0, 0.0, 0.0, 0.0); DIMENSIONS / 4]);

    /// Each letter from `a` to `o` is a number from -7 to 7.
    #[target_feature(enable = "simd128")]
    pub(super) fn from_letters(letters: &[u8; DIMENSIONS]) -> Self {
        let number = |letter: u8| f32::from(letter) - f32::from(b'h');
        let mut vector = Self::ZERO;
        for (lanes, &[a, b, c, d]) in vector.0.iter_mut().zip(letters.as_chunks().0) {
            *lanes = f32x4(number(a), number(b), number(c), number(d));
        }
        vector
    }

    #[target_feature(enable = "simd128")]
    pub(super) fn add(&mut self, other: &Self, weight: f32) {
        for (ours, &theirs) in self.0.iter_mut().zip(&other.0) {
            *ours = f32x4_add(*ours, f32x4_mul(theirs, f32x4_splat(weight)));
        }
    }

    /// For normalised vectors: 1 when they mean the same, and near 0 when they are unrelated.
    #[target_feature(enable = "simd128")]
    pub(super) fn likeness(&self, other: &Self) -> f32 {
        let mut sum = f32x4_splat(0.0);
        for (&ours, &theirs) in self.0.iter().zip(&other.0) {
            sum = f32x4_add(sum, f32x4_mul(ours, theirs));
        }
        f32x4_extract_lane::<0>(sum)
            + f32x4_extract_lane::<1>(sum)
            + f32x4_extract_lane::<2>(sum)
            + f32x4_extract_lane::<3>(sum)
    }

    /// Of length 1, or still zero.
    #[target_feature(enable = "simd128")]
    pub(super) fn normalized(&self) -> Self {
        // `core` has no other square root.
        let length = f32x4_extract_lane::<0>(f32x4_sqrt(f32x4_splat(self.likeness(self))));
        let mut unit = Self::ZERO;
        unit.add(self, 1.0 / length.max(f32::MIN_POSITIVE));
        unit
    }
}
