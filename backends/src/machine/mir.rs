//! Machine IR: a machine's own operations over unlimited registers. Every step after selection works on it.
//!
//! It hides three things from the scheduler and the allocator. A comparison is part of the instruction
//! that uses it, so no flags hold a value. Every instruction has a destination of its own, even if its
//! encoding overwrites an operand. And a call takes its arguments from anywhere.
//!
//! An `i32` in a register or in a word of the stack has zeros above it, so it serves as an index as it is.
//!
//! ```text
//! %t = add %i, 1
//! %x = fmul %x, @scale
//! branch cmp.l %t, 100
//! ```

use std::fmt::{Debug, Display};

use index_vec::{IndexVec, define_index_type};
use kir::analysis::{Cfg, LoopId};
use kir::eval::Trap;
use kir::ir::{self, ArrayId, Const, ExternId, FuncId, GlobalId, Loc};
use smallvec::SmallVec;

use super::registers::{Class, Phys, RegSet};

define_index_type! { pub struct Reg = u32; DEBUG_FORMAT = "r{}"; DISABLE_MAX_INDEX_CHECK = true; }
define_index_type! { pub struct BlockId = u32; DEBUG_FORMAT = "b{}"; }
define_index_type! { pub struct ConstId = u32; }
define_index_type! { pub struct CallId = u32; }

/// A machine's own operation, and what it asks of the registers.
pub trait Operation: Copy + Eq + Debug + Display {
    /// The registers that it destroys, after it has read its operands and before it writes.
    fn clobbers(self) -> RegSet {
        RegSet::EMPTY
    }

    /// The register to which its first operand is copied.
    fn fixed_operand(self) -> Option<Phys> {
        None
    }

    /// The register from which its result is copied.
    fn fixed_result(self) -> Option<Phys> {
        None
    }

    /// Whether the operand at `position` may be a slot.
    fn can_read_slot(self, _position: usize) -> bool {
        false
    }

    /// Whether it only works out where an element is.
    fn is_address(self) -> bool {
        false
    }

    /// Whether it may fault unless the guards before it have run, even with no element as an operand.
    fn can_fault(self) -> bool {
        false
    }
}

/// The start of an array, plus a number of elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub array: ArrayId,
    pub offset: i32,
    /// Whether the array has a fence, so that even a load whose value nobody reads has to be made.
    pub may_fault: bool,
}

/// An index into [`Tables::places`]. It has three bytes, so that an [`Arg`] has eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PlaceId([u8; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arg {
    Reg(Reg),
    /// The element that the register leads to from a place. It is known to exist, or else to fault.
    Indexed(PlaceId, Reg),
    /// The element at a place.
    Element(PlaceId),
    Imm(i32),
    /// A word of read-only memory.
    Const(ConstId),
    Global(GlobalId),
    /// The word that has the length of an array that can grow.
    Length(ArrayId),
    /// The word that has the address of an array that lies apart from the others.
    Start(ArrayId),
    /// A word of the frame, for a spilled register.
    Slot(u32),
    /// A word at the top of the caller's frame.
    Incoming(u32),
    /// A word at the top of this frame.
    Outgoing(u32),
}

const _: () = assert!(size_of::<Option<Arg>>() == 8);

impl Arg {
    pub fn as_reg(self) -> Option<Reg> {
        if let Arg::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn is_memory(self) -> bool {
        !matches!(self, Arg::Reg(_) | Arg::Imm(_))
    }

    /// The register that it is, or that its address needs.
    pub fn reg(mut self) -> Option<Reg> {
        self.reg_mut().copied()
    }

    pub fn reg_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Arg::Reg(reg) | Arg::Indexed(_, reg) => Some(reg),
            _ => None,
        }
    }

    pub fn place(self) -> Option<PlaceId> {
        match self {
            Arg::Indexed(place, _) | Arg::Element(place) => Some(place),
            _ => None,
        }
    }
}

/// `O` is the machine's [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op<O> {
    /// Takes the parameter or the result that came in this register. Those in a row happen at once.
    Receive(Phys),
    /// Copies a constant, a register or a word of the stack.
    Move,
    Compute(O),
    /// Writes the memory that is its first operand.
    Store(O),
    /// Traps if the test holds.
    Guard(O, Trap),
    Call(CallId),

    Jump,
    /// To the first successor if the test holds, and else to the second.
    Branch(O),
    /// To the successor that the operand numbers.
    Table,
    /// Leaves the function for good.
    Leave(CallId),
}

