//! The evaluator's input, output and library functions.

use std::io::Write;

use super::value::Value;
use crate::kaleidoscope::format::{Conversion, Field, Padding};
use crate::kaleidoscope::library;

pub struct World<'a> {
    pub input: &'a [u8],
    pub stdout: Vec<u8>,
    pub random_state: u64,
}

fn fixed(value: f64, places: usize) -> String {
    format!("{value:.places$}").to_lowercase()
}

fn bytes(value: &Value) -> impl Iterator<Item = u8> {
    value.numbers().into_iter().map(|number| number as i64 as u8)
}

impl World<'_> {
    pub fn printd(&mut self, value: f64) {
        _ = writeln!(self.stdout, "{}", fixed(value, 6));
    }

    pub fn print(&mut self, value: &Value) {
        match value {
            Value::Number(number) => {
                self.stdout.extend(fixed(*number, 6).trim_end_matches('0').trim_end_matches('.').bytes())
            }
            Value::Array(view) if view.is_text => self.stdout.extend(bytes(value)),
            Value::Array(view) => {
                self.stdout.push(b'[');
                for index in 0..view.lengths[0] {
                    self.stdout.extend(if index > 0 { &b", "[..] } else { b"" });
                    self.print(&view.at(index as f64).expect("it is in range").value());
                }
                self.stdout.push(b']');
            }
        }
    }

    pub fn print_field(&mut self, Field { conversion, padding, width, precision, .. }: Field, value: &Value) {
        let (width, precision) = (width as usize, precision.map(|precision| precision as usize));
        let text: Vec<u8> = match (conversion, value) {
            (Conversion::Fixed | Conversion::Whole, &Value::Number(number)) if number.is_finite() => {
                let (is_negative, digits) = match conversion {
                    Conversion::Fixed => {
                        (number.is_sign_negative(), fixed(number.abs(), precision.unwrap_or(6)))
                    }
                    _ => {
                        let (digits, least) = (fixed(number.trunc().abs(), 0), precision.unwrap_or(1));
                        (number <= -1.0, format!("{:0>least$}", digits.trim_start_matches('0')))
                    }
                };
                let sign = if is_negative { "-" } else { "" };
                let least = if padding == Padding::Zeros { width.saturating_sub(sign.len()) } else { 0 };
                format!("{sign}{digits:0>least$}").into()
            }
            (Conversion::Fixed | Conversion::Whole, _) => fixed(value.number(), 0).into(),
            (Conversion::Byte, _) => bytes(value).collect(),
            (Conversion::Text, _) => {
                bytes(value).take_while(|&byte| byte != 0).take(precision.unwrap_or(usize::MAX)).collect()
            }
        };
        let spaces = vec![b' '; width.saturating_sub(text.len())];
        self.stdout.extend(if padding == Padding::Right { [text, spaces] } else { [spaces, text] }.concat());
    }

    /// Takes the longest start of the input that Rust reads as a number.
    fn read_number(&mut self) -> f64 {
        while let [b',' | b' ' | b'\t'..=b'\r', rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] = self.input {
            self.input = rest;
        }
        let longest = self
            .input
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let parse = |length: usize| Some((str::from_utf8(&self.input[..length]).ok()?.parse().ok()?, length));
        let (number, length) = (1..=longest).rev().find_map(parse).unwrap_or((f64::NAN, 0));
        self.input = &self.input[length..];
        number
    }

    fn random(&mut self) -> f64 {
        self.random_state = self.random_state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.random_state ^ (self.random_state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / 2_f64.powi(53)
    }

    pub fn call(&mut self, name: &str, args: &[f64]) -> Option<f64> {
        Some(match (name, args) {
            ("putchard", &[x]) => {
                self.stdout.push(x as i64 as u8);
                0.0
            }
            ("printd", &[x]) => {
                self.printd(x);
                0.0
            }
            ("seed", &[x]) => {
                self.random_state = if x == 0.0 || x.is_nan() { 0 } else { x.to_bits() };
                0.0
            }
            ("random", []) => self.random(),
            ("readd", []) => self.read_number(),
            ("getchard", []) => self.input.split_off_first().map_or(-1.0, |&byte| byte.into()),
            ("fmin" | "fmax", &[x, y]) if x.is_nan() || y.is_nan() => {
                if x.is_nan() {
                    y
                } else {
                    x
                }
            }
            ("fmin", &[x, y]) => std::cmp::min_by(x, y, f64::total_cmp),
            ("fmax", &[x, y]) => std::cmp::max_by(x, y, f64::total_cmp),
            ("fmod", &[x, y]) => x % y,
            ("sqrt", &[x]) => x.sqrt(),
            ("fabs", &[x]) => x.abs(),
            ("floor", &[x]) => x.floor(),
            ("ceil", &[x]) => x.ceil(),
            ("trunc", &[x]) => x.trunc(),
            ("round", &[x]) => x.round(),
            _ if library::param_count(name) == Some(args.len()) => {
                kir::maths::function(name)?(args[0], args[args.len() - 1])
            }
            _ => return None,
        })
    }
}
