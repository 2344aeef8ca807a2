//! Blocks, frames and jumps.

use kir::eval::Trap;
use kir::ir::Loc;

use super::absent;
use super::assembler::{Assembler, Is, Memory};
use super::emitter::{Context, Emitter, Encoding};
use super::symbols::{Symbols, Variable};
use crate::layout::{Layout, checks_stack};
use crate::machine::layout::Ramp;
use crate::machine::mir::{Block, BlockId, Inst, Op};
use crate::machine::moves::{Location, arrivals};
use crate::machine::object::{Label, Section};
use crate::machine::pipeline::Compiled;
use crate::machine::print::Printer;

pub const LOOP_ALIGNMENT: u8 = 32;

pub fn emit<M: Encoding>(
    context: Context<M>,
    compiled: Compiled<M::Op>,
    asm: &mut M::Assembler,
    symbols: &mut Symbols,
) {
    let (Compiled { id, function, colours, layout }, module) = (compiled, context.facts.module);
    let (source, label) = (&module.functions[id], symbols.functions[id]);
    let printer = asm.text.is_some().then(|| Printer::new(context.facts, id));
    let labels = layout.sites.iter_enumerated().map(|(block, site)| {
        let label = asm.label(printer.as_ref().map_or("", |printer| printer.block(function, block)));
        (label, if site.ramp == Ramp::None { label } else { asm.label("frame") })
    });
    let (labels, printer, block) = (labels.collect(), printer.as_ref(), BlockId::new(0));
    asm.begin_function(label, Some(id), || format!("func @{}", source.name));
    asm.locate(source.loc);
    let (asides, raises) = Default::default();
    let mut emitter = Emitter {
        context,
        id,
        function,
        colours,
        layout,
        asm,
        symbols,
        printer,
        absent: printer.map(|printer| absent::find(printer, source, function)).unwrap_or_default(),
        labels,
        block,
        asides,
        raises,
    };
    layout.order.iter().for_each(|&block| emitter.write_block(block));
    while !emitter.asides.is_empty() {
        std::mem::take(&mut emitter.asides).into_iter().for_each(|aside| aside(&mut emitter));
    }
    emitter.asm.end_function(label);
}

