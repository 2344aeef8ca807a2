//! The portable maths functions as native code, for whoever must compute just what a program would. The
//! build script makes it from the KIR in `library/maths`, which the targets compile, so all give the same bits.

// Each register is mutable and each label is written, whether or not it needs to be.
#[allow(unused_mut, unused_assignments, unused_labels, unused_parens, non_upper_case_globals, clippy::all)]
mod translated {
    include!(concat!(env!("OUT_DIR"), "/maths.rs"));

    /// The portable extern of that name. One with a single parameter ignores the second argument.
    pub fn function(name: &str) -> Option<fn(f64, f64) -> f64> {
        Some(match name {
            "sin" => |x, _| sin(x),
            "cos" => |x, _| cos(x),
            "tan" => |x, _| tan(x),
            "asin" => |x, _| asin(x),
            "acos" => |x, _| acos(x),
            "atan" => |x, _| atan(x),
            "atan2" => atan2,
            "exp" => |x, _| exp(x),
            "log" => |x, _| log(x),
            "log2" => |x, _| log2(x),
            "log10" => |x, _| log10(x),
            "pow" => pow,
            _ => return None,
        })
    }
}

pub use translated::function;
