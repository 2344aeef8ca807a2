//! From the statements between a function's braces to its registers and blocks.
//!
//! A register needs no declaration: it has the type of what is assigned to it, wherever in the text
//! that stands. One that is read and never assigned is taken for a misspelling unless `var` declares it.

use rustc_hash::FxHashMap;

use super::resolve::{Item, Resolver};
use super::syntax::{Arg, Header, Instruction, Located, Statement, Value};
use crate::abridge;
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

/// The text of each instruction, with the terminator's last.
pub type Sources<'t> = IndexVec<BlockId, Vec<&'t str>>;

/// How the ops outside the op table are written.
const FORMS: &[(&str, &str)] = &[
    ("mov", "%r = mov A"),
    ("select", "%r = select CONDITION, A, B"),
    ("load", "%r = load @array[INDEX]` or `%r = load @global"),
    ("store", "store @array[INDEX], A` or `store @global, A"),
    ("call", "%r = call @f(A, B)` or `call @f(A, B)"),
    ("getc", "%r = getc"),
    ("putc", "putc A"),
    ("putf", "putf A"),
    ("jump", "jump LABEL"),
    ("branch", "branch CONDITION, THEN, ELSE"),
    ("switch", "switch A, DEFAULT [KEY: LABEL, ...]"),
    ("return", "return A` or `return"),
    ("exit", "exit STATUS"),
    ("trap", "trap \"REASON\""),
];

/// An instruction and its text.
type Line<'s, 't> = (&'t str, &'s Instruction<'t>);

struct Register<'t> {
    name: &'t str,
    ty: Option<Type>,
    /// The registers that `mov` or `select` copies this one to.
    copies: Vec<Reg>,
}

struct Body<'r, 't> {
    resolver: &'r mut Resolver<'t>,
    regs: IndexVec<Reg, Register<'t>>,
    reg_ids: FxHashMap<&'t str, Reg>,
    block_ids: FxHashMap<&'t str, BlockId>,
}

pub fn resolve<'t>(
    resolver: &mut Resolver<'t>,
    id: FuncId,
    header: &Header<'t>,
    statements: &[Located<'t>],
) -> Sources<'t> {
    let mut function = resolver.module.functions[id].clone();
    let mut body = Body {
        resolver,
        regs: IndexVec::new(),
        reg_ids: FxHashMap::default(),
        block_ids: FxHashMap::default(),
    };
    header.params.iter().for_each(|&(name, ty)| body.declare(name, ty));
    function.param_count = body.regs.len();

    // Each block's label, and its instructions. The first block needs no label.
    let mut outline: IndexVec<BlockId, (&str, Vec<Line>)> = IndexVec::new();
    for (line, statement) in statements {
        match statement {
            Statement::Var(name, ty) => body.declare(name, *ty),
            Statement::Label(label) => {
                function.add_block(*label);
                if body.block_ids.insert(label, outline.push((label, Vec::new()))).is_some() {
                    body.resolver.error(label, format!("the label `{}` is defined twice", abridge(label)));
                }
            }
            Statement::Inst(inst) => match outline.last_mut() {
                Some((_, insts)) => insts.push((line, inst)),
                None => {
                    function.add_block("");
                    outline.push((line, vec![(line, inst)]));
                }
            },
            _ => unreachable!("a body ends before any other statement"),
        }
    }
    for ((label, insts), block) in outline.iter().zip(&mut function.blocks) {
        body.fill(block, label, insts);
    }
    function.regs = body.infer_types();
    resolver.module.functions[id] = function;
    outline.into_iter().map(|(_, insts)| insts.into_iter().map(|(line, _)| line).collect()).collect()
}

fn is_terminator(op: &str) -> bool {
    matches!(op, "jump" | "branch" | "switch" | "return" | "exit" | "trap")
}

