//! Random choices. Only the raw output of PCG32 is used, whose definition is fixed, so a seed gives
//! the same choices on any machine and with any version of the crate.

use kir::ir::{Const, Type};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::RngCore;

/// Where integer arithmetic, encodings of immediates and conversions change their behaviour.
#[rustfmt::skip]
const EDGE_INTS: &[i64] = &[
    0, 1, -1, 2, -2, 31, 32, 63, 64, 65, 127, 128, -128, -129, 255, 256, 0xffff, 0xff_ffff, 0x100_0000,
    0x7fff_ffff, 0x8000_0000, -0x8000_0000, -0x8000_0001, 0xffff_ffff, 1 << 32, 1 << 53, (1 << 53) + 1,
    1 << 62, i64::MAX - 1, i64::MAX, i64::MIN, i64::MIN + 1,
];

/// Each also comes negated. The large ones lie at 2^31, 2^32, 2^52, 2^53, 2^63 and 2^64.
#[rustfmt::skip]
const EDGE_FLOATS: &[f64] = &[
    0.0, 0.0, 0.0, f64::NAN, f64::NAN, f64::INFINITY, 1.0, 0.5, 0.49999999999999994, 1.5, 2.5, 0.0078125,
    5e-7, 5e-324, f64::MIN_POSITIVE, f64::EPSILON, f64::MAX, 1e21, 1e300, 2147483648.0, 4294967296.0,
    4503599627370495.5, 4503599627370497.0, 9007199254740991.0, 9007199254740992.0,
    9223372036854774784.0, 9223372036854775808.0, 18446744073709551616.0,
];

/// The same for 32 bits, and the doubles that convert to them only just, or only just not.
#[rustfmt::skip]
const NARROW_EDGE_FLOATS: &[f64] = &[
    0.4999999701976776, 8388607.5, 8388609.0, 16777215.0, 16777216.0, 16777217.0, 2147483520.0, 2147483647.0,
    2147483647.5, 2147483648.5, 2147483649.0, 4294967040.0, 4294967295.0, 4294967295.5, 9223371487098961920.0,
    18446742974197923840.0, 18446744073709549568.0, 1.401298464324817e-45, 7.006492321624085e-46,
    f32::MIN_POSITIVE as f64, f32::MAX as f64, 3.4028235677973366e38, 1.0000000596046448,
];

pub struct Random {
    source: Pcg32,
    /// The percentage of numbers that are edge values.
    edges: u32,
    /// Whether ordinary floats are whole numbers, which an optimiser may compute as integers.
    prefers_whole: bool,
}

impl Random {
    pub fn new(seed: u64, stream: u64) -> Self {
        // Multiplying spreads neighbouring seeds over all the bits of the state.
        let source = Pcg32::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), stream);
        let mut random = Self { source, edges: 0, prefers_whole: false };
        random.edges = random.pick(&[2, 10, 10, 35]);
        random.prefers_whole = random.chance(35);
        random
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        low + (self.source.next_u64() % (high - low + 1) as u64) as i64
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.between(0, limit as i64 - 1) as usize
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn pick_any<T: Clone>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| self.pick(&items))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// A menu for one program, on which some choices are missing and some are far more common than
    /// their weights say. Features meet more densely that way than in an even mix (swarm testing).
    /// The first choice always stays.
    pub fn menu<T: Clone>(&mut self, weighted: &[(usize, T)]) -> Vec<T> {
        let mut menu = vec![weighted[0].1.clone()];
        for (weight, choice) in weighted {
            menu.extend(std::iter::repeat_n(choice.clone(), weight * self.pick(&[0, 1, 1, 1, 4])));
        }
        menu
    }

    pub fn int(&mut self) -> i64 {
        if self.chance(self.edges) {
            return self.pick(EDGE_INTS);
        }
        match self.below(10) {
            0 => self.source.next_u64() as i64 >> self.below(64),
            1 => (1i64 << self.below(64)).wrapping_add(self.between(-1, 1)),
            2 | 3 => self.between(-300, 300),
            _ => self.between(-3, 9),
        }
    }

    pub fn float(&mut self) -> f64 {
        if self.chance(self.edges) {
            return self.edge_float();
        }
        match self.below(if self.prefers_whole { 5 } else { 10 }) {
            0 => self.int() as f64,
            1..5 => self.between(-3, 9) as f64,
            5 | 6 => self.between(-40, 40) as f64 / 4.0,
            7 | 8 => self.between(-999, 999) as f64 / self.pick(&[3.0, 10.0, 1000.0]),
            _ => self.source.next_u64() as i64 as f64 / (1u64 << self.below(64)) as f64,
        }
    }

    /// A number, or `null`.
    pub fn constant(&mut self, ty: Type) -> Const {
        match ty {
            Type::I64 | Type::I32 => Const::int_of(ty, self.int()),
            Type::F32 if self.chance(self.edges) => self.edge_of(ty),
            Type::F64 | Type::F32 => float_of(ty, self.float()),
            Type::Func => Const::NULL,
        }
    }

    pub fn edge_float(&mut self) -> f64 {
        let size = self.pick(EDGE_FLOATS);
        if self.chance(50) || size.is_nan() { size } else { -size }
    }

    /// A float at which an op or a conversion of either width changes its behaviour.
    pub fn edge_of(&mut self, ty: Type) -> Const {
        let narrow = self.pick(NARROW_EDGE_FLOATS) * self.pick(&[1.0, 1.0, -1.0]);
        float_of(ty, if self.chance(50) { narrow } else { self.edge_float() })
    }

    /// Signalling or quiet, with either sign.
    pub fn nan(&mut self, ty: Type) -> Const {
        let any = self.source.next_u64();
        let rest = self.pick(&[any, any, 0, !0, 1 << (ty.width() - 1)]) | 1;
        Const::from_bits(ty, float_of(ty, f64::INFINITY).bits() | rest)
    }

    /// Never zero. Compilers have a sequence of their own for most of these.
    pub fn divisor(&mut self) -> i64 {
        let divisor = match self.below(4) {
            0 => 1 << self.below(64),
            1 => self.int(),
            _ => self.pick(&[1, 2, 2, 3, 4, 5, 7, 8, 10, 256, 1000, 65537, 2147483647]),
        };
        if divisor == 0 { -1 } else { divisor.wrapping_mul(self.pick(&[1, 1, 1, -1])) }
    }

    /// A program's stdin. Most are longer than what it reads.
    pub fn input(&mut self) -> Vec<u8> {
        let length = if self.chance(3) { self.below(4) } else { 4096 };
        (0..length).map(|_| self.int() as u8).collect()
    }
}

/// As [`Const::float_of`], whose NaN of 32 bits may differ from one machine to another.
pub fn float_of(ty: Type, value: f64) -> Const {
    if value.is_nan() && ty == Type::F32 { Const::f32(f32::NAN) } else { Const::float_of(ty, value) }
}
