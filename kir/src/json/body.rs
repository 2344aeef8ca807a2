//! Reads one function. Types are left to the verifier.

use std::mem::take;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::scope::{Scope, element_named, type_named};
use super::shape::{self, Instruction, to_loc};
use crate::diagnostic::abridge;
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

const TERMINATORS: [&str; 7] = ["jump", "branch", "switch", "return", "tailcall", "exit", "trap"];

/// A function whose instructions are still text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a function", bound(deserialize = "'de: 't"))]
pub struct Outline<'t> {
    pub name: &'t RawValue,
    #[serde(default)]
    params: Vec<String>,
    #[serde(default)]
    results: Vec<String>,
    export: Option<String>,
    member: Option<String>,
    loc: shape::Loc,
    #[serde(default)]
    registers: FxHashMap<String, &'t RawValue>,
    blocks: Vec<BlockOutline<'t>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a block", bound(deserialize = "'de: 't"))]
struct BlockOutline<'t> {
    label: &'t RawValue,
    instructions: Vec<&'t RawValue>,
}

impl<'t> Outline<'t> {
    pub fn text_of(&self, block: BlockId, index: usize) -> &'t RawValue {
        self.blocks[block.index()].instructions[index]
    }
}

/// What it gives is whole only if it adds no error to `scope`.
pub fn read<'t>(scope: &mut Scope<'t>, name: String, outline: &Outline<'t>) -> Option<Function> {
    let results: Result<Types, _> = outline.results.iter().map(|name| type_named(name)).collect();
    let mut function = Function::new(name, scope.check(outline.name, results)?);
    let export = match (&outline.export, &outline.member) {
        (Some(_), Some(_)) => Err("a function has `export` or `member`, and not both".into()),
        (Some(symbol), None) => Ok(Some(Export::C(symbol.into()))),
        (None, name) => Ok(name.as_ref().map(|name| Export::Member(name.into()))),
    };
    (function.export, function.loc) = (scope.check(outline.name, export)?, to_loc(outline.loc));
    let mut body = Body { function, registers: FxHashMap::default(), labels: FxHashMap::default() };
    for (name, part) in &outline.registers {
        let ty: String = scope.read(part.get())?;
        body.registers.insert(name, (scope.check(part, type_named(&ty))?, None));
    }
    for name in &outline.params {
        scope.check(outline.name, body.add_param(name))?;
    }
    for block in &outline.blocks {
        let label = scope.read(block.label.get())?;
        scope.check(block.label, body.add_block(label))?;
    }
    for (id, block) in (0..).map(BlockId::new).zip(&outline.blocks) {
        if block.instructions.is_empty() {
            scope.check::<()>(block.label, Err("this block has no terminator".into()));
        }
        for (count, part) in (1..).zip(&block.instructions) {
            if let Some(instruction) = scope.read(part.get()) {
                scope.check(part, body.add(scope, id, instruction, count == block.instructions.len()));
            }
        }
    }
    Some(body.function)
}

struct Body<'o> {
    function: Function,
    /// A register gets its index when it is first met, so the order of an object's keys means nothing.
    registers: FxHashMap<&'o str, (Type, Option<Reg>)>,
    labels: FxHashMap<String, BlockId>,
}

