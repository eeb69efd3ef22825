//! A direction in the space of meanings.

use core::arch::wasm32::{
    f32x4, f32x4_abs, f32x4_add, f32x4_convert_i32x4, f32x4_extract_lane, f32x4_mul, f32x4_nearest,
    f32x4_pmax, f32x4_splat, f32x4_sqrt, i8x16_narrow_i16x8, i16x8_extend_high_i8x16, i16x8_extend_low_i8x16,
    i16x8_narrow_i32x4, i32x4_add, i32x4_dot_i16x8, i32x4_splat, i32x4_trunc_sat_f32x4, v128,
};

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
        lanes(sum).iter().sum()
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

/// A [`Vector`] at a byte for each number. A search compares each of its words with every word of
/// the catalog, and spends most of its time here.
pub(super) struct Rounded {
    numbers: [v128; DIMENSIONS / 16],
    /// What 1 stands for.
    step: f32,
}

impl Rounded {
    #[target_feature(enable = "simd128")]
    pub(super) fn of(vector: &Vector) -> Self {
        let largest = vector.0.iter().fold(f32x4_splat(0.0), |most, &next| f32x4_pmax(most, f32x4_abs(next)));
        let step = lanes(largest).into_iter().fold(f32::EPSILON, f32::max) / 127.0;
        let round = |four| i32x4_trunc_sat_f32x4(f32x4_nearest(f32x4_mul(four, f32x4_splat(1.0 / step))));
        let mut numbers = [i32x4_splat(0); DIMENSIONS / 16];
        for (sixteen, &[a, b, c, d]) in numbers.iter_mut().zip(vector.0.as_chunks().0) {
            *sixteen = i8x16_narrow_i16x8(
                i16x8_narrow_i32x4(round(a), round(b)),
                i16x8_narrow_i32x4(round(c), round(d)),
            );
        }
        Self { numbers, step }
    }

    /// As [`Vector::likeness`].
    #[target_feature(enable = "simd128")]
    pub(super) fn likeness(&self, other: &Self) -> f32 {
        let mut sum = i32x4_splat(0);
        for (&ours, &theirs) in self.numbers.iter().zip(&other.numbers) {
            let low = i32x4_dot_i16x8(i16x8_extend_low_i8x16(ours), i16x8_extend_low_i8x16(theirs));
            let high = i32x4_dot_i16x8(i16x8_extend_high_i8x16(ours), i16x8_extend_high_i8x16(theirs));
            sum = i32x4_add(sum, i32x4_add(low, high));
        }
        let [a, b, c, d] = lanes(f32x4_convert_i32x4(sum));
        (a + b + c + d) * self.step * other.step
    }
}

#[target_feature(enable = "simd128")]
fn lanes(four: v128) -> [f32; 4] {
    [
        f32x4_extract_lane::<0>(four),
        f32x4_extract_lane::<1>(four),
        f32x4_extract_lane::<2>(four),
        f32x4_extract_lane::<3>(four),
    ]
}
