//! What every check of the verifier is made of.

use crate::ir::{Const, Module, Type};

/// The error is a message for the user.
pub(super) type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
pub(super) use require;

pub(super) fn same_type(what: &str, found: Type, wanted: Type) -> Check {
    require!(found == wanted, "{what} is {found}, but must be {wanted}");
    Ok(())
}

/// Whether `value` is anything but a reference to a function that does not exist.
#[inline]
pub(super) fn is_valid(value: Const, module: &Module) -> bool {
    value.ty() != Type::Func || value.bits() <= module.functions.len() as u64
}
