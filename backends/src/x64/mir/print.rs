//! Machine IR as text, for the views and the comments in assembly.

use kir::ir::{LocalNames, Module, Type};

use super::*;

pub struct Printer<'a> {
    module: &'a Module,
    names: LocalNames,
}

fn lower(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module, source: &kir::ir::Function) -> Self {
        Self { module, names: LocalNames::of(source) }
    }

    pub fn module(&self) -> &'a Module {
        self.module
    }

    pub fn source_reg(&self, reg: kir::ir::Reg) -> String {
        format!("%{}", self.names.regs[reg])
    }

    pub fn reg(&self, function: &Function, reg: Reg) -> String {
        function.regs[reg].source.map_or_else(|| format!("%t{}", reg.index()), |reg| self.source_reg(reg))
    }

    pub fn source_block(&self, block: kir::ir::BlockId) -> &str {
        &self.names.blocks[block]
    }

    pub fn block(&self, function: &Function, block: BlockId) -> &str {
        let own = if block.index() == 0 { "start" } else { "switch" };
        function.blocks[block].source.map_or(own, |block| self.source_block(block))
    }

    pub fn inst(&self, function: &Function, inst: &Inst) -> String {
        let ty = match inst.op {
            Op::Call(_) | Op::Return(_) | Op::Bits(_) => None,
            _ => inst.args.iter().chain(&inst.dst).find_map(|arg| Some(function.regs[arg.as_reg()?].ty)),
        };
        let args: Vec<_> = inst.args.iter().map(|&arg| self.arg(function, arg, ty)).collect();
        let dst = inst.dst.map_or(String::new(), |dst| self.arg(function, dst, ty) + " = ");
        format!("{dst}{} {}", self.op(inst.op), args.join(", ")).trim_end().into()
    }

    fn arg(&self, function: &Function, arg: Arg, ty: Option<Type>) -> String {
        match (arg, ty) {
            (Arg::Reg(reg), _) => self.reg(function, reg),
            (Arg::Imm(value), _) => value.to_string(),
            (Arg::Const(bits), Some(Type::F64)) => format!("{:?}", f64::from_bits(bits)),
            (Arg::Const(bits), Some(Type::I64)) => (bits as i64).to_string(),
            (Arg::Const(bits), None) => format!("{bits:#x}"),
            (Arg::Global(global), _) => format!("@{}", self.module.globals[global].name),
            (Arg::Element { array, index, offset }, _) => {
                let index = match index.map(|reg| self.reg(function, reg)) {
                    Some(reg) if offset == 0 => reg,
                    Some(reg) => format!("{reg}{offset:+}"),
                    None => offset.to_string(),
                };
                format!("@{}[{index}]", self.module.arrays[array].name)
            }
            (Arg::Slot(slot), _) => format!("slot{slot}"),
            (Arg::Incoming(word), _) => format!("in{word}"),
            (Arg::Outgoing(word), _) => format!("out{word}"),
            _ => unreachable!("only `kir 1` comes here"),
        }
    }

    fn op(&self, op: Op) -> String {
        let tested = |name, Test(comparison, cond)| format!("{name} {}.{}", lower(comparison), lower(cond));
        match op {
            Op::Param(reg) => format!("param {reg}"),
            Op::Int(op) | Op::ShiftByCl(op) => lower(op),
            Op::Lea { scale, offset } => format!("lea *{scale}{offset:+}"),
            Op::Set(test) => tested("set", test),
            Op::Select(test) => tested("select", test),
            Op::Guard(test, _) => tested("trap if", test),
            Op::Branch(test) => tested("branch", test),
            Op::Float(op) => format!("f{}", lower(op)),
            Op::Bits(op) => format!("f{}", lower(op)),
            Op::Compare(predicate) => format!("mask.{}", lower(predicate)),
            Op::Round(rounding) => format!("round.{}", lower(rounding)),
            Op::IntToFloat => "itof".into(),
            Op::FloatToInt => "ftoi".into(),
            Op::Call(call) => match call.target {
                Target::Func(id) => format!("call @{}", self.module.functions[id].name),
                Target::Extern(id) => format!("call @{}", self.module.externs[id].name),
                routine => lower(routine),
            },
            Op::Return(_) => "return".into(),
            Op::Trap(_) => "trap".into(),
            plain => lower(plain),
        }
    }
}
