//! Machine IR as text, for the views and the comments in assembly.

use kir::ir::{self, Const, LocalNames, Module};

use super::description::Machine;
use super::mir::{Arg, BlockId, Function, Helper, Inst, Op, Reg, Target};

pub struct Printer<'a> {
    pub module: &'a Module,
    names: LocalNames,
}

pub fn constant(value: Const) -> String {
    value.as_float().map_or_else(|| value.int().to_string(), |value| format!("{value:?}"))
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module, source: &ir::Function) -> Self {
        Self { module, names: LocalNames::of(source) }
    }

    pub fn reg<O>(&self, function: &Function<O>, reg: Reg) -> String {
        match function.regs[reg].source {
            Some(source) => format!("%{}", self.names.regs[source]),
            None => format!("%t{}", reg.index()),
        }
    }

    pub fn block<O>(&self, function: &Function<O>, block: BlockId) -> &str {
        let own = if block.index() == 0 { "start" } else { "switch" };
        function.blocks[block].source.map_or(own, |block| &self.names.blocks[block])
    }

    pub fn inst<M: Machine>(&self, function: &Function<M::Op>, inst: &Inst<M::Op>) -> String {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.arg(function, arg)).collect();
        let dst = inst.dst.map_or(String::new(), |dst| self.arg(function, dst) + " = ");
        let op = match inst.op {
            Op::Receive(reg) => format!("receive {}", M::register_name(reg)),
            Op::Move => "mov".into(),
            Op::Compute(own) | Op::Store(own) => own.to_string(),
            Op::Guard(own, _) => format!("trap if {own}"),
            Op::Call(call) => self.transfer("call", function.tables.calls[call].target),
            Op::Jump => "jump".into(),
            Op::Branch(own) => format!("branch {own}"),
            Op::Table => "table".into(),
            Op::Leave(call) => self.transfer("tailcall", function.tables.calls[call].target),
        };
        format!("{dst}{op} {}", args.join(", ")).trim_end().into()
    }

    fn arg<O>(&self, function: &Function<O>, arg: Arg) -> String {
        let array = |array: ir::ArrayId| &self.module.arrays[array].name;
        match arg {
            Arg::Reg(reg) => self.reg(function, reg),
            Arg::Indexed(place, index) => {
                let (place, index) = (function.tables.place(place), self.reg(function, index));
                let offset = if place.offset == 0 { String::new() } else { format!("{:+}", place.offset) };
                format!("@{}[{index}{offset}]", array(place.array))
            }
            Arg::Element(place) => {
                let place = function.tables.place(place);
                format!("@{}[{}]", array(place.array), place.offset)
            }
            Arg::Imm(value) => value.to_string(),
            Arg::Const(id) => constant(function.tables.constants[id]),
            Arg::Global(global) => format!("@{}", self.module.globals[global].name),
            Arg::Length(id) => format!("@{}.length", array(id)),
            Arg::Start(id) => format!("@{}.start", array(id)),
            Arg::Slot(slot) => format!("slot{slot}"),
            Arg::Incoming(word) => format!("in{word}"),
            Arg::Outgoing(word) => format!("out{word}"),
        }
    }

    fn transfer(&self, verb: &str, target: Target) -> String {
        match target {
            Target::Func(id) => format!("{verb} @{}", self.module.functions[id].name),
            Target::Extern(id) => format!("{verb} @{}", self.module.externs[id].name),
            Target::Reference { .. } => format!("{verb} by reference"),
            Target::Helper(Helper::GetC) => "getc".into(),
            Target::Helper(Helper::PutC) => "putc".into(),
            Target::Helper(Helper::PutF) => "putf".into(),
            Target::Helper(Helper::Grow(id)) => format!("grow @{}", self.module.arrays[id].name),
            Target::Helper(Helper::Copy) => "copy".into(),
            Target::Helper(Helper::Fill(_)) => "fill".into(),
            Target::Helper(Helper::FMod) => "fmod".into(),
            Target::Caller => "return".into(),
            Target::Exit => "exit".into(),
            Target::Trap(_) => "trap".into(),
        }
    }
}
