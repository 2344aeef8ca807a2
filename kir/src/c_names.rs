//! The names that C has taken, which an exported function must not have.
//!
//! An export is declared in a header that C or C++ includes beside the standard ones, and is linked with
//! the C library, whose own calls of a function of that name would then reach the export.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// Of C23, C++23 and their GNU dialects.
const KEYWORDS: &str = "
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires restrict return short signed sizeof static
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename
    typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// The maths library's functions from doubles to a double, by parameter count from 1.
const MATHS_OF_DOUBLES: [&str; 3] = [
    "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp10 exp10m1
     exp2 exp2m1 expm1 fabs floor gamma j0 j1 lgamma log log10 log10p1 log1p log2 log2p1 logb logp1 nearbyint
     nextdown nextup rint round roundeven rsqrt significand sin sinh sinpi sqrt tan tanh tanpi tgamma trunc y0 y1",
    "atan2 atan2pi copysign drem fdim fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag fmin
     fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod hypot nextafter pow powr remainder scalb",
    "fma",
];

const OTHER_MATHS: &str = "
    cabs cacos cacosh canonicalize carg casin casinh catan catanh ccos ccosh cexp cimag clog clog10
    compoundn conj cpow cproj creal csin csinh csqrt ctan ctanh dadd ddiv dfma dmul dsqrt dsub fadd fdiv
    ffma finite fmul frexp fromfp fromfpx fsqrt fsub getpayload ilogb isinf isnan jn ldexp lgamma_r llogb
    llrint llround lrint lround modf nan nexttoward pow10 pown remquo rootn scalbln scalbn setpayload
    setpayloadsig sincos totalorder totalordermag ufromfp ufromfpx yn";

/// A maths function has a twin for each other type.
const MATHS_SUFFIXES: [&str; 8] = ["", "f", "l", "f32", "f64", "f128", "f32x", "f64x"];

/// The other functions, objects, types and macros of ISO C, and those of POSIX and GNU that the standard
/// headers declare or that run-time libraries call.
const LIBRARY: &str = include_str!("c_library.txt");

/// Families of library names, each with an underscore. The last two are those of the code that backends generate.
const PREFIXES: &str = "
    atomic_ cnd_ memory_order mtx_ posix_ pthread_ sched_ stdc_ thrd_ tss_ u_int ATOMIC_ CLOCK_ DBL_ FD_ FE_
    FLT_ FP_ LC_ LDBL_ M_ MATH_ERR SEEK_ SIG_ kir_ KIR_";
/// Some library functions have twins: `rand_r`, `getc_unlocked`, `toupper_l`, `fopen64`.
const LIBRARY_SUFFIXES: [&str; 5] = ["", "_r", "_unlocked", "_l", "64"];

fn words(text: &'static str) -> FxHashSet<&'static str> {
    text.split_ascii_whitespace().collect()
}

static KEYWORD_SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| words(KEYWORDS));
static LIBRARY_SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| words(LIBRARY));
static MATHS_SET: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| MATHS_OF_DOUBLES.into_iter().chain([OTHER_MATHS]).flat_map(words).collect());

pub fn is_keyword(name: &str) -> bool {
    KEYWORD_SET.contains(name)
}

fn is_in(names: &FxHashSet<&str>, suffixes: &[&str], name: &str) -> bool {
    suffixes.iter().any(|suffix| name.strip_suffix(suffix).is_some_and(|stem| names.contains(stem)))
}

pub fn is_maths(name: &str) -> bool {
    is_in(&MATHS_SET, &MATHS_SUFFIXES, name)
}

/// Why a C function cannot have this name, in words that follow "it is".
pub fn clash(name: &str) -> Option<&'static str> {
    if is_keyword(name) {
        Some("a keyword of C or C++")
    } else if name == "main" {
        Some("the entry point of a C program")
    } else if is_maths(name) {
        Some("a name of the C maths library")
    } else if is_in(&LIBRARY_SET, &LIBRARY_SUFFIXES, name) {
        Some("a name of the C library")
    } else if is_reserved(name) {
        Some("a name that C reserves")
    } else {
        None
    }
}

fn is_reserved(name: &str) -> bool {
    let is_integer_type = name.trim_start_matches('u').starts_with("int") && name.ends_with("_t");
    // In capitals only, so that a front end can always free a name by a prefix.
    let is_limit = (name.ends_with("_MAX") || name.ends_with("_MIN"))
        && !name.contains(|c: char| c.is_ascii_lowercase());
    let is_integer_macro =
        name.trim_start_matches('U').starts_with("INT") && (name.ends_with("_C") || name.ends_with("_WIDTH"));
    let is_of_a_family =
        name.contains('_') && PREFIXES.split_ascii_whitespace().any(|prefix| name.starts_with(prefix));
    name.starts_with('_') || is_integer_type || is_integer_macro || is_limit || is_of_a_family
}

/// The parameter count of this function of the C maths library, if it takes and gives doubles.
pub fn maths_param_count(name: &str) -> Option<usize> {
    let has_it = |names: &&str| names.split_ascii_whitespace().any(|known| known == name);
    MATHS_OF_DOUBLES.iter().position(has_it).map(|index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::clash;

    #[test]
    fn names_that_c_has_taken_clash_and_their_lookalikes_do_not() {
        for name in
            "int constexpr class main sin cbrtf abs time rand_r size_t uint8_t INT_MAX INT8_C _x kir_trap"
                .split(' ')
        {
            assert!(clash(name).is_some(), "{name}");
            assert_eq!(clash(&format!("kal_{name}")), None, "{name}");
        }
        for name in "fib step add total isprime string sinus delta_t radius_r Main TO_C".split(' ') {
            assert_eq!(clash(name), None, "{name}");
        }
    }
}