impl<'t> Body<'_, 't> {
    fn declare(&mut self, name: &'t str, ty: Type) {
        let reg = self.reg(name);
        if self.regs[reg].ty.replace(ty).is_some() {
            self.resolver.error(name, format!("`%{}` is declared twice", abridge(name)));
        }
    }

    fn reg(&mut self, name: &'t str) -> Reg {
        *self
            .reg_ids
            .entry(name)
            .or_insert_with(|| self.regs.push(Register { name, ty: None, copies: Vec::new() }))
    }

    fn value(&mut self, value: Value<'t>) -> Operand {
        match value {
            Value::Reg(name) => self.reg(name).into(),
            Value::Const(value) => value.into(),
        }
    }

    fn operand(&mut self, arg: &Arg<'t>) -> Option<Operand> {
        match *arg {
            Arg::Value(value) => Some(self.value(value)),
            Arg::Label("inf") => Some(Operand::float(f64::INFINITY)),
            Arg::Label("nan") => Some(Operand::float(f64::NAN)),
            _ => None,
        }
    }

    fn block(&mut self, label: &str) -> Option<BlockId> {
        let found = self.block_ids.get(label).copied();
        if found.is_none() {
            let message = format!("the label `{}` is not defined", abridge(label));
            self.resolver.unknown(label, message, self.block_ids.keys().copied());
        }
        found
    }

    fn array(&mut self, name: &str) -> Option<ArrayId> {
        self.resolver.lookup(
            name,
            "an array",
            |item| if let Item::Array(id) = item { Some(id) } else { None },
        )
    }

    fn global(&mut self, name: &str) -> Option<GlobalId> {
        self.resolver.lookup(
            name,
            "a global",
            |item| if let Item::Global(id) = item { Some(id) } else { None },
        )
    }

    fn callee(&mut self, name: &str) -> Option<Callee> {
        self.resolver.lookup(
            name,
            "a function",
            |item| if let Item::Callee(id) = item { Some(id) } else { None },
        )
    }

    fn fill(&mut self, block: &mut Block, label: &str, insts: &[Line<'_, 't>]) {
        let mut ended = false;
        for &(line, inst) in insts {
            if std::mem::replace(&mut ended, is_terminator(inst.op)) {
                self.resolver.error(line, "this follows a terminator, so it needs a label");
            }
            let loc = self.resolver.locate(inst.loc, line);
            let errors_before = self.resolver.errors.len();
            let dst = inst.dst.map(|name| self.reg(name));
            let understood = if ended {
                block.terminator_loc = loc;
                self.terminator(inst).map(|terminator| block.terminator = terminator)
            } else {
                self.inst(dst, inst).map(|kind| {
                    self.note_type(&kind);
                    block.insts.push(Inst { kind, loc });
                })
            };
            if understood.is_none() {
                // Any type will do: it keeps the one mistake from being reported at the register too.
                dst.into_iter().for_each(|dst| _ = self.regs[dst].ty.get_or_insert(Type::I64));
                if self.resolver.errors.len() == errors_before {
                    self.explain_form(line, inst.op);
                }
            }
        }
        if !ended {
            let last = insts.last().map_or(label, |&(line, _)| line);
            self.resolver.error(
                last,
                "the block must end with `jump`, `branch`, `switch`, `return`, `exit` or `trap`",
            );
        }
    }

    fn explain_form(&mut self, line: &str, op: &str) {
        let form = match FORMS.iter().find(|(name, _)| *name == op) {
            Some((_, form)) => form.to_string(),
            None if UnaryOp::from_name(op).is_some() => format!("%r = {op} A"),
            None if BinaryOp::from_name(op).is_some() => format!("%r = {op} A, B"),
            None => {
                let computing =
                    UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name()));
                let known = FORMS.iter().map(|(name, _)| *name).chain(computing);
                return self.resolver.unknown(op, format!("unknown op `{}`", abridge(op)), known);
            }
        };
        self.resolver.error(line, format!("`{op}` is written `{form}`"));
    }

    fn inst(&mut self, dst: Option<Reg>, inst: &Instruction<'t>) -> Option<InstKind> {
        use InstKind::*;
        Some(match (dst, inst.op, &inst.args[..]) {
            (Some(dst), "mov", [src]) => Mov { dst, src: self.operand(src)? },
            (Some(dst), "select", [cond, then, otherwise]) => Select {
                dst,
                cond: self.operand(cond)?,
                then: self.operand(then)?,
                otherwise: self.operand(otherwise)?,
            },
            (Some(dst), "load", [Arg::Element(name, index)]) => {
                Load { dst, array: self.array(name)?, index: self.value(*index) }
            }
            (Some(dst), "load", [Arg::Global(name)]) => LoadGlobal { dst, global: self.global(name)? },
            (None, "store", [Arg::Element(name, index), value]) => {
                Store { array: self.array(name)?, index: self.value(*index), value: self.operand(value)? }
            }
            (None, "store", [Arg::Global(name), value]) => {
                StoreGlobal { global: self.global(name)?, value: self.operand(value)? }
            }
            (dst, "call", [Arg::Call(name, args)]) => Call {
                dst,
                callee: self.callee(name)?,
                args: args.iter().map(|&arg| self.value(arg)).collect(),
            },
            (Some(dst), "getc", []) => GetC { dst },
            (None, "putc", [value]) => PutC { value: self.operand(value)? },
            (None, "putf", [value]) => PutF { value: self.operand(value)? },
            (Some(dst), op, [arg]) => Unary { op: UnaryOp::from_name(op)?, dst, arg: self.operand(arg)? },
            (Some(dst), op, [lhs, rhs]) => {
                Binary { op: BinaryOp::from_name(op)?, dst, lhs: self.operand(lhs)?, rhs: self.operand(rhs)? }
            }
            _ => return None,
        })
    }

    fn terminator(&mut self, inst: &Instruction<'t>) -> Option<Terminator> {
        Some(match (inst.dst, inst.op, &inst.args[..]) {
            (None, "jump", [Arg::Label(target)]) => Terminator::Jump(self.block(target)?),
            (None, "branch", [cond, Arg::Label(then), Arg::Label(otherwise)]) => Terminator::Branch {
                cond: self.operand(cond)?,
                then: self.block(then)?,
                otherwise: self.block(otherwise)?,
            },
            (None, "switch", [value, Arg::Cases(default, cases)]) => Terminator::Switch(Switch {
                value: self.operand(value)?,
                default: self.block(default)?,
                cases: cases
                    .iter()
                    .map(|&(key, label)| Some((key, self.block(label)?)))
                    .collect::<Option<_>>()?,
            }),
            (None, "return", []) => Terminator::Return(None),
            (None, "return", [value]) => Terminator::Return(Some(self.operand(value)?)),
            (None, "exit", [status]) => Terminator::Exit(self.operand(status)?),
            (None, "trap", [Arg::Text(reason)]) => Terminator::Trap(reason.clone()),
            _ => return None,
        })
    }

    /// Records what `inst` says about the type of its result. The first word holds, and the verifier
    /// reports any that contradicts it.
    fn note_type(&mut self, inst: &InstKind) {
        let Some(dst) = inst.dst() else { return };
        let module = &self.resolver.module;
        let ty = match *inst {
            InstKind::Mov { src: Operand::Const(value), .. }
            | InstKind::Select { then: Operand::Const(value), .. } => Some(value.ty()),
            InstKind::Mov { src: Operand::Reg(src), .. }
            | InstKind::Select { then: Operand::Reg(src), .. } => {
                if self.regs[src].ty.is_none() {
                    self.regs[src].copies.push(dst);
                }
                self.regs[src].ty
            }
            InstKind::Unary { op, .. } => Some(op.result_type()),
            InstKind::Binary { op, .. } => Some(op.result_type()),
            InstKind::Load { array, .. } => Some(module.arrays[array].element),
            InstKind::LoadGlobal { global, .. } => Some(module.globals[global].initial.ty()),
            InstKind::Call { callee, .. } => module.callee_result(callee).or(Some(Type::I64)),
            _ => Some(Type::I64),
        };
        self.regs[dst].ty = self.regs[dst].ty.or(ty);
    }

    fn infer_types(mut self) -> IndexVec<Reg, RegInfo> {
        let mut typed: Vec<Reg> = self.regs.indices().filter(|&reg| self.regs[reg].ty.is_some()).collect();
        while let Some(src) = typed.pop() {
            for dst in std::mem::take(&mut self.regs[src].copies) {
                if self.regs[dst].ty.is_none() {
                    self.regs[dst].ty = self.regs[src].ty;
                    typed.push(dst);
                }
            }
        }
        for &Register { name, .. } in self.regs.iter().filter(|reg| reg.ty.is_none()) {
            let message = format!("`%{}` is never given a value, and no `var` declares it", abridge(name));
            self.resolver.unknown(name, message, self.regs.iter().map(|reg| reg.name));
        }
        let info = |reg: &Register| {
            let is_temporary = reg.name.bytes().all(|c| c.is_ascii_digit());
            RegInfo { ty: reg.ty.unwrap_or(Type::I64), name: if is_temporary { "" } else { reg.name }.into() }
        };
        self.regs.iter().map(info).collect()
    }
}
