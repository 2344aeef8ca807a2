//! What a backend tells the printer. Most of it is [templates](super::template).

use std::fmt;

use kir::ir::{Array, Const, Element, FuncId, InstKind, Name, Signature, Type};
use kir::legalise::Takes;
use kir::ops::{BinaryOp, UnaryOp};

use super::prelude::Prelude;
use crate::structure;

pub struct Language {
    pub control: structure::Language,
    pub syntax: Syntax,
    /// That of a library, or else that of a program.
    pub prelude: fn(is_library: bool) -> Prelude,
    pub folding: Folding,
    /// Whether a variable or a label cannot have this name. The prelude's names are reserved anyway.
    pub is_reserved: fn(&str) -> bool,
    /// A number. A reference to a function comes as the `i32` that numbers it, where 0 is `null`.
    pub constant: fn(Const) -> String,
    /// Bytes, as `puts` and `trap` take them.
    pub string: fn(&[u8]) -> String,
    /// These two give None for an op that is left to the legaliser. A comparison is spelt as a test.
    pub unary: fn(UnaryOp, Known) -> Option<String>,
    pub binary: fn(BinaryOp, Known, Known) -> Option<String>,
    /// It also learns of the operands of an instruction or a switch.
    pub action: fn(Action, &[Known]) -> String,
}

impl Language {
    /// `takes`, with just the ops that this language spells. Functions are compared once they have become numbers.
    pub fn with_its_ops(&self, takes: Takes) -> Takes {
        let any = |ty: Type| Known { ty, constant: None, bits: ty.width(), is_from_arithmetic: false };
        takes
            .with_unary(|op, ty| (self.unary)(op, any(ty)).is_some())
            .with_binary(|op, ty| ty != Type::Func && (self.binary)(op, any(ty), any(ty)).is_some())
    }
}

/// Which instructions may become part of one expression.
pub struct Folding {
    /// Whether operands are evaluated from left to right.
    pub is_ordered: bool,
    /// Whether each named register stays a variable, as a debugger wants. If not, it may be folded away or
    /// share its variable with others.
    pub keeps_variables: bool,
    /// If not, registers of different types may share a variable.
    pub has_typed_variables: bool,
    /// How many instructions and operands may be folded into one statement.
    pub max_size: usize,
    /// Whether an instruction must stay out of the one that reads it, to avoid a fault of the language's compiler.
    pub keeps_apart: fn(source: &InstKind, reader: &InstKind) -> bool,
}

impl Folding {
    /// What suits most languages.
    pub const ORDERED: Self = Self {
        is_ordered: true,
        keeps_variables: false,
        has_typed_variables: true,
        max_size: 40,
        keeps_apart: |_, _| false,
    };
}

/// What is known of an operand.
#[derive(Clone, Copy)]
pub struct Known {
    pub ty: Type,
    pub constant: Option<Const>,
    /// An integer is below 2 to this power, as an unsigned number.
    pub bits: u32,
    /// If so, a float is no NaN whose bits must be kept.
    pub is_from_arithmetic: bool,
}

impl Known {
    /// Whether it is an integer that is never negative.
    pub fn is_natural(self) -> bool {
        self.bits < self.ty.width()
    }

    /// The signed value of an integer constant.
    pub fn int(self) -> Option<i64> {
        self.constant?.as_int()
    }
}

/// An array, which shows as its name in the language.
#[derive(Clone, Copy)]
pub struct NamedArray<'a> {
    pub name: &'a str,
    pub item: &'a Array,
}

impl fmt::Display for NamedArray<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub array: NamedArray<'a>,
    /// What it moves: the array's own element, or several bytes of an array of `u8`.
    pub view: Element,
    pub index: Known,
    pub offset: u32,
    pub is_in_range: bool,
    /// Whether the unit's fence covers it.
    pub is_fenced: bool,
    /// Whether only arithmetic reads the float that it loads, so that the bits of a NaN do not matter.
    pub is_for_arithmetic: bool,
}

/// The functions that the indirect calls of one signature can reach.
pub struct Table {
    pub name: Name,
    pub signature: Signature,
    /// The number of the first function. Those of the others follow without a gap.
    pub first: u32,
    pub functions: Vec<FuncId>,
}

