//! `readd`, `print` and `printf` against the C library's `strtod` and `snprintf`, on seeded values.

use std::ffi::{CStr, CString};

use crate::common::{Folder, Run, kir};
use crate::support::TARGETS;

/// `make test-numbers` sets it, to give every target as many values as the default one gets.
const ALL_TARGETS: &str = "KIR_TEST_ALL_NUMBERS";
const VALUES: usize = 100_000;
const FEWER_VALUES: usize = 2_000;

const FORMATS: [&str; 14] = [
    "%f", "%.0f", "%.1f", "%.2f", "%12.3f", "%-12.3f", "%012.4f", "%.17f", "%.60f", "%d", "%8d", "%-8d",
    "%08d", "%9.5d",
];

/// It shows every bit of a number, which `%f` does not of a small one.
const PROGRAM: &str = "
def digest(x) { while x && fabs(x) < 9007199254740992 do x *= 18446744073709551616; x % 1000000007 }
for n = 0 to readd() - 1 {
  var x = readd();
  print(digest(x), \" \", x, \" \");
";

fn digest(mut x: f64) -> f64 {
    while x != 0.0 && x.abs() < 2_f64.powi(53) {
        x *= 2_f64.powi(64);
    }
    x % 1_000_000_007.0
}

/// `format` takes one double, or if it ends in `d`, one `long`.
fn snprintf(format: &str, x: f64) -> String {
    let (mut buffer, c_format) = ([0_u8; 1600], CString::new(format.replace('d', "ld")).unwrap());
    let (out, room) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: the buffer has that much room, and the argument has the type that the format takes.
    unsafe {
        match format.ends_with('d') {
            true => libc::snprintf(out, room, c_format.as_ptr(), x as libc::c_long),
            false => libc::snprintf(out, room, c_format.as_ptr(), x),
        }
    };
    CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().replace("-nan", "nan")
}

fn strtod(text: &str) -> f64 {
    let text = CString::new(text).unwrap();
    // SAFETY: the text ends in a NUL, and no end is asked for.
    unsafe { libc::strtod(text.as_ptr(), std::ptr::null_mut()) }
}

/// The exact mean of two decimals that have the same length and their point in the same place.
fn halfway(low: &str, high: &str) -> String {
    let digits =
        |text: &str| text.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect::<Vec<_>>();
    let (mut sum, mut carry) = (digits(low), 0);
    for (digit, other) in sum.iter_mut().zip(digits(high)).rev() {
        let total = *digit + other + carry;
        (*digit, carry) = (total % 10, total / 10);
    }
    let halve = |digit: &u8| {
        let total = 10 * carry + digit;
        carry = total % 2;
        char::from(b'0' + total / 2)
    };
    let mut mean: String = sum.iter().map(halve).collect();
    mean.insert(low.find('.').unwrap(), '.');
    mean.trim_matches('0').into()
}

/// Numbers as people write them, and those at which reading or writing must round with care.
fn values(count: usize) -> Vec<String> {
    let mut state = 1_u64;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((u128::from(state) * u128::from(limit)) >> 64) as u64
    };
    let edges = "0 -0 inf -Infinity nan 1e309 1e-400 2.4703282292062327e-324 2.4703282292062328e-324 2.2250738585072011e-308 \
                 1.7976931348623158e308 1.7976931348623159e308 9007199254740993 0.9999995 999999.9999995 1e22 1e23 1e-99999999999999999999";
    let mut values: Vec<String> = edges.split(' ').map(String::from).collect();
    while values.len() < count {
        let (sign, any) = (["", "", "-", "+"][below(4) as usize], f64::from_bits(below(0x7fe << 52)));
        let ordinary = f64::from_bits((990 << 52) + below(90 << 52));
        let number = match below(40) {
            0 => format!("{any:e}"),
            1 => format!("{:e}", f64::from_bits(below(1 << 52) >> below(52))),
            kind @ 2..5 => {
                let low = if kind == 2 && below(4) == 0 { any } else { ordinary };
                let tie = halfway(&snprintf("%01400.1080f", low), &snprintf("%01400.1080f", low.next_up()));
                tie + &["".into(), "0".repeat(below(900) as usize) + "1"][usize::from(below(3) == 0)]
            }
            5..12 => format!("{}", below(1 << 20) as f64 / f64::from(1 << below(9))),
            12..18 => format!("{}.{:06}5", below(1000), below(1_000_000)),
            18..24 => format!("{}", below(u64::MAX) >> below(64)),
            24..30 => format!("{}E{}", below(u64::MAX) >> below(64), below(70) as i64 - 45),
            _ => format!("{ordinary}"),
        };
        values.push(format!("{sign}{number}"));
    }
    values
}

fn expected(index: usize, text: &str) -> String {
    let (x, format) = (strtod(text), FORMATS[index % FORMATS.len()]);
    let short = |x| snprintf("%f", x).trim_end_matches('0').trim_end_matches('.').to_owned();
    // C has no `%d` for what no integer holds, and ours then gives the whole part as `%.0f` would.
    let formatted = match format.strip_suffix('d') {
        Some(start) if !(..2_f64.powi(63)).contains(&x.abs()) => {
            snprintf(&format!("{}.0f", start.trim_end_matches(".5")), x)
        }
        _ => snprintf(format, x),
    };
    format!("{} {} {formatted}", short(digest(x)), short(x))
}

#[test]
fn reading_and_writing_agree_with_c() {
    let (folder, values) = (Folder::new(), values(VALUES));
    let choice =
        |(index, format)| format!("  if n % {} == {index} then printf(\"{format}\\n\", x);\n", FORMATS.len());
    let path = folder.write(
        "numbers.kal",
        [PROGRAM.into(), FORMATS.iter().enumerate().map(choice).collect(), "}".to_owned()].concat(),
    );
    for &target in TARGETS {
        let count =
            if target == "x64" || std::env::var_os(ALL_TARGETS).is_some() { VALUES } else { FEWER_VALUES };
        let input = format!("{count}\n{}", values[..count].join(", \n"));
        let printed = kir().args(["run", "-q", "--target", target]).arg(&path).write_stdin(input).succeeds();
        assert_eq!(printed.lines().count(), count, "{target}");
        for (index, (line, text)) in printed.lines().zip(&values).enumerate() {
            assert_eq!(line, expected(index, text), "{target}: {text}");
        }
    }
}
