//! Calls a C function whose type is known only when the program runs.
//!
//! In the System V convention for x86-64 and the standard one for AArch64, integers and floats each take
//! the next free register of their own kind, and any that finds none takes the next 8 bytes of the stack.
//! The caller clears the stack, and the callee ignores what it does not expect. So one call, with all the
//! registers filled, serves every type of function. That costs nothing at start-up, as loading libffi would.

use kir::eval::Trap;
use kir::ir::{Const, ExternId, IndexVec, Type};
use kir::verify::MAX_EXTERN_PARAMS;

/// The function behind each extern that a module can reach.
pub type Externs = IndexVec<ExternId, Option<CFunction>>;

/// Whether the host's convention is one of those two. Apple's for AArch64 is not.
const HAS_PLAIN_CONVENTION: bool =
    cfg!(all(unix, any(target_arch = "x86_64", all(target_arch = "aarch64", not(target_vendor = "apple")))));

const INT_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const FLOAT_REGISTERS: usize = 8;

/// A C function in a library that stays loaded.
#[derive(Clone, Copy, Debug)]
pub struct CFunction(pub(super) unsafe extern "C" fn());

/// Whether [`CFunction::call`] can call a function of this type here. Doubles alone need no knowledge of the
/// convention.
#[cfg(unix)]
pub fn can_call(declared: &kir::ir::Extern) -> bool {
    HAS_PLAIN_CONVENTION || declared.is_of_doubles()
}

/// The argument for a `ptr` parameter: the address of byte `index`, which may be just past the last.
pub fn pointer(bytes: &mut [u8], index: u64) -> Result<Const, Trap> {
    let index =
        usize::try_from(index).ok().filter(|&index| index <= bytes.len()).ok_or(Trap::IndexOutOfRange)?;
    Ok(Const::i64((bytes.as_mut_ptr().expose_provenance() + index) as i64))
}

/// Calls `$function` with `$arg(0)`, `$arg(1)` and so on, for each group of arguments. With `...` the call is
/// made as a variadic function needs it, which any other function of those conventions accepts too.
macro_rules! call {
    ($function:expr, $result:ty, $([$ty:ty; $arg:ident; $($index:literal)*])* $(, $dots:tt)?) => {
        std::mem::transmute::<unsafe extern "C" fn(), unsafe extern "C" fn($($(call!(@each $ty, $index),)*)* $($dots)?) -> $result>(
            $function,
        )($($($arg($index),)*)*)
    };
    (@each $ty:ty, $index:literal) => { $ty };
}

macro_rules! call_with_64 {
    ($function:expr, $result:ty, ($($first:tt)*), $ty:ty; $arg:ident $(, $dots:tt)?) => {{
        const { assert!(MAX_EXTERN_PARAMS == 64) };
        call!($function, $result, $($first)* [$ty; $arg;
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36
            37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63] $(, $dots)?)
    }};
}

impl CFunction {
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// A `ptr` is given as [`pointer`] makes it.
    ///
    /// # Safety
    ///
    /// The function takes just such arguments and gives `result`, as the extern does that it was found for. Calling it
    /// with these values harms none of our memory, and it keeps no pointer for later.
    #[inline]
    pub unsafe fn call(self, args: &[Const], result: Option<Type>) -> Option<Const> {
        // SAFETY: the caller vouches for the function, and the arguments beyond its own do no harm.
        let bits = unsafe {
            if HAS_PLAIN_CONVENTION {
                self.call_with_any(args, result.is_some_and(Type::is_float))
            } else {
                let double = |index: usize| args.get(index).map_or(0.0, |arg| arg.float());
                match args.len() {
                    0..=FLOAT_REGISTERS => call!(self.0, f64, [f64; double; 0 1 2 3 4 5 6 7]).to_bits(),
                    _ => call_with_64!(self.0, f64, (), f64; double).to_bits(),
                }
            }
        };
        result.map(|ty| Const::from_bits(ty, bits))
    }

    /// A value of 32 bits is the low half of its register or its place on the stack.
    ///
    /// # Safety
    ///
    /// As for [`Self::call`], on a host with [`HAS_PLAIN_CONVENTION`].
    #[inline]
    unsafe fn call_with_any(self, args: &[Const], gives_float: bool) -> u64 {
        let (mut ints, mut floats, mut stack) = ([0; 8], [0; FLOAT_REGISTERS], Vec::new());
        let (mut free_ints, mut free_floats) = (ints[..INT_REGISTERS].iter_mut(), floats.iter_mut());
        for arg in args {
            // With its sign, an `i32` is also right for a variadic function that reads a `long`.
            let bits = arg.as_int().map_or(arg.bits(), |value| value as u64);
            match if arg.ty().is_float() { free_floats.next() } else { free_ints.next() } {
                Some(register) => *register = bits,
                None => stack.push(bits),
            }
        }
        let float = |index: usize| f64::from_bits(floats[index]);
        // The integers that come after those in registers are the stack.
        let int = |index: usize| match index.checked_sub(INT_REGISTERS) {
            None => ints[index],
            Some(place) => stack.get(place).copied().unwrap_or(0),
        };
        macro_rules! giving {
            ($result:ty) => {
                if stack.is_empty() {
                    call!(self.0, $result, [f64; float; 0 1 2 3 4 5 6 7] [u64; int; 0 1 2 3 4 5 6 7], ...)
                } else {
                    call_with_64!(self.0, $result, ([f64; float; 0 1 2 3 4 5 6 7]), u64; int, ...)
                }
            };
        }
        // SAFETY: the caller vouches for the function, and each argument is where the convention has it.
        unsafe { if gives_float { giving!(f64).to_bits() } else { giving!(u64) } }
    }
}
