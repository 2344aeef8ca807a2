//! From the statements between a function's braces to its registers and blocks.

use rustc_hash::FxHashMap;

use super::infer;
use super::scope::Scope;
use super::syntax::{Arg, Called, Header, Instruction, Invocation, Reader, Statement, Value};
use crate::diagnostic::abridge;
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

/// How the ops outside the op table are written.
const FORMS: &[(&str, &str)] = &[
    ("mov", "%r = mov A"),
    ("select", "%r = select CONDITION, A, B"),
    ("load", "%r = load @array[INDEX]`, `%r = load.TYPE @bytes[INDEX + OFFSET]` or `%r = load @global"),
    ("store", "store @array[INDEX], A`, `store.TYPE @bytes[INDEX + OFFSET], A` or `store @global, A"),
    ("len", "%r = len @array"),
    ("grow", "%r = grow @array, COUNT"),
    ("copy", "copy @to[INDEX], @from[INDEX], COUNT"),
    ("fill", "fill @array[INDEX], A, COUNT"),
    ("call", "%r = call @f(A, B)`, `call @f(A, B)` or `%r = call %f(A, B) -> TYPE"),
    ("host", "%r = host NAME(A, @bytes[INDEX], COUNT)"),
    ("getc", "%r = getc"),
    ("putc", "putc A"),
    ("putf", "putf A"),
    ("jump", "jump LABEL"),
    ("branch", "branch CONDITION, THEN, ELSE"),
    ("switch", "switch A, DEFAULT [KEY: LABEL, ...]"),
    ("return", "return`, `return A` or `return A, B"),
    ("tailcall", "tailcall @f(A, B)` or `tailcall %f(A, B)"),
    ("exit", "exit STATUS"),
    ("trap", "trap \"REASON\" [NAME: A, ...]"),
];

fn is_terminator(op: &str) -> bool {
    matches!(op, "jump" | "branch" | "switch" | "return" | "tailcall" | "exit" | "trap")
}

/// Reads one function after another, in the same tables.
#[derive(Default)]
pub struct Bodies<'t> {
    /// The text of every instruction and terminator so far, where each block starts in that, and where
    /// each function starts among the blocks.
    lines: Vec<&'t str>,
    first_lines: Vec<usize>,
    first_blocks: IndexVec<FuncId, usize>,

    reg_ids: FxHashMap<&'t str, Reg>,
    reg_names: IndexVec<Reg, &'t str>,
    types: IndexVec<Reg, Option<Type>>,
    block_ids: FxHashMap<&'t str, BlockId>,
    /// A label may be used before it is defined, so at first a terminator holds indices into this.
    used_labels: IndexVec<BlockId, &'t str>,
    /// The registers of instructions that could not be understood.
    in_doubt: Vec<Reg>,
    /// Those of the block in hand, which then gets just the room that they need.
    insts: Vec<Inst>,
}

struct Body<'b, 't> {
    scope: &'b mut Scope<'t>,
    tables: &'b mut Bodies<'t>,
    blocks: IndexVec<BlockId, Block>,
    /// The text of the last statement, unless that was a terminator.
    unended: Option<&'t str>,
}

impl<'t> Bodies<'t> {
    pub fn read(&mut self, reader: &mut Reader<'t>, scope: &mut Scope<'t>, id: FuncId, header: &Header<'t>) {
        self.first_blocks.push(self.first_lines.len());
        let mut body = Body { scope, tables: self, blocks: IndexVec::new(), unended: None };
        header.params.iter().for_each(|&(name, ty)| body.declare(name, ty));
        let param_count = body.tables.types.len();
        if !body.statements(reader) {
            body.scope.error(header.name, format!("`@{}` lacks its closing `}}`", abridge(header.name)));
        }
        body.end_block();
        body.bind_labels();
        let mut blocks = body.blocks;

        infer::types(&scope.module, &blocks, &mut self.types);
        let regs = self.registers(scope);
        infer::narrow_constants(&scope.module, id, &regs, &mut blocks);
        let loc = scope.locate(header.loc, header.name);
        let function = &mut scope.module.functions[id];
        (function.param_count, function.regs, function.blocks, function.loc) =
            (param_count, regs, blocks, loc);

        // A large table is dropped, since clearing it would tax each later function.
        self.reg_ids.clear();
        self.reg_ids.shrink_to(256);
        self.block_ids.clear();
        self.block_ids.shrink_to(64);
    }