impl<O: Operation> Op<O> {
    pub fn own(self) -> Option<O> {
        match self {
            Op::Compute(own) | Op::Store(own) | Op::Guard(own, _) | Op::Branch(own) => Some(own),
            Op::Receive(_) | Op::Move | Op::Call(_) | Op::Jump | Op::Table | Op::Leave(_) => None,
        }
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Jump | Op::Branch(_) | Op::Table | Op::Leave(_))
    }

    pub fn can_read_slot(self, position: usize) -> bool {
        self.own().map_or(self != Op::Table, |own| own.can_read_slot(position))
    }

    pub fn can_write_slot(self) -> bool {
        matches!(self, Op::Receive(_) | Op::Move)
    }
}

/// A routine that a machine's runtime has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    GetC,
    PutC,
    /// Only for a machine that says that it takes `putf`.
    PutF,
    /// For an array that can grow. Takes the count, and gives what `grow` does.
    Grow(ArrayId),
    /// Takes the address to write, the address to read and a count of bytes. The two may overlap.
    Copy,
    /// Takes an address, the bits of a value and a count of elements of this many bytes.
    Fill(u8),
    FMod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Func(FuncId),
    Extern(ExternId),
    /// The function that the last operand refers to. It traps unless that is one of `count` from `first`.
    Reference {
        first: u32,
        count: u32,
    },
    Helper(Helper),
    /// A return.
    Caller,
    Exit,
    /// With the reason that this KIR block's terminator gives.
    Trap(ir::BlockId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub target: Target,
    /// Where each operand goes.
    pub registers: SmallVec<[Phys; 16]>,
    /// What may have been written when control comes back, to this function or to its caller.
    pub clobbers: RegSet,
}

/// Reads all its operands, and then writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst<O> {
    pub op: Op<O>,
    /// A register, or a word of the stack if [`Op::can_write_slot`].
    pub dst: Option<Arg>,
    pub args: SmallVec<[Arg; 2]>,
    pub loc: Loc,
    /// Tells the checkers which selected instruction this is, from 1. The allocator's own copies have 0.
    pub id: u32,
}

impl<O: Operation> Inst<O> {
    #[inline]
    pub fn new(op: Op<O>, dst: Option<Arg>, args: &[Arg], loc: Loc) -> Self {
        Self { op, dst, args: SmallVec::from_slice(args), loc, id: 0 }
    }

    pub fn mov(dst: Arg, src: Arg, loc: Loc) -> Self {
        Self::new(Op::Move, Some(dst), &[src], loc)
    }

    /// The register written.
    pub fn def(&self) -> Option<Reg> {
        self.dst?.as_reg()
    }

    /// The registers read.
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(|arg| arg.reg())
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Reg> {
        self.args.iter_mut().filter_map(Arg::reg_mut)
    }

    /// The register or the memory written.
    pub fn written(&self) -> Option<Arg> {
        if matches!(self.op, Op::Store(_)) { Some(self.args[0]) } else { self.dst }
    }

    /// The destination and the source, if it copies one register to another.
    pub fn as_copy(&self) -> Option<(Reg, Reg)> {
        if matches!(self.op, Op::Move) { self.def().zip(self.args[0].as_reg()) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Block<O> {
    /// The last one is the terminator. A block that cannot be reached has none.
    pub insts: Vec<Inst<O>>,
    pub succs: SmallVec<[BlockId; 2]>,
    /// How often it is guessed to run in one call.
    pub weight: f32,
    /// The loop that it is in, if that holds no other.
    pub inner_loop: Option<LoopId>,
    pub source: Option<ir::BlockId>,
}

impl<O> Default for Block<O> {
    fn default() -> Self {
        Self { insts: Vec::new(), succs: SmallVec::new(), weight: 0.0, inner_loop: None, source: None }
    }
}

/// The value that a register is named after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Kir(ir::Reg),
    /// One that only a tile needs. They count from 1.
    Tile(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub origin: Origin,
    /// Tells apart the registers that have one origin, from 1.
    pub piece: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub class: Class,
    pub name: Name,
    /// Selection made it, and writes it once. A register of KIR's may be written anywhere.
    pub is_temporary: bool,
    /// It only carries a spilled value to or from one instruction, so spilling it would gain nothing.
    pub is_carrier: bool,
}

impl RegInfo {
    pub fn new(class: Class, origin: Origin) -> Self {
        let is_temporary = matches!(origin, Origin::Tile(_));
        Self { class, name: Name { origin, piece: 1 }, is_temporary, is_carrier: false }
    }
}

/// Why a value is in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Too many are live at once to build a graph of them.
    Crowd,
    /// It is there only during the calls that leave it no register.
    SavedAroundCalls,
    /// It is there for good, which costs less than to save it around calls.
    LeftForCalls,
    NoColour,
    /// The allocator has run out of rounds.
    LastRound,
}

#[derive(Clone, Debug)]
pub struct Slot {
    /// Several, if they were coalesced.
    pub values: SmallVec<[Name; 1]>,
    pub cause: Cause,
}

/// What is too large to stand in an instruction.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub constants: IndexVec<ConstId, Const>,
    pub calls: IndexVec<CallId, Call>,
    places: Vec<Place>,
}

impl Tables {
    pub fn clear(&mut self) {
        self.constants.clear();
        self.calls.clear();
        self.places.clear();
    }

