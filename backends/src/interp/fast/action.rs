//! What an op of the bytecode can do: the table of actions, and what each reads, writes and leads to.
//!
//! An integer or a reference lies in its cell with the high bits zero, and an `f32` as its bits. So most
//! actions on `i64` serve all of those *words*, and the width of an addition is only a mask.

use kir::ir::Element::{self, I8, I16, U8, U16};
use kir::ir::Type::{self, F32, F64, I32, I64};
use kir::ops::BinaryOp::{self, *};
use kir::ops::UnaryOp::{self, *};

/// `a`, `b`, `c` and `d` name cells. An op with no use for `c` and `d` has one field, `wide`, in their place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// `dst = a`
    Copy(Type),
    /// `dst = a ? b : c`
    Select(Type),
    /// `dst = op a`
    Unary(UnaryOp, Type),
    /// The same for `floor`, `ceil` or `trunc`, by an instruction that not every processor has.
    Whole(UnaryOp),
    /// `dst = a op b`
    Binary(BinaryOp, Type),
    /// `dst = (a op b) & wide`
    Masked(BinaryOp),
    /// `dst` = an element of the array `wide`, as a value of this type.
    Load(Indexing, Element, Type),
    /// Stores `b` there.
    Store(Indexing, Element),
    /// `dst = f(a, b)`, where `number` is that of a portable maths function.
    Maths,
    /// Does the rare thing that has this `number`.
    Rare,
    /// Jumps if `a op b`.
    Branch(BinaryOp, Type),
    /// Jumps if `a - wide <= b`, unsigned. Every comparison of a word with a constant is such a test.
    Within,
    /// Jumps if `a op b`, but between the test and the jump does `dst = c + d`: the end of a `for`.
    Count(BinaryOp, Type),
    Control(Control),
}

/// Where an element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// It is element `a`.
    Elements,
    /// It starts at byte `a + number`.
    Bytes,
}

/// The work that uses the stack or a table, or never goes on to the next op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Pushes this many of `a`, `b`, `c` and `d`.
    Save(u8),
    /// Pops them again.
    Restore(u8),
    /// Pushes `number` cells from `a` on.
    SaveAll,
    /// Pops them again.
    RestoreAll,
    /// Pushes its own address, copies this many of `a`, `b` and `c` to the cells from `d` on, and jumps.
    Call(u8),
    /// Pops the address of a call, gives it `a` as its `dst`, and goes on after it.
    Return(Type),
    Jump,
    /// Jumps by entry `a - b` of the table `wide`, if there is one.
    Switch,
    /// The same, where `a` is a reference. It traps if there is no such entry.
    JumpIndirect,
    /// The same, and pushes its own address.
    CallIndirect,
    /// Ends the program with the status 0.
    Stop,
}

/// Which of `a` and `b` come from an accumulator and not from their cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// `a` is the `f64` before the last one, and `b` the last.
    Two,
    Both,
    A,
    B,
    Neither,
}

impl Input {
    /// The more comes from an accumulator, the earlier.
    pub const ALL: &[Input] = &[Input::Two, Input::Both, Input::A, Input::B, Input::Neither];
}

macro_rules! actions {
    ($($Action:ident = $Work:ident $(($($detail:tt)*))? [$($input:ident)*];)*) => {
        /// Some work that has handlers. The lowering can name no other, so none is missing when a program runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($Action,)* }

        impl Action {
            pub const ALL: &[Action] = &[$(Action::$Action,)*];

            pub const fn work(self) -> Work {
                const WORKS: &[Work] = &[$(Work::$Work $(($($detail)*))?,)*];
                WORKS[self as usize]
            }

            pub const fn find(work: Work) -> Option<Action> {
                match work {
                    $(Work::$Work $(($($detail)*))? => Some(Action::$Action),)*
                    _ => None,
                }
            }

            pub const fn accepts(self, input: Input) -> bool {
                const INPUTS: &[u8] = &[$(1 << Input::Neither as u8 $(| 1 << Input::$input as u8)*,)*];
                INPUTS[self as usize] >> input as u8 & 1 != 0
            }
        }
    };
}