    /// The terminator has the index after the last instruction.
    pub fn text_of(&self, function: FuncId, block: BlockId, index: usize) -> &'t str {
        self.lines[self.first_lines[self.first_blocks[function] + block.index()] + index]
    }

    /// A register that is read and never assigned is taken for a misspelling unless `var` declares it.
    fn registers(&mut self, scope: &mut Scope) -> IndexVec<Reg, RegInfo> {
        // Any type will do: it keeps the one mistake from being reported at the register too.
        self.in_doubt.drain(..).for_each(|reg| _ = self.types[reg].get_or_insert(Type::I64));
        let regs = self.reg_names.iter().zip(self.types.drain(..)).map(|(&name, ty)| {
            if ty.is_none() {
                let message =
                    format!("`%{}` is never given a value, and no `var` declares it", abridge(name));
                scope.unknown(name, message, self.reg_names.iter().copied());
            }
            let is_temporary = name.bytes().all(|c| c.is_ascii_digit());
            RegInfo { ty: ty.unwrap_or(Type::I64), name: if is_temporary { "" } else { name }.into() }
        });
        let regs = regs.collect();
        self.reg_names.clear();
        regs
    }
}

impl<'t> Body<'_, 't> {
    /// Gives whether they end with the closing brace.
    fn statements(&mut self, reader: &mut Reader<'t>) -> bool {
        while reader.has_more() && !reader.is_at_declaration() {
            match reader.statement() {
                Some((_, Statement::Var(name, ty))) => self.declare(name, ty),
                Some((_, Statement::Label(label))) => {
                    let id = self.start_block(label, label);
                    if self.tables.block_ids.insert(label, id).is_some() {
                        self.scope.error(label, format!("the label `{}` is defined twice", abridge(label)));
                    }
                }
                Some((line, Statement::Inst(inst))) => self.add(line, &inst),
                Some((_, Statement::End)) => return true,
                None => {}
            }
        }
        false
    }

    fn start_block(&mut self, label: &str, text: &'t str) -> BlockId {
        self.end_block();
        self.unended = Some(text);
        self.tables.first_lines.push(self.tables.lines.len());
        let (label, insts, terminator) = (label.into(), Vec::new(), Terminator::ret(None));
        self.blocks.push(Block { label, insts, terminator, terminator_loc: Loc::NONE })
    }

    fn end_block(&mut self) {
        if let Some(last) = self.unended.take() {
            let message =
                "the block must end with `jump`, `branch`, `switch`, `return`, `tailcall`, `exit` or `trap`";
            self.scope.error(last, message);
        }
        if let Some(block) = self.blocks.last_mut() {
            block.insts = self.tables.insts.drain(..).collect();
        }
    }

    fn bind_labels(&mut self) {
        let Bodies { used_labels, block_ids, .. } = self.tables;
        for block in &mut self.blocks {
            block.terminator.for_each_successor_mut(|target| {
                let label = used_labels[*target];
                *target = block_ids.get(label).copied().unwrap_or_else(|| {
                    let message = format!("the label `{}` is not defined", abridge(label));
                    self.scope.unknown(label, message, block_ids.keys().copied());
                    BlockId::ENTRY
                });
            });
        }
        used_labels.clear();
    }

    fn add(&mut self, line: &'t str, inst: &Instruction<'t>) {
        if self.blocks.is_empty() {
            self.start_block("", line);
        } else if self.unended.is_none() {
            self.scope.error(line, "this follows a terminator, so it needs a label");
        }
        self.unended = Some(line).filter(|_| !is_terminator(inst.op));
        self.tables.lines.push(line);
        let (loc, errors_before) = (self.scope.locate(inst.loc, line), self.scope.errors.len());
        let dsts: smallvec::SmallVec<[Reg; 2]> = inst.dsts.iter().map(|name| self.reg(name)).collect();
        let understood = if self.unended.is_some() {
            self.inst(&dsts, inst).map(|kind| self.tables.insts.push(Inst { kind, loc }))
        } else {
            self.terminator(inst).filter(|_| dsts.is_empty()).map(|terminator| {
                let block = self.blocks.last_mut().expect("a block has been started");
                (block.terminator, block.terminator_loc) = (terminator, loc);
            })
        };
        if understood.is_none() {
            self.tables.in_doubt.extend(dsts);
            if self.scope.errors.len() == errors_before {
                self.explain_form(line, inst.op);
            }
        }
    }

    fn explain_form(&mut self, line: &str, op: &str) {
        let stem = op.split_once('.').map_or(op, |(stem, _)| stem);
        let form = match FORMS
            .iter()
            .find(|&&(name, _)| name == op || name == stem && matches!(stem, "load" | "store"))
        {
            Some((_, form)) => form.to_string(),
            None if UnaryOp::from_name(op).is_some() => format!("%r = {op} A"),
            None if BinaryOp::from_name(op).is_some() => format!("%r = {op} A, B"),
            None => {
                let computing =
                    UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name()));
                let known = FORMS.iter().map(|(name, _)| *name).chain(computing);
                return self.scope.unknown(op, format!("unknown op `{}`", abridge(op)), known);
            }
        };
        self.scope.error(line, format!("`{op}` is written `{form}`"));
    }

    fn declare(&mut self, name: &'t str, ty: Type) {
        let reg = self.reg(name);
        if self.tables.types[reg].replace(ty).is_some() {
            self.scope.error(name, format!("`%{}` is declared twice", abridge(name)));
        }
    }

    fn reg(&mut self, name: &'t str) -> Reg {
        let Bodies { reg_ids, reg_names, types, .. } = self.tables;
        *reg_ids.entry(name).or_insert_with(|| {
            types.push(None);
            reg_names.push(name)
        })
    }

    fn value(&mut self, value: Value<'t>) -> Option<Operand> {
        Some(match value {
            Value::Reg(name) => self.reg(name).into(),
            Value::Const(value) => value.into(),
            Value::Item(name) => Const::func(self.scope.function(name)?).into(),
        })
    }

    fn operand(&mut self, arg: &Arg<'t>) -> Option<Operand> {
        match *arg {
            Arg::Value(value) => self.value(value),
            Arg::Word("inf") => Some(Operand::float(f64::INFINITY)),
            Arg::Word("nan") => Some(Operand::float(f64::NAN)),
            Arg::Word("null") => Some(Const::NULL.into()),
            _ => None,
        }
    }

    /// The array and the index of a place with no offset.
    fn place(&mut self, arg: &Arg<'t>) -> Option<(ArrayId, Operand)> {
        let Arg::Place(name, index, None) = *arg else { return None };
        Some((self.scope.array(name)?, self.value(index)?))
    }

    fn label(&mut self, label: &'t str) -> BlockId {
        self.tables.used_labels.push(label)
    }

    fn inst(&mut self, dsts: &[Reg], inst: &Instruction<'t>) -> Option<InstKind> {
        use InstKind as Kind;
        let view = |prefix| Element::from_name(inst.op.strip_prefix(prefix)?);
        Some(match (dsts, inst.op, &inst.args[..]) {
            (&[dst], "mov", [src]) => Kind::Mov { dst, src: self.operand(src)? },
            (&[dst], "select", [cond, then, otherwise]) => {
                Kind::select(dst, self.operand(cond)?, self.operand(then)?, self.operand(otherwise)?)
            }
            (&[dst], "load", &[Arg::Value(Value::Item(name))]) => {
                Kind::LoadGlobal { dst, global: self.scope.global(name)? }
            }
            ([], "store", [Arg::Value(Value::Item(name)), value]) => {
                Kind::StoreGlobal { global: self.scope.global(name)?, value: self.operand(value)? }
            }
            (&[dst], "load", [place]) => {
                self.place(place).map(|(array, index)| Kind::load(dst, array, index))?
            }
            ([], "store", [place, value]) => {
                let (array, index) = self.place(place)?;
                Kind::store(array, index, self.operand(value)?)
            }
            (&[dst], _, &[Arg::Place(name, index, offset)]) => {
                let (view, array, offset) = (view("load.")?, self.scope.array(name)?, offset.unwrap_or(0));
                Kind::LoadBytes { view, dst, array, index: self.value(index)?, offset }
            }
            ([], _, &[Arg::Place(name, index, offset), ref value]) => {
                let (view, array, offset) = (view("store.")?, self.scope.array(name)?, offset.unwrap_or(0));
                let (index, value) = (self.value(index)?, self.operand(value)?);
                Kind::StoreBytes(Box::new(StoreBytes { view, array, index, offset, value }))
            }
            (&[dst], "len", [Arg::Value(Value::Item(name))]) => {
                Kind::Len { dst, array: self.scope.array(name)? }
            }
            (&[dst], "grow", [Arg::Value(Value::Item(name)), count]) => {
                Kind::Grow { dst, array: self.scope.array(name)?, count: self.operand(count)? }
            }
            ([], "copy", [to, from, count]) => {
                let ((to, to_index), (from, from_index)) = (self.place(to)?, self.place(from)?);
                Kind::Copy(Box::new(CopyRange {
                    to,
                    to_index,
                    from,
                    from_index,
                    count: self.operand(count)?,
                }))
            }
            ([], "fill", [place, value, count]) => {
                let ((array, index), value) = (self.place(place)?, self.operand(value)?);
                Kind::Fill(Box::new(Fill { array, index, value, count: self.operand(count)? }))
            }
            (_, "call" | "host", [Arg::Call(invocation)]) => {
                let mut call = self.call(inst.op, invocation)?;
                call.dsts = dsts.into();
                if call.callee == Callee::Indirect {
                    self.bind_results(inst.op, &mut call, &invocation.results)?;
                }
                Kind::Call(call)
            }
            (&[dst], "getc", []) => Kind::GetC { dst },
            ([], "putc", [value]) => Kind::PutC { value: self.operand(value)? },
            ([], "putf", [value]) => Kind::PutF { value: self.operand(value)? },
            (&[dst], op, [arg]) => Kind::Unary { op: UnaryOp::from_name(op)?, dst, arg: self.operand(arg)? },
            (&[dst], op, [lhs, rhs]) => Kind::Binary {
                op: BinaryOp::from_name(op)?,
                dst,
                lhs: self.operand(lhs)?,
                rhs: self.operand(rhs)?,
            },
            _ => return None,
        })
    }

    /// The callee and the arguments.
    fn call(&mut self, op: &str, Invocation { called, args, results }: &Invocation<'t>) -> Option<Box<Call>> {
        let (callee, reference) = match (op, called) {
            ("call", &Called::Reference(value)) => (Callee::Indirect, Some(value)),
            _ if !results.is_empty() => return None,
            ("tailcall", &Called::Reference(value)) => (Callee::Indirect, Some(value)),
            ("call" | "tailcall", Called::Item(name)) => (self.scope.callee(name)?, None),
            ("host", Called::Host(name)) => (Callee::Host(self.host_call(name)?), None),
            _ => return None,
        };
        let mut call = Call::new(callee, None, None);
        for (position, arg) in args.iter().enumerate() {
            let param = match callee {
                Callee::Extern(id) => self.scope.module.externs[id].params.get(position),
                Callee::Host(host) => host.params().get(position),
                Callee::Func(_) | Callee::Indirect => None,
            };
            match (param == Some(&Param::Ptr), arg) {
                (false, Arg::Value(_)) => call.operands.push(self.operand(arg)?),
                (true, Arg::Place(..)) => {
                    let (array, index) = self.place(arg)?;
                    call.arrays.push(array);
                    call.operands.push(index);
                }
                (is_ptr, _) => {
                    let must = if is_ptr {
                        "must be a place such as `@bytes[0]`"
                    } else {
                        "cannot be a place in an array"
                    };
                    self.scope.error(op, format!("argument {} {must}", position + 1));
                    return None;
                }
            }
        }
        if let Some(reference) = reference {
            call.operands.push(self.value(reference)?);
        }
        Some(call)
    }

    fn host_call(&mut self, name: &str) -> Option<HostCall> {
        let found = HostCall::from_name(name);
        if found.is_none() {
            let known = HostCall::ALL.iter().map(|call| call.name());
            self.scope.unknown(name, format!("there is no host call `{}`", abridge(name)), known);
        }
        found
    }

    /// Gives an indirect call a register of the stated type for each result, since that is where the IR
    /// keeps the signature.
    fn bind_results(&mut self, op: &'t str, call: &mut Call, results: &[Type]) -> Option<()> {
        let Bodies { reg_names, types, .. } = self.tables;
        if call.dsts.is_empty() {
            types.extend(results.iter().map(|_| None));
            call.dsts.extend(results.iter().map(|_| reg_names.push(&op[..0])));
        }
        (call.dsts.len() == results.len()).then_some(())?;
        for (&dst, &given) in call.dsts.iter().zip(results) {
            let found = *types[dst].get_or_insert(given);
            if found != given {
                self.scope.error(op, format!("the register is {found}, but this gives {given}"));
            }
        }
        Some(())
    }

    fn terminator(&mut self, inst: &Instruction<'t>) -> Option<Terminator> {
        Some(match (inst.op, &inst.args[..]) {
            ("jump", [Arg::Word(target)]) => Terminator::Jump(self.label(target)),
            ("branch", [cond, Arg::Word(then), Arg::Word(otherwise)]) => Terminator::Branch {
                cond: self.operand(cond)?,
                then: self.label(then),
                otherwise: self.label(otherwise),
            },
            ("switch", [value, Arg::Cases(default, cases)]) => Terminator::Switch(Switch {
                value: self.operand(value)?,
                default: self.label(default),
                cases: cases.iter().map(|&(key, label)| (key, self.label(label))).collect(),
            }),
            ("return", values) => {
                Terminator::Return(values.iter().map(|value| self.operand(value)).collect::<Option<_>>()?)
            }
            ("tailcall", [Arg::Call(invocation)]) => Terminator::TailCall(self.call(inst.op, invocation)?),
            ("exit", [status]) => Terminator::Exit(self.operand(status)?),
            ("trap", [Arg::Text(reason, values)]) => Terminator::Trap(Box::new(Trapping {
                reason: reason.to_string(),
                names: values.iter().map(|&(name, _)| name.into()).collect(),
                values: values.iter().map(|(_, value)| self.operand(value)).collect::<Option<_>>()?,
            })),
            _ => return None,
        })
    }
}