impl<M: Encoding> Emitter<'_, M> {
    fn write_block(&mut self, id: BlockId) {
        self.block = id;
        let (site, (label, ramp)) = (self.layout.sites[id], self.labels[id]);
        let Block { insts, source, .. } = &self.function.blocks[id];
        // The frame belongs to the function's own line, and not to what happens to lie before its ramp. But a
        // debugger would seem to step back there.
        if site.ramp != Ramp::None && !self.context.debug {
            self.asm.locate(self.context.facts.module.functions[self.id].loc);
        }
        match site.ramp {
            Ramp::None => {}
            Ramp::Before => {
                self.asm.bind(ramp);
                self.change_frame(site.has_frame);
            }
            Ramp::Aside => self.aside(ramp, move |this| {
                this.change_frame(site.has_frame);
                this.asm.jump(label);
            }),
        }
        self.asm.set_stack(self.layout.frame.stack(site.has_frame));
        if site.starts_loop {
            self.asm.align_code(LOOP_ALIGNMENT);
        }
        self.asm.bind(label);
        let receives = |inst: &Inst<M::Op>| matches!(inst.op, Op::Receive(_));
        let absent = source.and_then(|source| self.absent.get_mut(source)).map(std::mem::take);
        let mut absent = absent.unwrap_or_default().into_iter().peekable();
        for run in insts.chunk_by(|a, b| receives(a) && receives(b)) {
            let is_due = |(loc, _): &(Loc, _)| loc.line <= run[0].loc.line || run[0].op.is_terminator();
            while let Some((loc, comment)) = absent.next_if(is_due) {
                self.asm.locate(loc);
                self.asm.comment(|| comment);
            }
            if receives(&run[0]) { self.receive(run) } else { self.inst(&run[0]) }
        }
    }

    /// The copies come in an order of their own, so all the comments go ahead of them.
    fn receive(&mut self, run: &[Inst<M::Op>]) {
        self.asm.locate(run[0].loc);
        if let Some(printer) = self.printer {
            run.iter().for_each(|inst| self.asm.comment(|| printer.inst::<M>(self.function, inst)));
            if run.len() > 1 {
                self.asm.comment(String::new);
            }
        }
        arrivals(run, self.colours, M::SPARES).into_iter().for_each(|(dst, src)| M::copy(self, dst, src));
    }

    fn change_frame(&mut self, is_wanted: bool) {
        self.asm.set_stack(self.layout.frame.stack(!is_wanted));
        if is_wanted { self.make_frame() } else { self.drop_frame() }
    }

    fn make_frame(&mut self) {
        let (stack, facts) = (self.layout.frame.stack(true), self.context.facts);
        let (is_library, pointer) = (facts.module.entry.is_none(), M::Assembler::STACK_POINTER);
        self.asm.comment(|| "make the frame".into());
        if is_library {
            self.asm.probe(stack.depth);
        }
        self.asm.enter(stack);
        let limit = match facts.layout {
            Some(layout) if checks_stack(&facts.module.functions[self.id]) => {
                Memory::PerThread(self.symbols.of_glue(self.asm, layout, "call"), Layout::STACK_LIMIT as i32)
            }
            // The runtime leaves room below the limit for all the frames that are not checked.
            _ if !is_library && facts.calls.is_recursive(self.id) => {
                self.symbols.variable(self.asm, Variable::StackLimit).into()
            }
            _ => return,
        };
        let overflow = self.raise(Trap::StackOverflow);
        self.asm.jump_if(pointer, Is::Below, limit, overflow);
    }

    fn inst(&mut self, inst: &Inst<M::Op>) {
        self.asm.locate(inst.loc);
        if let Some(printer) = self.printer {
            let is_jump = inst.op == Op::Jump;
            self.asm.comment(|| if is_jump { String::new() } else { printer.inst::<M>(self.function, inst) });
        }
        let (succs, calls) = (&self.function.blocks[self.block].succs, &self.function.tables.calls);
        match inst.op {
            Op::Receive(_) => unreachable!("values are received together"),
            Op::Move => {
                let dst = inst.dst.expect("a copy has a destination");
                M::copy(self, Location::of(dst, self.colours), Location::of(inst.args[0], self.colours));
            }
            Op::Compute(op) | Op::Store(op) => M::operate(self, op, inst),
            Op::Guard(op, trap) => {
                let raise = self.raise(trap);
                M::test(self, op, inst, true, raise, raise);
            }
            Op::Call(call) => self.call(&calls[call], inst),
            Op::Jump => self.go_to(succs[0]),
            Op::Branch(op) => self.branch(op, inst, succs[0], succs[1]),
            Op::Table => self.table(inst, succs),
            Op::Leave(call) => self.leave(&calls[call], inst),
        }
    }

    fn target(&self, block: BlockId) -> Label {
        let (label, ramp) = self.labels[block];
        if self.layout.sites[block].has_frame == self.has_frame() { label } else { ramp }
    }

    fn go_to(&mut self, block: BlockId) {
        if Some(block) != self.layout.sites[self.block].next {
            self.asm.jump(self.target(block));
        }
    }

    fn branch(&mut self, test: M::Op, inst: &Inst<M::Op>, then: BlockId, otherwise: BlockId) {
        // One jump goes to the likelier block, which is one that comes earlier: a loop.
        let next = self.layout.sites[self.block].next;
        let swaps = Some(then) == next || (Some(otherwise) != next && otherwise < then);
        let (then, otherwise) = if swaps { (otherwise, then) } else { (then, otherwise) };
        M::test(self, test, inst, !swaps, self.target(then), self.target(otherwise));
        self.go_to(otherwise);
    }

    fn table(&mut self, inst: &Inst<M::Op>, targets: &[BlockId]) {
        let table = self.asm.label("table");
        self.asm.begin_data(Section::ReadOnly, table, 8);
        let targets: Vec<_> = targets.iter().map(|&block| self.target(block)).collect();
        self.asm.distances_to(targets);
        let index = inst.args[0].as_reg().expect("the index of a table is not in memory");
        self.asm.go_by_table(false, table, self.colours[index], 0);
    }
}
