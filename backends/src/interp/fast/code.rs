//! The bytecode.
//!
//! Every operand is a *cell*: a fixed place in one memory that holds the arrays, the globals, the
//! constants and each function's registers. So no op needs a variant for constants or globals, and
//! there is no frame pointer. In return, a call that may come back into its own function first saves
//! the live registers on the stack.
//!
//! An op that gives a value also leaves it in the *accumulator* of its type, a machine register, from
//! which a later op can read it without waiting for memory.

use kir::ir::{FuncId, Loc, Type};
use kir::ops::{BinaryOp, UnaryOp};

/// An index into the memory.
pub type Cell = u32;

/// What an op does. `a`, `b`, `c` and `d` are its arguments, and name cells unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// `dst = a`
    Copy(Type),
    /// `dst = op a`
    Unary(UnaryOp),
    /// `floor`, `ceil` or `trunc` on a processor that has an instruction for them.
    Whole(UnaryOp),
    /// `dst = a op b`
    Binary(BinaryOp),
    /// `dst = (a + b) & c`: arithmetic on narrow words.
    AddMask,
    /// `dst = a ? b : c`
    Select(Type),
    /// `dst = array[a]`, where the array starts at `c` and `d` is its length.
    Load(Type),
    /// `array[a] = b`, likewise.
    Store(Type),
    GetC,
    PutC,
    PutF,
    /// `dst = f(a, b)`, where `d` is the number of a portable extern.
    Maths,
    /// `dst = f(...)`, where `d` is the number of any extern, and `c` that of the cells from `a` on.
    Foreign,
    /// Pushes this many arguments.
    Save(u8),
    /// Pops them again.
    Restore(u8),
    /// Pushes the cells from `a` on, of which `b` is the number.
    SaveAll,
    /// Pops them again.
    RestoreAll,
    /// Copies this many arguments to the cells from `d` on, pushes its own address and jumps.
    Call(u8),
    /// Pops the address of a call, gives it `a` as its `dst`, and goes on after it.
    Return(Type),
    Jump,
    /// Jumps if `a op b`.
    Branch(BinaryOp),
    /// Jumps if `a op b`, but between the test and the jump does `dst = c + d`: the end of a `for`.
    Count(BinaryOp),
    /// Jumps by entry `a - b` of the table that starts at `c`, or by the one at its end, `d`.
    Switch,
    /// Ends with the status `a`.
    Exit,
    /// Traps with the reason whose number is `d`.
    Trap,
}

/// Which arguments come from an accumulator and not from their cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Neither,
    A,
    B,
    Both,
}

impl Input {
    /// The more comes from an accumulator, the earlier.
    pub const ALL: [Input; 4] = [Input::Both, Input::A, Input::B, Input::Neither];

    /// Whether `a` does, and whether `b` does.
    #[inline(always)]
    pub const fn is_held(self) -> [bool; 2] {
        [matches!(self, Input::A | Input::Both), matches!(self, Input::B | Input::Both)]
    }
}

/// All that a handler knows of an op when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step(pub Action, pub Input);

impl Action {
    pub const fn accepts(self, input: Input) -> bool {
        match input {
            Input::Neither => true,
            Input::A => self.takes()[0].is_some(),
            // A commutative op takes it as `a` instead, and so needs fewer handlers.
            Input::B => self.takes()[1].is_some() && !self.is_commutative(),
            Input::Both => matches!(self, Action::Binary(BinaryOp::FMul)),
        }
    }

    /// The accumulators that `a` and `b` may come from.
    pub const fn takes(self) -> [Option<Type>; 2] {
        use Action::*;
        match self {
            Copy(ty) | Return(ty) => [Some(ty), None],
            Unary(op) | Whole(op) => [Some(op.operand_types()[0]), None],
            Binary(op) | Branch(op) | Count(op) => [Some(op.operand_types()[0]); 2],
            AddMask => [Some(Type::I64); 2],
            Select(_) | Load(_) | Switch | PutC => [Some(Type::I64), None],
            Store(ty) => [Some(Type::I64), Some(ty)],
            Maths => [Some(Type::F64), None],
            GetC | PutF | Foreign | Save(_) | Restore(_) | SaveAll | RestoreAll | Call(_) | Jump | Exit
            | Trap => [None, None],
        }
    }

    /// The accumulator that gets the value of `dst`.
    pub const fn gives(self) -> Option<Type> {
        use Action::*;
        match self {
            Copy(ty) | Select(ty) | Load(ty) => Some(ty),
            Unary(op) | Whole(op) => Some(op.result_type(kir::ir::Type::I64)),
            Binary(op) => Some(op.result_type(kir::ir::Type::I64)),
            Count(op) => Some(op.operand_types()[0]),
            AddMask | GetC => Some(Type::I64),
            Maths | Foreign => Some(Type::F64),
            Store(_) | PutC | PutF | Save(_) | Restore(_) | SaveAll | RestoreAll | Call(_) | Return(_)
            | Jump | Branch(_) | Switch | Exit | Trap => None,
        }
    }

    /// Whether `a` and `b` may change places.
    pub const fn is_commutative(self) -> bool {
        match self {
            Action::Binary(op) | Action::Branch(op) | Action::Count(op) => op.is_commutative(),
            _ => matches!(self, Action::AddMask),
        }
    }

    /// Whether the op after this one may be the next to run.
    pub const fn falls_through(self) -> bool {
        use Action::*;
        !matches!(self, Call(_) | Return(_) | Jump | Switch | Exit | Trap)
    }
}

/// Where an op came from.
#[derive(Clone, Copy)]
pub struct Site {
    pub function: FuncId,
    pub loc: Loc,
    /// The words that its function has on the stack while the op runs, if it is a call.
    pub saved: u32,
}

/// An op as the lowering writes it, before it has a handler.
#[derive(Clone, Copy)]
pub struct Draft {
    pub action: Action,
    pub dst: Cell,
    pub args: [u32; 4],
    /// The index of the op that it jumps to.
    pub target: Option<u32>,
    pub site: Site,
}

/// A lowered program, which starts at its first op.
#[derive(Default)]
pub struct Code<'p> {
    pub drafts: Vec<Draft>,
    /// The first contents of the cells that follow the arrays.
    pub cells: Vec<u64>,
    /// The ops that jump tables lead to.
    pub table_targets: Vec<u32>,
    pub trap_reasons: Vec<&'p str>,
}