impl Body<'_> {
    fn register(&mut self, name: &str) -> Result<Reg, String> {
        let unknown = || format!("`{}` is not among the function's `registers`", abridge(name));
        let (ty, reg) = self.registers.get_mut(name).ok_or_else(unknown)?;
        let is_temporary = name.bytes().all(|c| c.is_ascii_digit());
        Ok(*reg.get_or_insert_with(|| self.function.add_reg(*ty, if is_temporary { "" } else { name })))
    }

    fn add_param(&mut self, name: &str) -> Result<(), String> {
        if self.register(name)?.index() != self.function.param_count {
            return Err(format!("two parameters are called `{}`", abridge(name)));
        }
        self.function.param_count += 1;
        Ok(())
    }

    fn add_block(&mut self, label: String) -> Result<(), String> {
        if self.labels.contains_key(&label) {
            return Err(format!("two blocks are called `{}`", abridge(&label)));
        }
        let id = self.function.add_block(&label);
        self.labels.insert(label, id);
        Ok(())
    }

    fn add(
        &mut self,
        scope: &Scope,
        id: BlockId,
        mut rest: Instruction,
        is_last: bool,
    ) -> Result<(), String> {
        let (op, loc) = (take(&mut rest.op), to_loc(rest.loc));
        let operand = |arg: &shape::Operand| match arg {
            shape::Operand::Register(name) => self.register(name).map(Operand::Reg),
            shape::Operand::Constant(constant) => scope.constant(constant).map(Operand::Const),
        };
        let args = rest.args.iter().map(operand).collect::<Result<_, _>>()?;
        let dsts = rest.dsts.iter().map(|name| self.register(name)).collect::<Result<_, _>>()?;
        let arrays = rest.arrays.iter().map(|name| scope.array(name)).collect::<Result<_, _>>()?;
        let label = |name: &String| {
            self.labels.get(name).copied().ok_or_else(|| format!("no block is called `{}`", abridge(name)))
        };
        let labels = rest.labels.iter().map(label).collect::<Result<_, _>>()?;
        let mut fields = Fields { scope, op: &op, args, dsts, arrays, labels, rest };

        let (block, is_terminator) = (&mut self.function.blocks[id], TERMINATORS.contains(&op.as_str()));
        if is_terminator {
            (block.terminator, block.terminator_loc) = (fields.terminator()?, loc);
        } else {
            block.insts.push(Inst { kind: fields.inst()?, loc });
        }
        match fields.left_over() {
            Some(field) => Err(format!("this `{op}` takes no `{field}`")),
            None if is_terminator && !is_last => Err(format!("`{op}` must be the last of its block")),
            None if is_last && !is_terminator => {
                Err(format!("a block must end with a terminator, not `{op}`"))
            }
            None => Ok(()),
        }
    }
}

/// An instruction's fields, with names looked up. The op takes those that it uses, and none may be left.
struct Fields<'a> {
    scope: &'a Scope<'a>,
    op: &'a str,
    args: Vec<Operand>,
    dsts: Vec<Reg>,
    arrays: Vec<ArrayId>,
    labels: Vec<BlockId>,
    rest: Instruction,
}

fn exactly<T, const N: usize>(op: &str, field: &str, items: &mut Vec<T>) -> Result<[T; N], String> {
    let count = items.len();
    take(items).try_into().map_err(|_| format!("`{op}` takes {N} in `{field}`, not {count}"))
}