/// What is spelt besides the ops. The holes are the instruction's operands, unless a variant names others.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// The test `$a` as a 1 or a 0 of this type.
    Number(Type),
    /// `$a` is a test.
    Select,
    Load(Access<'a>),
    Store(Access<'a>),
    Len(NamedArray<'a>),
    Grow(NamedArray<'a>),
    Copy {
        to: NamedArray<'a>,
        from: NamedArray<'a>,
    },
    Fill(NamedArray<'a>),
    /// The argument for an extern's `ptr`, from the index `$a`.
    Address(NamedArray<'a>),
    /// The function of the table that `$a` refers to, or a trap.
    Callee(&'a Table),
    /// Returns the list `$a` of several results.
    Return(&'a [Type]),
    /// The whole statement that assigns several results of the call `$a` to these variables.
    Receive(&'a [Type], &'a [&'a str]),
    /// The line that opens a switch on `$a`.
    Switch,
}

/// The spellings that depend on no operand.
#[derive(Clone, Copy)]
pub struct Syntax {
    /// What the prelude puts before `getc`, `putc`, `putf`, `puts`, `exit` and `trap`.
    pub routine_prefix: &'static str,
    /// What goes before the name of each global and array, if they are members of something.
    pub owner: &'static str,
    /// What each call of a function or an import passes before its own arguments, and the same as parameters.
    pub first_argument: Option<[&'static str; 2]>,
    /// An integer of either width, as `putc` and `exit` take it.
    pub widened: &'static str,
    /// The call `$a` of `exit` or `trap`, as a statement that does not return.
    pub ending: &'static str,
    /// Declares `$a` as a local name of the array `$b`, if loops are faster with one.
    pub alias: Option<&'static str>,
    pub indent: &'static str,
    /// The opposite of a test.
    pub not: &'static str,
    /// The number `$a` of the function `$b`.
    pub reference: &'static str,
    /// A call whose result is returned, spelt so that it is no tail call.
    pub returned_call: &'static str,
    /// The `return` statement `$a`, where more statements follow it.
    pub inner_return: &'static str,
    pub statement_end: &'static str,
    /// What follows a label that has no statement after it.
    pub empty: &'static str,
    /// What stands in a construct that has no statement, if anything must.
    pub nothing: Option<&'static str>,
    /// The lines that start the first arm, a further one with a test, and the last.
    pub if_else: [&'static str; 3],
    /// A whole `if` on one line, with the statement `$b`.
    pub short_if: &'static str,
    pub loop_start: &'static str,
    /// The first and the last line of a loop that ends when the test `$a` holds.
    pub repeat: [&'static str; 2],
    /// The line for some keys of a switch.
    pub cases: fn(&[String]) -> String,
    pub default: &'static str,
    /// Closes a function too. It is empty where indentation does that.
    pub end: &'static str,
    /// In these two, `$a` is a block's name and `$b` its number.
    pub label: &'static str,
    pub goto: &'static str,
    /// The start and the end of a flat part, in a language without `goto`.
    pub flat: [&'static str; 2],
}

impl Syntax {
    /// That of C, from which most languages differ little.
    pub const BRACES: Self = Self {
        routine_prefix: "kir_",
        owner: "",
        first_argument: None,
        widened: "$a",
        ending: "$a",
        alias: None,
        indent: "  ",
        not: "!$a",
        reference: "$a /* $b */",
        returned_call: "$a",
        inner_return: "$a",
        statement_end: ";",
        empty: ";",
        nothing: None,
        if_else: ["if ($a) {", "} else if ($a) {", "} else {"],
        short_if: "if ($a) $b",
        loop_start: "for (;;) {",
        repeat: ["do {", "} while (!$a);"],
        cases: |keys| {
            Vec::from_iter(keys.chunks(8).map(|row| format!("case {}:", row.join(": case ")))).join("\n")
        },
        default: "default:",
        end: "}",
        label: "$a:",
        goto: "goto $a",
        flat: ["", ""],
    };
}
