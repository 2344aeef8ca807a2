//! What is at hand while a function is written, and its code for rare cases.

use kir::eval::Trap;
use kir::ir::FuncId;

use crate::machine::facts::Facts;
use crate::machine::layout::Layout;
use crate::machine::mir::{self, BlockId, Colours, Function};
use crate::machine::object::Label;
use crate::machine::print::Printer;
use crate::x64::assemble::{Assembler, When};
use crate::x64::op::Op;
use crate::x64::processor::Processor;
use crate::x64::symbols::{Routine, Symbols};

pub type Inst = mir::Inst<Op>;

/// What holds for the whole module.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub facts: &'a Facts<'a>,
    pub processor: Processor,
    /// Whether each trap must show its own line in a debugger.
    pub debug: bool,
}

/// Code for a rare case, which goes after the function's last block.
type Aside<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

pub struct Emitter<'a> {
    pub context: Context<'a>,
    pub id: FuncId,
    pub function: &'a Function<Op>,
    pub colours: &'a Colours,
    pub layout: &'a Layout,
    pub asm: &'a mut Assembler,
    pub symbols: &'a mut Symbols,
    pub printer: Option<&'a Printer<'a>>,
    /// The label of each block, and that of its ramp or else the same again.
    pub labels: index_vec::IndexVec<BlockId, (Label, Label)>,
    pub block: BlockId,
    pub asides: Vec<Aside<'a>>,
    /// The calls of traps so far, each with the depth of the stack there.
    pub raises: Vec<(Trap, i32, Label)>,
}

impl<'a> Emitter<'a> {
    pub fn aside(&mut self, label: Label, write: impl FnOnce(&mut Self) + 'a) {
        let (depth, loc) = (self.asm.depth(), self.asm.loc());
        self.asides.push(Box::new(move |this| {
            this.asm.set_depth(depth);
            this.asm.locate(loc);
            this.asm.bind(label);
            write(this);
        }));
    }

    /// If `condition` holds, runs `write`'s code and goes on at the label that this gives.
    pub fn rarely(&mut self, condition: When, write: impl FnOnce(&mut Self, Label) + 'a) -> Label {
        let (rare, resume) = (self.asm.label("rare"), self.asm.label("resume"));
        self.asm.jump_if(condition, rare);
        self.aside(rare, move |this| {
            write(this, resume);
            this.asm.jump(resume);
        });
        resume
    }

    pub fn routine(&mut self, routine: Routine) -> Label {
        self.symbols.routine(self.asm, routine)
    }

    /// Where to jump to trap from here. It is a call, so that a backtrace can find this frame.
    pub fn raise(&mut self, trap: Trap) -> Label {
        let depth = self.asm.depth();
        if let Some(&(.., label)) = self.raises.iter().find(|known| (known.0, known.1) == (trap, depth)) {
            return label;
        }
        let (label, routine) = (self.asm.label("trap"), self.routine(Routine::Raise(trap)));
        self.aside(label, move |this| this.asm.call(routine));
        if !self.context.debug {
            self.raises.push((trap, depth, label));
        }
        label
    }

    pub fn has_frame(&self) -> bool {
        self.layout.sites[self.block].has_frame
    }
}
