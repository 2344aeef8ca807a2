//! What a target says of its language, and the steps that it gets.

use kir::ir::BlockId;

/// How a language jumps to a place that a plain `break` or `continue` does not reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jumps {
    /// To a label in the same construct or in one around it. This serves for any graph.
    Goto,
    /// Out of a named block, or back to the start of a named loop. Every cycle must have a single entry.
    Labelled,
    /// By a variable that is tested after each loop on the way. No more loops than this may be open at once, and at
    /// least 2. Every cycle must have a single entry, and the language needs `break` and `continue`, and no switch.
    Flagged { max_loops: usize },
}

#[derive(Clone, Copy, Debug)]
pub struct Language {
    pub jumps: Jumps,
    pub has_break: bool,
    pub has_continue: bool,
    /// Whether a loop may end in its test, as [`Step::Repeat`] does.
    pub has_until: bool,
    /// Whether code may stand under a case. Otherwise each case is one jump.
    pub has_case_bodies: bool,
    /// Whether a jump costs time inside an `if` and none after it, as in Lua's bytecode.
    pub jumps_after_if: bool,
    /// How many constructs may be open at once, at least 4. Code that would lie deeper is written flat.
    pub max_depth: usize,
}

impl Language {
    /// That of Java and JavaScript, whose parsers recurse.
    pub const LABELLED: Self = Self {
        jumps: Jumps::Labelled,
        has_break: true,
        has_continue: true,
        has_until: false,
        has_case_bodies: true,
        jumps_after_if: false,
        max_depth: 200,
    };
}

/// The condition of a block's `branch`. Each comes exactly once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub block: BlockId,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The block's instructions, without its terminator.
    Code(BlockId),
    /// The block's terminator, which has no successor.
    Finish(BlockId),
    Jump(Jump),
    /// Comes only where a [`Jump::Goto`] names it.
    Label(BlockId),
    If(Test),
    Else,
    /// A loop with this header, which starts again at its `End`.
    Loop(BlockId),
    /// A loop with this header, which an `Until` closes in place of an `End`.
    Repeat(BlockId),
    /// Starts the loop again unless the test holds.
    Until(Test),
    /// The block's `switch`. Its cases and then its default follow, and none falls out of its own end.
    Switch(BlockId),
    Case(Vec<i64>),
    Default,
    /// What a [`Jump::Leave`] names. This block starts after its `End`.
    Block(BlockId),
    /// Holds labels and gotos, in a language that has none, where code lies too deep. It can be written as a
    /// switch in a loop, with a case for each label. Control does not fall out of its end.
    Flat,
    /// These two stand for the jumps that [`Jumps::Flagged`] lacks. The second opens an `if`.
    Set(Flag, usize),
    IfFlag(FlagTest),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The number of the jump that is on its way out of loops, or else 0.
    Leaving,
    /// In flat code, the number of the first stretch that is not to be skipped.
    Stretch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagTest {
    LeavingAtAll,
    LeavingBy(usize),
    StretchBelow(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Goto(BlockId),
    /// Out of the innermost loop or switch.
    Break,
    /// To the start of the innermost loop.
    Continue,
    /// Out of the [`Step::Block`] of this name.
    Leave(BlockId),
    /// To the start of the loop with this header.
    Restart(BlockId),
}