// Each row costs a handler, and one more for each input in its brackets. An op of KIR that has no row
// is `Rare`. A commutative op needs no `B`, since its arguments can change places.
actions! {
    CopyWord = Copy(I64) [A];
    CopyFloat = Copy(F64) [A];
    SelectWord = Select(I64) [A];
    SelectFloat = Select(F64) [A];

    Add = Masked(Add) [A];
    Sub = Masked(Sub) [A B];
    Mul = Masked(Mul) [A];
    Shl = Masked(Shl) [A];
    Shr = Masked(Shr) [A];
    And = Binary(And, I64) [A];
    Or = Binary(Or, I64) [A];
    Xor = Binary(Xor, I64) [A];
    UDiv = Binary(UDiv, I64) [];
    URem = Binary(URem, I64) [];
    Div64 = Binary(Div, I64) [A];
    Rem64 = Binary(Rem, I64) [A];
    Sar64 = Binary(Sar, I64) [A];
    RotL64 = Binary(RotL, I64) [A];
    Div32 = Binary(Div, I32) [];
    Rem32 = Binary(Rem, I32) [];
    Shl32 = Binary(Shl, I32) [A];
    Shr32 = Binary(Shr, I32) [A];
    Sar32 = Binary(Sar, I32) [A];
    RotL32 = Binary(RotL, I32) [A];
    Clz64 = Unary(Clz, I64) [];
    Clz32 = Unary(Clz, I32) [];
    Ctz64 = Unary(Ctz, I64) [];
    Ctz32 = Unary(Ctz, I32) [];
    Popcnt64 = Unary(Popcnt, I64) [];
    Popcnt32 = Unary(Popcnt, I32) [];
    SExt8 = Unary(SExt8, I32) [A];
    SExt16 = Unary(SExt16, I32) [A];
    SExt32 = Unary(SExt, I32) [A];

    Eq = Binary(Eq, I64) [A];
    Ne = Binary(Ne, I64) [A];
    ULt = Binary(ULt, I64) [A];
    ULe = Binary(ULe, I64) [A];
    Lt64 = Binary(Lt, I64) [A];
    Le64 = Binary(Le, I64) [A];
    Lt32 = Binary(Lt, I32) [A];
    Le32 = Binary(Le, I32) [A];

    FAdd = Binary(FAdd, F64) [A Two];
    FSub = Binary(FSub, F64) [A B Two];
    FMul = Binary(FMul, F64) [A Both Two];
    FDiv = Binary(FDiv, F64) [A B];
    FMod = Binary(FMod, F64) [A B];
    FMin = Binary(FMin, F64) [A];
    FMax = Binary(FMax, F64) [A];
    CopySign = Binary(CopySign, F64) [];
    FNeg = Unary(FNeg, F64) [A];
    FAbs = Unary(FAbs, F64) [A];
    Sqrt = Unary(Sqrt, F64) [A];
    Round = Unary(Round, F64) [A];
    Floor = Whole(Floor) [A];
    Ceil = Whole(Ceil) [A];
    Trunc = Whole(Trunc) [A];

    FEq = Binary(FEq, F64) [A];
    FNe = Binary(FNe, F64) [A];
    FUEq = Binary(FUEq, F64) [A];
    FUNe = Binary(FUNe, F64) [A];
    FLt = Binary(FLt, F64) [A B];
    FLe = Binary(FLe, F64) [A B];
    FULt = Binary(FULt, F64) [A B];
    FULe = Binary(FULe, F64) [A B];

    FAdd32 = Binary(FAdd, F32) [A];
    FSub32 = Binary(FSub, F32) [A];
    FMul32 = Binary(FMul, F32) [A];
    FDiv32 = Binary(FDiv, F32) [];
    FNeg32 = Unary(FNeg, F32) [];
    FAbs32 = Unary(FAbs, F32) [];
    Sqrt32 = Unary(Sqrt, F32) [];
    FEq32 = Binary(FEq, F32) [];
    FUNe32 = Binary(FUNe, F32) [];
    FLt32 = Binary(FLt, F32) [];
    FLe32 = Binary(FLe, F32) [];
    FULt32 = Binary(FULt, F32) [];
    FULe32 = Binary(FULe, F32) [];

    I64ToF64 = Unary(IToF, I64) [A];
    I32ToF64 = Unary(IToF, I32) [A];
    U64ToF64 = Unary(UToF, I64) [];
    U32ToF64 = Unary(UToF, I32) [A];
    U32ToF32 = Unary(UToF32, I32) [];
    I32ToF32 = Unary(IToF32, I32) [];
    F64ToI64 = Unary(FToI, F64) [A];
    F64ToIndex = Unary(ToIndex, F64) [A];
    F64ToI32 = Unary(FToI32, F64) [A];
    F64ToU32 = Unary(FToU32, F64) [];
    F32ToI32 = Unary(FToI32, F32) [];
    Demote = Unary(Demote, F64) [];
    Promote = Unary(Promote, F32) [];
    ToBits = Unary(ToBits, F64) [A];
    FromBits = Unary(FromBits, I64) [A];

    LoadU8 = Load(Indexing::Bytes, U8, I64) [A];
    LoadU16 = Load(Indexing::Bytes, U16, I64) [A];
    Load32 = Load(Indexing::Bytes, Element::I32, I32) [A];
    Load64 = Load(Indexing::Bytes, Element::I64, I64) [A];
    LoadFloat = Load(Indexing::Bytes, Element::F64, F64) [A];
    LoadI8To32 = Load(Indexing::Bytes, I8, I32) [A];
    LoadI8To64 = Load(Indexing::Bytes, I8, I64) [];
    LoadI16To32 = Load(Indexing::Bytes, I16, I32) [A];
    LoadI16To64 = Load(Indexing::Bytes, I16, I64) [];
    Store8 = Store(Indexing::Bytes, U8) [A B];
    Store16 = Store(Indexing::Bytes, U16) [B];
    Store32 = Store(Indexing::Bytes, Element::I32) [A B];
    Store64 = Store(Indexing::Bytes, Element::I64) [B];
    StoreFloat = Store(Indexing::Bytes, Element::F64) [B];

    GetU16 = Load(Indexing::Elements, U16, I64) [A];
    Get32 = Load(Indexing::Elements, Element::I32, I32) [A];
    Get64 = Load(Indexing::Elements, Element::I64, I64) [A];
    GetFloat = Load(Indexing::Elements, Element::F64, F64) [A];
    GetI16To32 = Load(Indexing::Elements, I16, I32) [];
    GetI16To64 = Load(Indexing::Elements, I16, I64) [];
    Set16 = Store(Indexing::Elements, U16) [];
    Set32 = Store(Indexing::Elements, Element::I32) [A B];
    Set64 = Store(Indexing::Elements, Element::I64) [A B];
    SetFloat = Store(Indexing::Elements, Element::F64) [A B];

    Maths = Maths [A];
    Rare = Rare [];

    IfWithin = Within [A];
    IfEq = Branch(Eq, I64) [A];
    IfNe = Branch(Ne, I64) [A];
    IfULt = Branch(ULt, I64) [A B];
    IfULe = Branch(ULe, I64) [A B];
    IfLt64 = Branch(Lt, I64) [A B];
    IfLe64 = Branch(Le, I64) [A B];
    IfLt32 = Branch(Lt, I32) [A B];
    IfLe32 = Branch(Le, I32) [A B];
    IfFEq = Branch(FEq, F64) [A];
    IfFNe = Branch(FNe, F64) [A];
    IfFUEq = Branch(FUEq, F64) [A];
    IfFUNe = Branch(FUNe, F64) [A];
    IfFLt = Branch(FLt, F64) [A B];
    IfFLe = Branch(FLe, F64) [A B];
    IfFULt = Branch(FULt, F64) [A B];
    IfFULe = Branch(FULe, F64) [A B];
    CountLt = Count(Lt, I64) [];
    CountLe = Count(Le, I64) [];
    CountFLt = Count(FLt, F64) [];
    CountFLe = Count(FLe, F64) [];
    CountFULt = Count(FULt, F64) [];
    CountFULe = Count(FULe, F64) [];

    Save1 = Control(Control::Save(1)) [];
    Save2 = Control(Control::Save(2)) [];
    Save3 = Control(Control::Save(3)) [];
    Save4 = Control(Control::Save(4)) [];
    SaveAll = Control(Control::SaveAll) [];
    Restore1 = Control(Control::Restore(1)) [];
    Restore2 = Control(Control::Restore(2)) [];
    Restore3 = Control(Control::Restore(3)) [];
    Restore4 = Control(Control::Restore(4)) [];
    RestoreAll = Control(Control::RestoreAll) [];
    Call0 = Control(Control::Call(0)) [];
    Call1 = Control(Control::Call(1)) [];
    Call2 = Control(Control::Call(2)) [];
    Call3 = Control(Control::Call(3)) [];
    ReturnWord = Control(Control::Return(I64)) [A];
    ReturnFloat = Control(Control::Return(F64)) [A];
    Jump = Control(Control::Jump) [];
    Switch = Control(Control::Switch) [A];
    JumpIndirect = Control(Control::JumpIndirect) [];
    CallIndirect = Control(Control::CallIndirect) [];
    Stop = Control(Control::Stop) [];
}

