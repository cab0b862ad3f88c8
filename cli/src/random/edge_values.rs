//! Values at the edges of the operations' definitions and of irtool's representations.

use irtool_ir::Type;

/// The limits are those of shift counts, 32-bit integers, `small`, exact doubles and `int`.
#[rustfmt::skip]
pub const INTEGERS: [i64; 27] = [
    0, 1, -1, 2, -2, 3, -3, 4, 7, -7, 8, 10, 63, 64, 255,
    (1 << 31) - 1, 1 << 32, (1 << 47) - 1, 1 << 47, -(1 << 47), -(1 << 47) - 1, (1 << 53) + 1, 1 << 62,
    i64::MAX - 1, i64::MAX, i64::MIN, i64::MIN + 1,
];

/// Each kind of double in the lattice of types has at least one of these.
#[rustfmt::skip]
pub const DOUBLES: [f64; 32] = [
    0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 4.0, 10.0, 0.5, -0.5, 1.5, -2.5, 0.1, 0.499_999_999_999_999_94,
    4_294_967_296.0, Type::WHOLE_LIMIT - 1.0, Type::WHOLE_LIMIT, 1.0 - Type::WHOLE_LIMIT,
    4_503_599_627_370_497.0, 9_007_199_254_740_992.0, i64::MAX as f64, i64::MIN as f64, 1e21,
    f64::MAX, f64::MIN, 5e-324, -5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

/// Their lengths lie around the seven and nine units that fit a key.
#[rustfmt::skip]
pub const STRINGS: [&str; 20] = [
    "", " ", "a", "A", "ab", "0", "-0", "12", " 1.50 ", "1e3", "0x10", "Infinity", "NaN", "true",
    "Seven77", "nine99999", "longer than a key", "é", "a\0", "😀",
];

/// The limits of bytes and of 32-bit integers, with and without a sign, and the shift counts around 32.
#[rustfmt::skip]
pub const HALVES: [i64; 16] = [
    0, 1, 2, 31, 32, 33, 0x7f, 0x80, 0xff, 0x8000, 0xffff,
    0x7fff_ffff, 0x8000_0000, 0x8000_0001, 0xffff_fffe, 0xffff_ffff,
];

/// Single-precision floats at their limits, and doubles that round to them with a tie, an overflow or an underflow.
#[rustfmt::skip]
pub const SINGLES: [f64; 12] = [
    0.1_f32 as f64, -3.5, 16_777_216.0, 16_777_217.0, 16_777_219.0, 1.0 + f32::EPSILON as f64 / 2.0,
    f32::MAX as f64, f32::MIN as f64, 3.402_823_567_797_336_6e38, f32::MIN_POSITIVE as f64,
    f32::from_bits(1) as f64, -1e-46,
];

/// NaNs with signs and payloads, as doubles or in their low halves. Most of them look like boxed values.
#[rustfmt::skip]
pub const NAN_ENCODINGS: [u64; 10] = [
    0x7ff0_0000_7f80_0001, 0x7ff8_0000_7fc0_0000, 0x7fff_ffff_7fff_ffff, 0xfff8_0000_ffc0_0000, 0xfff9_0000_ffc8_0001,
    0xfffa_0000_ffd0_0008, 0xfffc_0000_ffe0_0000, 0xfffd_0000_ffe8_0010, 0xfffe_0000_fff0_0000, u64::MAX,
];
