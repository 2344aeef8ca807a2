//! What is at hand while a function is written, and its code for rare cases.

use kir::eval::Trap;
use kir::ir::FuncId;
use kir::ops::BinaryOp;

use super::absent::Absent;
use super::assembler::{Assembler, Memory};
use super::symbols::{Header, Routine, Symbols};
use crate::machine::description::Machine;
use crate::machine::facts::Facts;
use crate::machine::layout::{Frame, Layout};
use crate::machine::mir::{Arg, BlockId, Colours, Function, Inst};
use crate::machine::moves::{Location, Spares};
use crate::machine::object::{Label, Stack};
use crate::machine::print::Printer;
use crate::machine::registers::{Phys, RegSet};

/// How a machine writes what is its own.
pub trait Encoding: Machine + Copy {
    type Assembler: Assembler;

    const SPARES: Spares;
    /// How many `f64` a vector register holds.
    const LANES: i64;

    fn copy(emitter: &mut Emitter<Self>, dst: Location, src: Location);

    /// Writes an instruction that computes or stores.
    fn operate(emitter: &mut Emitter<Self>, op: Self::Op, inst: &Inst<Self::Op>);

    /// Jumps to `then` if the test `op` comes out as `outcome`. Otherwise it runs on, or jumps to `otherwise`.
    fn test(
        emitter: &mut Emitter<Self>,
        op: Self::Op,
        inst: &Inst<Self::Op>,
        outcome: bool,
        then: Label,
        otherwise: Label,
    );

    /// The whole of [`Routine::FMod`].
    fn write_fmod(asm: &mut Self::Assembler, symbols: &mut Symbols);

    /// The whole of [`Routine::Fill`], for elements of 2 bytes or more.
    fn write_fill(asm: &mut Self::Assembler, size: u8);

    /// Copies the float in `reg` to all of its lanes.
    fn spread(asm: &mut Self::Assembler, reg: Phys);

    fn move_lanes(asm: &mut Self::Assembler, is_store: bool, reg: Phys, base: Phys, offset: i32);

    /// `op` is `fadd`, `fsub`, `fmul` or `fdiv`.
    fn compute_lanes(asm: &mut Self::Assembler, op: BinaryOp, regs: [Phys; 3]);

    /// Goes before the return of a function that has used lanes.
    fn end_lanes(_asm: &mut Self::Assembler) {}
}

/// What holds for the whole module.
#[derive(Clone, Copy)]
pub struct Context<'a, M> {
    pub facts: &'a Facts<'a>,
    pub processor: M,
    /// Whether each trap must show its own line in a debugger.
    pub debug: bool,
}

/// Code for a rare case, which goes after the function's last block.
type Aside<'a, M> = Box<dyn FnOnce(&mut Emitter<'a, M>) + 'a>;

pub struct Emitter<'a, M: Encoding> {
    pub context: Context<'a, M>,
    pub function: &'a Function<M::Op>,
    pub colours: &'a Colours,
    pub asm: &'a mut M::Assembler,
    pub symbols: &'a mut Symbols,
    pub(super) id: FuncId,
    pub(super) layout: &'a Layout,
    pub(super) printer: Option<&'a Printer<'a>>,
    /// It is empty unless there is a printer.
    pub(super) absent: Absent,
    /// The label of each block, and that of its ramp or else the same again.
    pub(super) labels: index_vec::IndexVec<BlockId, (Label, Label)>,
    pub(super) block: BlockId,
    pub(super) asides: Vec<Aside<'a, M>>,
    /// The calls of traps so far, each with the stack there.
    pub(super) raises: Vec<(Trap, Stack, Label)>,
}

impl<'a, M: Encoding> Emitter<'a, M> {
    pub(super) fn aside(&mut self, label: Label, write: impl FnOnce(&mut Self) + 'a) {
        let (stack, loc) = (self.asm.stack(), self.asm.loc());
        self.asides.push(Box::new(move |this| {
            this.asm.set_stack(stack);
            this.asm.locate(loc);
            this.asm.bind(label);
            write(this);
        }));
    }

    /// Gives the label of `write`'s code, and the label at which that goes on.
    pub fn rare_case(&mut self, write: impl FnOnce(&mut Self, Label) + 'a) -> (Label, Label) {
        let (rare, resume) = (self.asm.label("rare"), self.asm.label("resume"));
        self.aside(rare, move |this| {
            write(this, resume);
            this.asm.jump(resume);
        });
        (rare, resume)
    }

    pub(super) fn routine(&mut self, routine: Routine) -> Label {
        self.symbols.routine(self.asm, routine)
    }

    /// Where to jump to trap from here.
    pub(super) fn raise(&mut self, trap: Trap) -> Label {
        let stack = self.asm.stack();
        if let Some(&(.., label)) = self.raises.iter().find(|known| (known.0, known.1) == (trap, stack)) {
            return label;
        }
        let label = self.asm.label("trap");
        self.aside(label, move |this| this.end_by(Routine::Raise(trap)));
        if !self.context.debug {
            self.raises.push((trap, stack, label));
        }
        label
    }

    /// The routine does not return, but it is called, so that a backtrace can find this frame.
    pub(super) fn end_by(&mut self, routine: Routine) {
        if self.asm.stack() == Stack::default() {
            self.asm.enter(Frame::new(&M::ABI, 0, RegSet::EMPTY, 0).stack(true));
        }
        let routine = self.routine(routine);
        self.asm.call(routine);
    }

    pub(super) fn has_frame(&self) -> bool {
        self.layout.sites[self.block].has_frame
    }

    /// Where an operand is that is a word of memory, and no element.
    pub fn word(&mut self, arg: Arg) -> Memory {
        let facts = self.context.facts;
        let in_block = |offset: u32| Memory::At(M::ARRAYS, offset as i32 - facts.origin());
        match arg {
            Arg::Const(id) => {
                self.symbols.constant(self.asm, self.function.tables.constants[id].bits()).into()
            }
            Arg::Global(global) => facts
                .layout
                .map_or(self.symbols.globals[global].into(), |layout| in_block(layout.global(global))),
            Arg::Length(array) => {
                let header = Header::Length.of(self.symbols.headers[array]);
                facts.layout.map_or(header, |layout| in_block(layout.length(array)))
            }
            Arg::Start(array) => self.symbols.start_of(facts, M::ARRAYS, array),
            _ => Memory::At(M::Assembler::STACK_POINTER, self.layout.frame.offset(arg, self.has_frame())),
        }
    }

    /// The bits of a constant.
    pub fn bits_of(&self, arg: Arg) -> Option<u64> {
        match arg {
            Arg::Imm(value) => Some(value as u64),
            Arg::Const(id) => Some(self.function.tables.constants[id].bits()),
            _ => None,
        }
    }
}