impl Fields<'_> {
    fn args<const N: usize>(&mut self) -> Result<[Operand; N], String> {
        exactly(self.op, "args", &mut self.args)
    }

    fn arg(&mut self) -> Result<Operand, String> {
        self.args().map(|[only]| only)
    }

    fn dst(&mut self) -> Result<Reg, String> {
        exactly(self.op, "dsts", &mut self.dsts).map(|[only]| only)
    }

    fn array(&mut self) -> Result<ArrayId, String> {
        exactly(self.op, "arrays", &mut self.arrays).map(|[only]| only)
    }

    fn view(&mut self) -> Result<Option<(Element, u32)>, String> {
        let Some(name) = self.rest.view.take() else { return Ok(None) };
        Ok(Some((element_named(&name)?, self.rest.offset.take().unwrap_or(0))))
    }

    fn left_over(&self) -> Option<&'static str> {
        let rest = &self.rest;
        let fields = [
            ("args", !self.args.is_empty()),
            ("dsts", !self.dsts.is_empty()),
            ("arrays", !self.arrays.is_empty()),
            ("labels", !self.labels.is_empty()),
            ("callee", rest.callee.is_some()),
            ("global", rest.global.is_some()),
            ("view", rest.view.is_some()),
            ("offset", rest.offset.is_some()),
            ("keys", rest.keys.is_some()),
            ("reason", rest.reason.is_some()),
            ("names", !rest.names.is_empty()),
        ];
        fields.into_iter().find_map(|(name, is_left)| is_left.then_some(name))
    }

    fn call(&mut self) -> Result<Box<Call>, String> {
        let callee = match self.rest.callee.take() {
            Some(name) if self.op == "host" => Callee::Host(
                HostCall::from_name(&name).ok_or_else(|| format!("`{}` is no host call", abridge(&name)))?,
            ),
            Some(name) => self.scope.callee(&name)?,
            None if self.op == "host" || self.args.is_empty() => {
                return Err(format!("this `{}` needs a `callee`", self.op));
            }
            None => {
                self.args.rotate_left(1);
                Callee::Indirect
            }
        };
        let mut call = Call::new(callee, take(&mut self.dsts), take(&mut self.args));
        call.arrays = take(&mut self.arrays).into();
        Ok(call)
    }

    fn inst(&mut self) -> Result<InstKind, String> {
        Ok(match self.op {
            "mov" => InstKind::Mov { dst: self.dst()?, src: self.arg()? },
            "select" => {
                let [cond, then, otherwise] = self.args()?;
                InstKind::select(self.dst()?, cond, then, otherwise)
            }
            "load" if let Some(name) = self.rest.global.take() => {
                InstKind::LoadGlobal { dst: self.dst()?, global: self.scope.global(&name)? }
            }
            "store" if let Some(name) = self.rest.global.take() => {
                InstKind::StoreGlobal { global: self.scope.global(&name)?, value: self.arg()? }
            }
            "load" => {
                let (dst, array, index) = (self.dst()?, self.array()?, self.arg()?);
                match self.view()? {
                    Some((view, offset)) => InstKind::LoadBytes { view, dst, array, index, offset },
                    None => InstKind::load(dst, array, index),
                }
            }
            "store" => {
                let (array, [index, value]) = (self.array()?, self.args()?);
                match self.view()? {
                    Some((view, offset)) => {
                        InstKind::StoreBytes(Box::new(StoreBytes { view, array, index, offset, value }))
                    }
                    None => InstKind::store(array, index, value),
                }
            }
            "len" => InstKind::Len { dst: self.dst()?, array: self.array()? },
            "grow" => InstKind::Grow { dst: self.dst()?, array: self.array()?, count: self.arg()? },
            "copy" => {
                let [to, from] = exactly(self.op, "arrays", &mut self.arrays)?;
                let [to_index, from_index, count] = self.args()?;
                InstKind::Copy(Box::new(CopyRange { to, to_index, from, from_index, count }))
            }
            "fill" => {
                let (array, [index, value, count]) = (self.array()?, self.args()?);
                InstKind::Fill(Box::new(Fill { array, index, value, count }))
            }
            "call" | "host" => InstKind::Call(self.call()?),
            "getc" => InstKind::GetC { dst: self.dst()? },
            "putc" => InstKind::PutC { value: self.arg()? },
            "putf" => InstKind::PutF { value: self.arg()? },
            name if let Some(op) = UnaryOp::from_name(name) => {
                InstKind::Unary { op, dst: self.dst()?, arg: self.arg()? }
            }
            name => {
                let op =
                    BinaryOp::from_name(name).ok_or_else(|| format!("unknown op `{}`", abridge(name)))?;
                let [lhs, rhs] = self.args()?;
                InstKind::Binary { op, dst: self.dst()?, lhs, rhs }
            }
        })
    }

    fn terminator(&mut self) -> Result<Terminator, String> {
        Ok(match self.op {
            "jump" => {
                exactly(self.op, "labels", &mut self.labels).map(|[target]| Terminator::Jump(target))?
            }
            "branch" => {
                let [then, otherwise] = exactly(self.op, "labels", &mut self.labels)?;
                Terminator::Branch { cond: self.arg()?, then, otherwise }
            }
            "switch" => {
                let (keys, mut labels) = (self.rest.keys.take().unwrap_or_default(), take(&mut self.labels));
                let default = labels.pop().filter(|_| labels.len() == keys.len());
                let default = default.ok_or("`switch` takes a label for each key, and then the default")?;
                let case = |(key, target): (shape::Literal, _)| Ok((key.number(Type::I64)?.int(), target));
                let cases = keys.into_iter().zip(labels).map(case).collect::<Result<_, String>>()?;
                Terminator::Switch(Switch { value: self.arg()?, cases, default })
            }
            "return" => Terminator::ret(take(&mut self.args)),
            "tailcall" => Terminator::TailCall(self.call()?),
            "exit" => Terminator::Exit(self.arg()?),
            _ => Terminator::Trap(Box::new(Trapping {
                reason: self.rest.reason.take().ok_or("`trap` needs a `reason`")?,
                names: take(&mut self.rest.names).into_iter().map(Name::from).collect(),
                values: take(&mut self.args),
            })),
        })
    }
}
