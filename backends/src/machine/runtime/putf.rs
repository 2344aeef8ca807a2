//! `putf` for code that runs in this process. Compiling the library's would double the time of a small run,
//! so such code calls back for the digits.

use std::io::Write;

use kir::ir::Element;
use kir::ops::BinaryOp::Add;
use kir_runtime::MAX_NUMBER_BYTES;

use super::writing::{Runtime, with};
use crate::machine::emit::{Assembler, Encoding, Is, Memory, Routine, Value};
use crate::machine::object::Import;

/// The name under which the code imports [`format`]. No C function has such a name.
pub const FORMAT: &str = "system.format";

const TEXT_BYTES: usize = (MAX_NUMBER_BYTES + 1).next_multiple_of(8);
const MILLION: u64 = 1_000_000;

/// Writes the text of `value` and a NUL.
#[cfg_attr(not(unix), allow(dead_code))]
pub extern "C" fn format(value: f64, text: &mut [u8; TEXT_BYTES]) {
    let (mut text, sign) = (&mut text[..], if value.is_sign_negative() { "-" } else { "" });
    let written = match millionths(value.abs()) {
        Some(count) => write!(text, "{sign}{}.{:06}\0", count / MILLION, count % MILLION),
        None if value.is_nan() => write!(text, "nan\0"),
        None => write!(text, "{value:.6}\0"),
    };
    written.expect("the longest number fits");
}

/// To the nearest, with ties to even, unless there are too many. Rust's own way is slow for round numbers.
fn millionths(magnitude: f64) -> Option<u64> {
    (magnitude < 1e13).then(|| {
        // The value is `mantissa` halved `shift` times. A subnormal one is not, but rounds to 0 all the same.
        let bits = magnitude.to_bits();
        let (mantissa, shift) = (bits & ((1 << 52) - 1) | 1 << 52, (1075 - (bits >> 52)).min(100));
        let exact = u128::from(mantissa) * u128::from(MILLION);
        let is_odd = exact >> shift & 1;
        ((exact + (1 << (shift - 1)) - 1 + is_odd) >> shift) as u64
    })
}

impl<M: Encoding> Runtime<'_, M> {
    pub(super) fn put_float(&mut self) {
        let ([more, done], [byte]) = (self.labels(["more", "done"]), self.arguments());
        let (format, [next]) = (self.asm.import(FORMAT, Import::Extern), self.enter(TEXT_BYTES as u32 / 8));
        self.asm.set(next, Value::Address(self.local(0)));
        self.call_label(format, with![next]);
        self.asm.bind(more);
        self.asm.set(byte, Value::Load(Element::U8, Memory::At(next, 0)));
        self.asm.jump_if(byte, Is::Equal, 0, done);
        self.call(Routine::PutC, with![byte]);
        self.asm.apply(Add, next, 1);
        self.asm.jump(more);
        self.asm.bind(done);
        self.ret();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_gives_the_same_digits_as_rusts() {
        let spread =
            std::iter::successors(Some(5e-324), |x| Some(x * 1.7)).take_while(|&x| x < f64::INFINITY);
        let near_ties = (0..3000).map(f64::from).flat_map(|n| [n / 128.0, n + 0.9999995, (n + 0.5) / 1e6]);
        for middle in spread.chain(near_ties).chain([1e13, f64::MAX]) {
            for value in [middle, -middle, middle.next_up(), middle.next_down()] {
                let mut text = [1; TEXT_BYTES];
                format(value, &mut text);
                assert!(text.starts_with(format!("{value:.6}\0").as_bytes()), "{value:e}");
            }
        }
    }
}
