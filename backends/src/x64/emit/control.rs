//! Blocks, frames, jumps and calls.

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, ESI, RAX, RDI, RSI, RSP};
use kir::eval::Trap;
use kir::ir::{ExternId, Terminator};

use super::emitter::{Context, Emitter, Inst};
use super::ints::condition_code;
use crate::layout::{Layout, checks_stack};
use crate::machine::layout::Ramp;
use crate::machine::mir::{self, BlockId, Call, Helper, Target};
use crate::machine::moves::{arrivals, departures};
use crate::machine::object::{Label, Section};
use crate::machine::pipeline::Compiled;
use crate::machine::print::Printer;
use crate::machine::registers::Class;
use crate::x64::assemble::{Assembler, Memory, Operand, When, x86};
use crate::x64::op::{Cond, IntOp, Op, Size, Test};
use crate::x64::processor::Processor;
use crate::x64::registers::{SCRATCH, SPARES};
use crate::x64::symbols::{Routine, Symbols, Variable, is_foreign, trap_line};

const PAGE_SIZE: i32 = 4096;
pub(super) const LOOP_ALIGNMENT: u8 = 32;

pub fn emit(context: Context, compiled: Compiled<Op>, asm: &mut Assembler, symbols: &mut Symbols) {
    let (Compiled { id, function, colours, layout }, module) = (compiled, context.facts.module);
    let (source, label) = (&module.functions[id], symbols.functions[id]);
    let printer = asm.text.is_some().then(|| Printer::new(module, source));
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

impl Emitter<'_> {
    fn write_block(&mut self, id: BlockId) {
        self.block = id;
        let (site, (label, ramp)) = (self.layout.sites[id], self.labels[id]);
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
        self.asm.set_depth(self.layout.frame.depth(site.has_frame));
        if site.starts_loop {
            self.asm.align_code(LOOP_ALIGNMENT);
        }
        self.asm.bind(label);
        let receives = |inst: &Inst| matches!(inst.op, mir::Op::Receive(_));
        for run in self.function.blocks[id].insts.chunk_by(|a, b| receives(a) && receives(b)) {
            if receives(&run[0]) {
                self.copy_all(arrivals(run, self.colours, SPARES));
            } else {
                self.inst(&run[0]);
            }
        }
    }

    fn change_frame(&mut self, is_wanted: bool) {
        let (frame, facts) = (self.layout.frame, self.context.facts);
        self.asm.set_depth(frame.depth(!is_wanted));
        self.asm.comment(|| if is_wanted { "make the frame" } else { "drop the frame" }.into());
        self.int_in_place(
            if is_wanted { IntOp::Sub } else { IntOp::Add },
            Size::Qword,
            RSP,
            frame.size.into(),
        );
        self.asm.set_depth(frame.depth(is_wanted));
        if is_wanted && facts.module.entry.is_none() {
            // The stack is the caller's, and its guard page must not be stepped over.
            for page in (0..frame.size / PAGE_SIZE).rev() {
                x86!(
                    self.asm,
                    Test_rm64_r64,
                    Memory::at(RSP, page * PAGE_SIZE + frame.size % PAGE_SIZE),
                    RSP
                );
            }
            if let Some(layout) = facts.layout.filter(|_| checks_stack(&facts.module.functions[self.id])) {
                let call = self.symbols.of_glue(self.asm, layout, "call");
                self.asm.with_per_thread(Cmp_r64_rm64, RSP, call, Layout::STACK_LIMIT as i32, SCRATCH);
                let overflow = self.raise(Trap::StackOverflow);
                self.asm.jump_if(When::B, overflow);
            }
        } else if is_wanted && facts.calls.is_recursive(self.id) {
            // The runtime leaves room below the limit for all the frames that are not checked.
            let limit = self.symbols.variable(self.asm, Variable::StackLimit);
            x86!(self.asm, Cmp_r64_rm64, RSP, limit);
            let overflow = self.raise(Trap::StackOverflow);
            self.asm.jump_if(When::B, overflow);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        self.asm.locate(inst.loc);
        if let Some(printer) = self.printer {
            let is_jump = inst.op == mir::Op::Jump;
            self.asm.comment(|| {
                if is_jump { String::new() } else { printer.inst::<Processor>(self.function, inst) }
            });
        }
        let (succs, calls) = (&self.function.blocks[self.block].succs, &self.function.tables.calls);
        match inst.op {
            mir::Op::Receive(_) => unreachable!("values are received together"),
            mir::Op::Move => self.mov(inst),
            mir::Op::Compute(op) | mir::Op::Store(op) => self.own(op, inst),
            mir::Op::Guard(op, trap) => {
                let (raise, Test(.., cond)) = (self.raise(trap), self.test(op, inst));
                self.jump_if(cond, raise, raise);
            }
            mir::Op::Call(call) => self.call(&calls[call], inst),
            mir::Op::Jump => self.go_to(succs[0]),
            mir::Op::Branch(op) => {
                let test = self.test(op, inst);
                self.branch(test, succs[0], succs[1]);
            }
            mir::Op::Table => self.table(inst, succs),
            mir::Op::Leave(call) => self.leave(&calls[call], inst),
        }
    }

    fn own(&mut self, op: Op, inst: &Inst) {
        match op {
            Op::Load(element, size) => self.load(element, size, inst),
            Op::Store(element) => self.store(element, inst),
            Op::Address => x86!(self.asm, Lea_r64_m, self.dst(inst), self.operand(inst.args[0])),
            Op::Int(op, size) => self.int(op, size, inst),
            Op::ShiftByCl(op, size) => self.shift_by_cl(op, size, inst),
            Op::Neg(size) => self.neg(size, inst),
            Op::Count(count, size) => self.count(count, size, inst),
            Op::Lea { size, scale, offset } => self.lea(size, scale, offset, inst),
            Op::MulHigh(sign) => self.mul_high(sign, inst),
            Op::Div(sign, size) | Op::Rem(sign, size) => self.divide(op, sign, size, inst),
            Op::Test(_) => unreachable!("only guards and branches test"),
            Op::Set(test) => self.set(test, inst),
            Op::Select(test, size) => self.select(test, size, inst),
            Op::Float(op, size) => self.float(op, size, inst),
            Op::Bits(op) => self.bits(op, inst),
            Op::Compare(predicate, size) => self.compare(predicate, size, inst),
            Op::Blend(size) => self.blend(size, inst),
            Op::Sqrt(size) => self.sqrt(size, inst),
            Op::Round(rounding, size) => self.round(rounding, size, inst),
            Op::IntToFloat { from, to } => self.int_to_float(from, to, inst),
            Op::FloatToInt { from, to, saturates } => self.float_to_int(from, to, saturates, inst),
            Op::Resize(to) => self.resize(to, inst),
            Op::MoveBits(size) => self.move_bits(size, self.dst(inst), self.register(inst.args[0])),
        }
    }

    fn test(&mut self, op: Op, inst: &Inst) -> Test {
        let Op::Test(test) = op else { unreachable!("a guard or a branch has a test") };
        self.set_flags(test, inst);
        test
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

    /// `otherwise` is where the code goes on if the condition does not hold.
    fn jump_if(&mut self, cond: Cond, then: Label, otherwise: Label) {
        if cond == Cond::Equal {
            self.asm.jump_if(When::P, otherwise);
        }
        self.asm.jump_if(condition_code(cond), then);
        if cond == Cond::Unequal {
            self.asm.jump_if(When::P, then);
        }
    }

    fn branch(&mut self, test: Test, then: BlockId, otherwise: BlockId) {
        // One jump goes to the likelier block, which is one that comes earlier: a loop.
        let next = self.layout.sites[self.block].next;
        let swaps = Some(then) == next || (Some(otherwise) != next && otherwise < then);
        let (Test(.., cond), then, otherwise) =
            if swaps { (test.negated(), otherwise, then) } else { (test, then, otherwise) };
        self.jump_if(cond, self.target(then), self.target(otherwise));
        self.go_to(otherwise);
    }

    fn table(&mut self, inst: &Inst, targets: &[BlockId]) {
        let table = self.asm.label("table");
        self.asm.begin_data(Section::ReadOnly, table, 8);
        let targets: Vec<_> = targets.iter().map(|&block| self.target(block)).collect();
        self.asm.distances_to(targets);
        self.go_by_table(Jmp_rm64, table, self.register(inst.args[0]), 0);
    }

    /// Jumps to or calls entry `first + index` of a table in which each is its target's distance from the table.
    fn go_by_table(&mut self, code: Code, table: Label, index: iced_x86::Register, first: u32) {
        x86!(self.asm, Lea_r64_m, SCRATCH, table);
        x86!(self.asm, Add_r64_rm64, SCRATCH, Memory::indexed(SCRATCH, index, 8, 8 * first as i32));
        x86!(self.asm, code, SCRATCH);
    }

    /// Traps unless the reference in `rax` is one of `count` from `first`, and leaves there which it is.
    /// Gives the table of references.
    fn check_reference(&mut self, first: u32, count: u32) -> Label {
        let (null, wrong, failed) =
            (self.raise(Trap::NullFunction), self.raise(Trap::WrongSignature), self.asm.label("no_match"));
        self.int_in_place(IntOp::Sub, Size::Dword, RAX, Operand::Imm(first.into()));
        self.compare_with(Size::Dword, RAX, Operand::Imm(count.into()));
        self.asm.jump_if(When::Ae, failed);
        self.aside(failed, move |this| {
            this.int_in_place(IntOp::Add, Size::Dword, RAX, Operand::Imm(first.into()));
            this.asm.jump_if(When::E, null);
            this.asm.jump(wrong);
        });
        self.symbols.references(self.asm, self.context.facts)
    }

    fn call(&mut self, call: &Call, inst: &Inst) {
        self.copy_all(departures(&call.registers, &inst.args, self.colours, SPARES));
        let target = match call.target {
            Target::Func(id) => self.symbols.functions[id],
            Target::Extern(id) => self.prepare_for_c(id, call),
            Target::Reference { first, count } => {
                let table = self.check_reference(first, count);
                return self.go_by_table(Call_rm64, table, RAX, first - 1);
            }
            Target::Helper(Helper::GetC) => self.routine(Routine::GetC),
            Target::Helper(Helper::PutC) => self.routine(Routine::PutC),
            Target::Helper(Helper::PutF) => self.routine(Routine::PutF),
            Target::Helper(Helper::Grow(array)) => {
                match self.context.facts.layout {
                    Some(_) => x86!(self.asm, Mov_r32_imm32, ESI, array.index() as i32),
                    None => x86!(self.asm, Lea_r64_m, RSI, self.symbols.headers[array]),
                }
                self.routine(Routine::Grow)
            }
            Target::Helper(Helper::Copy) => self.symbols.import(self.asm, "memmove"),
            Target::Helper(Helper::Fill(1)) => self.symbols.import(self.asm, "memset"),
            Target::Helper(Helper::Fill(size)) => self.routine(Routine::Fill(size)),
            Target::Helper(Helper::Binary(_)) => self.routine(Routine::FMod),
            Target::Caller | Target::Exit | Target::Trap(_) => unreachable!("a call comes back"),
        };
        self.asm.call(target);
    }

    fn prepare_for_c(&mut self, id: ExternId, call: &Call) -> Label {
        let module = self.context.facts.module;
        if !is_foreign(&module.externs[id]) {
            return self.symbols.externs[id];
        }
        if module.entry.is_some() {
            // What a foreign function prints must follow what is in the program's buffer.
            let (length, routine) =
                (self.symbols.variable(self.asm, Variable::Length), self.routine(Routine::HandOver));
            x86!(self.asm, Cmp_rm64_imm8, length, 0);
            let resume = self.rarely(When::Ne, move |this, _| this.asm.call(routine));
            self.asm.bind(resume);
        }
        // A function with variable arguments has to be told how many `xmm` registers hold some.
        x86!(
            self.asm,
            Mov_r32_imm32,
            EAX,
            call.registers.iter().filter(|reg| reg.class() == Class::Float).count() as i32
        );
        self.symbols.externs[id]
    }

    fn leave(&mut self, call: &Call, inst: &Inst) {
        self.copy_all(departures(&call.registers, &inst.args, self.colours, SPARES));
        match call.target {
            Target::Caller => {
                self.drop_frame();
                x86!(self.asm, Retnq);
            }
            Target::Func(id) => {
                self.drop_frame();
                self.asm.jump(self.symbols.functions[id]);
            }
            Target::Reference { first, count } => {
                let table = self.check_reference(first, count);
                self.drop_frame();
                self.go_by_table(Jmp_rm64, table, RAX, first - 1);
            }
            Target::Exit => {
                let exit = self.routine(Routine::Exit);
                self.asm.call(exit);
            }
            Target::Trap(block) => {
                let source = &self.context.facts.module.functions[self.id];
                let Terminator::Trap(trap) = &source.blocks[block].terminator else {
                    unreachable!("it traps")
                };
                let (reason, trap) = (self.asm.string(&trap_line(&trap.reason)), self.routine(Routine::Trap));
                x86!(self.asm, Lea_r64_m, RDI, reason);
                self.asm.call(trap);
            }
            Target::Extern(_) | Target::Helper(_) => {
                unreachable!("a tail call goes to a function of the module")
            }
        }
    }

    fn drop_frame(&mut self) {
        if self.has_frame() {
            self.change_frame(false);
        }
    }
}