impl Work {
    /// The types of `a` and `b`, as far as it tells which accumulator they may come from.
    pub const fn takes(self) -> [Type; 2] {
        match self {
            Work::Copy(ty) | Work::Unary(_, ty) | Work::Control(Control::Return(ty)) => [ty, ty],
            Work::Binary(_, ty) | Work::Branch(_, ty) | Work::Count(_, ty) => [ty, ty],
            Work::Whole(_) | Work::Maths => [F64, F64],
            Work::Store(_, element) => [I64, element.loaded_type(I64)],
            Work::Select(_) | Work::Masked(_) | Work::Load(..) | Work::Rare | Work::Within => [I64, I64],
            Work::Control(_) => [I64, I64],
        }
    }

    /// The type of what it puts in `dst`.
    pub const fn gives(self) -> Option<Type> {
        match self {
            Work::Copy(ty) | Work::Select(ty) | Work::Load(_, _, ty) | Work::Count(_, ty) => Some(ty),
            Work::Unary(op, ty) => Some(op.result_type(ty)),
            Work::Binary(op, ty) => Some(op.result_type(ty)),
            Work::Whole(_) | Work::Maths => Some(F64),
            Work::Masked(_) => Some(I64),
            Work::Store(..) | Work::Rare | Work::Branch(..) | Work::Within | Work::Control(_) => None,
        }
    }

