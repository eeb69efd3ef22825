//! jq's functions from C's mathematics library.

type Named<F> = &'static [(&'static str, F)];

const UNARY: Named<fn(f64) -> f64> = &[
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("round", f64::round),
    ("trunc", f64::trunc),
    ("sqrt", f64::sqrt),
    ("cbrt", f64::cbrt),
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("asinh", f64::asinh),
    ("acosh", f64::acosh),
    ("atanh", f64::atanh),
    ("log", f64::ln),
    ("fabs", f64::abs),
    ("expm1", f64::exp_m1),
    ("log1p", f64::ln_1p),
    ("rint", f64::round_ties_even),
    ("nearbyint", f64::round_ties_even),
    ("exp10", |x| 10_f64.powf(x)),
    ("logb", exponent),
    ("significand", |x| if x == 0.0 { x } else { x / exponent(x).exp2() }),
];

const BINARY: Named<fn(f64, f64) -> f64> = &[
    ("pow", f64::powf),
    ("atan2", f64::atan2),
    ("hypot", f64::hypot),
    ("fmin", f64::min),
    ("fmax", f64::max),
    ("copysign", f64::copysign),
    ("fmod", |x, y| x % y),
    ("fdim", |x, y| (x - y).max(0.0)),
    ("ldexp", |x, y| x * y.trunc().exp2()),
    ("scalb", |x, y| x * y.exp2()),
];

/// The power of two that is at most this large.
fn exponent(x: f64) -> f64 {
    if x.is_normal() { ((x.abs().to_bits() >> 52) as i32 - 1023).into() } else { x.abs().log2().floor() }
}

fn find<F: Copy>(functions: Named<F>, name: &str) -> Option<F> {
    functions.iter().find(|(other, _)| *other == name).map(|(_, function)| *function)
}

pub(super) fn unary(name: &str) -> Option<fn(f64) -> f64> {
    find(UNARY, name)
}

pub(super) fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    find(BINARY, name)
}

/// Their definitions in jq.
pub(super) fn definitions() -> String {
    let unary = UNARY.iter().map(|(name, _)| format!(r#"def {name}: _native("math"; "{name}");"#));
    let binary = BINARY
        .iter()
        .map(|(name, _)| format!(r#"def {name}($x; $y): [$x, $y] | _native("math"; "{name}");"#));
    unary.chain(binary).collect()
}