    pub fn add_place(&mut self, place: Place) -> PlaceId {
        let [low, middle, high, 0] = (self.places.len() as u32).to_le_bytes() else {
            panic!("a function has under 2^24 loads and stores")
        };
        self.places.push(place);
        PlaceId([low, middle, high])
    }

    pub fn place(&self, PlaceId([low, middle, high]): PlaceId) -> Place {
        self.places[u32::from_le_bytes([low, middle, high, 0]) as usize]
    }

    pub fn may_fault<O>(&self, inst: &Inst<O>) -> bool {
        inst.args.iter().filter_map(|arg| arg.place()).any(|place| self.place(place).may_fault)
    }

    /// The registers that `op` destroys, after it has read its operands and before it writes.
    pub fn clobbers(&self, op: Op<impl Operation>) -> RegSet {
        match op {
            Op::Call(call) | Op::Leave(call) => self.calls[call].clobbers,
            Op::Compute(own) => own.clobbers(),
            _ => RegSet::EMPTY,
        }
    }
}

/// Blocks are in the order of the code. Nothing jumps to the first, which takes the parameters.
#[derive(Clone, Debug)]
pub struct Function<O> {
    pub blocks: IndexVec<BlockId, Block<O>>,
    pub regs: IndexVec<Reg, RegInfo>,
    pub tables: Tables,
    pub slots: Vec<Slot>,
    pub outgoing_count: u32,
    /// The number of the last [`Origin::Tile`].
    tile_values: u32,
}

impl<O> Default for Function<O> {
    fn default() -> Self {
        let (blocks, regs, tables, slots) = Default::default();
        Self { blocks, regs, tables, slots, outgoing_count: 0, tile_values: 0 }
    }
}

impl<O> Function<O> {
    /// Makes it so many empty blocks, and keeps its memory for the next function.
    pub fn reset(&mut self, block_count: usize) {
        self.blocks.resize_with(block_count, Block::default);
        for block in &mut self.blocks {
            block.insts.clear();
            block.succs.clear();
            block.source = None;
        }
        self.regs.clear();
        self.tables.clear();
        self.slots.clear();
        (self.outgoing_count, self.tile_values) = (0, 0);
    }

    pub fn add_reg(&mut self, class: Class) -> Reg {
        self.tile_values += 1;
        self.regs.push(RegInfo::new(class, Origin::Tile(self.tile_values)))
    }

    /// Tells that `reg` holds a value of KIR's, unless it is named after one already.
    pub fn name_after(&mut self, reg: Reg, source: ir::Reg) {
        if let Origin::Tile(number) = self.regs[reg].name.origin {
            self.regs[reg].name.origin = Origin::Kir(source);
            // The next one takes its number, so that a reader finds no gaps.
            self.tile_values -= u32::from(number == self.tile_values);
        }
    }

    /// Gives the number of a new slot for `reg`.
    pub fn add_slot(&mut self, reg: Reg, cause: Cause) -> u32 {
        self.slots.push(Slot { values: [self.regs[reg].name].into(), cause });
        self.slots.len() as u32 - 1
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst<O>> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub fn cfg(&self) -> Cfg<BlockId> {
        Cfg::new(self.blocks.len(), |block: BlockId| self.blocks[block].succs.iter().copied())
    }

    pub fn number_insts(&mut self) {
        let insts = self.blocks.iter_mut().flat_map(|block| &mut block.insts);
        insts.zip(1..).for_each(|(inst, id)| inst.id = id);
    }
}

/// The machine register of each register, once they are allocated.
pub type Colours = IndexVec<Reg, Phys>;