    /// Whether `a` and `b` may change places.
    pub const fn is_commutative(self) -> bool {
        matches!(self, Work::Binary(op, _) | Work::Masked(op) | Work::Branch(op, _) if op.is_commutative())
    }

    /// Whether it has `c` and `d`, and not `wide`.
    pub const fn has_four_cells(self) -> bool {
        matches!(self, Work::Select(_) | Work::Count(..))
            || matches!(self, Work::Control(Control::Save(_) | Control::Restore(_) | Control::Call(_)))
    }

    pub const fn has_array(self) -> bool {
        matches!(self, Work::Load(..) | Work::Store(..))
    }

    pub const fn has_table(self) -> bool {
        matches!(self, Work::Control(Control::Switch | Control::JumpIndirect | Control::CallIndirect))
    }

    /// Whether `number` is the op that it jumps to.
    pub const fn has_target(self) -> bool {
        matches!(self, Work::Branch(..) | Work::Within | Work::Count(..))
            || matches!(self, Work::Control(Control::Jump | Control::Call(_)))
    }

    /// Whether it has a target and no other use for `wide`. The address of the target then goes there, which
    /// spares the next op an addition to wait for.
    pub const fn has_room_for_address(self) -> bool {
        matches!(self, Work::Branch(..) | Work::Control(Control::Jump))
    }

    pub const fn is_call(self) -> bool {
        matches!(self, Work::Control(Control::Call(_) | Control::CallIndirect))
    }

    /// Whether the op after this one may be the next to run.
    pub const fn falls_through(self) -> bool {
        use Control::*;
        !matches!(self, Work::Control(Call(_) | CallIndirect | Return(_) | Jump | JumpIndirect | Stop))
    }
}

/// An action and its input: all that a handler knows of an op when it is compiled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step(u16);

impl Step {
    /// More than the index of any.
    pub const COUNT: usize = Action::ALL.len() * Input::ALL.len();

    pub const fn new(action: Action, input: Input) -> Self {
        Self::at(action as usize * Input::ALL.len() + input as usize)
    }

    pub const fn at(index: usize) -> Self {
        Self(index as u16)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn action(self) -> Action {
        Action::ALL[self.index() / Input::ALL.len()]
    }

    pub const fn input(self) -> Input {
        Input::ALL[self.index() % Input::ALL.len()]
    }
}

impl std::fmt::Debug for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}/{:?}", self.action(), self.input())
    }
}
