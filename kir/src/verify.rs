//! The verifier. Of a [`Program`] it has proved that:
//!
//! - every register, block, function, extern, global and array referred to exists;
//! - every operand, result, argument and initial value has the type that its place asks for;
//! - every function has a block, and the entry point takes and returns nothing;
//! - names are spelt in `[A-Za-z0-9_.]`, those of the module are distinct, and those that C sees
//!   are C identifiers, and no export takes a name that C has taken;
//! - a switch has distinct keys, and a trap's reason has no control characters;
//! - the limits below hold.

use std::fmt;
use std::ops::Deref;

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::ops::PORTABLE_EXTERNS;
use crate::{abridge, c_names};

/// Elements in all of a module's arrays: 1 GiB, which WebAssembly and 32-bit offsets can address.
pub const MAX_ARRAY_ELEMENTS: u64 = 1 << 27;
pub const MAX_PARAMS: usize = 65_535;
/// The interpreters call C through a signature of this many doubles.
pub const MAX_EXTERN_PARAMS: usize = 64;

/// A module that has passed the verifier. It prints as KIR text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program(Module);

#[doc(hidden)]
impl Program {
    pub fn new(module: Module) -> Result<Program, Vec<Violation>> {
        let violations = verify(&module);
        if violations.is_empty() { Ok(Program(module)) } else { Err(violations) }
    }

    /// For a module that our own code made, where a violation is our bug and `maker` is to blame.
    pub fn made_by(maker: &str, module: Module) -> Program {
        Program::new(module)
            .unwrap_or_else(|violations| panic!("{maker} made invalid KIR: {:?}", violations[0]))
    }

    pub fn into_module(self) -> Module {
        self.0
    }
}

#[doc(hidden)]
impl Deref for Program {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::print(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Entry,
    Extern(ExternId),
    Global(GlobalId),
    Array(ArrayId),
    Function(FuncId),
    /// The terminator has the index after the last instruction.
    Inst(FuncId, BlockId, usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub place: Place,
    pub message: String,
}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

/// The first violation of each item and each instruction.
pub fn verify(module: &Module) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut record = |place, check: Check| {
        if let Err(message) = check {
            violations.push(Violation { place, message });
        }
    };
    let mut symbols = Symbols::default();
    symbols.names.reserve(module.functions.len());
    for (id, item) in module.externs.iter_enumerated() {
        record(Place::Extern(id), symbols.external(item));
    }
    for (id, global) in module.globals.iter_enumerated() {
        record(Place::Global(id), symbols.declare(&global.name));
    }
    for (id, array) in module.arrays.iter_enumerated() {
        record(Place::Array(id), symbols.array(array));
    }
    for (id, function) in module.functions.iter_enumerated() {
        record(Place::Function(id), symbols.function(function));
        let body = Body { module, function };
        for (block_id, block) in function.blocks.iter_enumerated() {
            for (index, inst) in block.insts.iter().enumerate() {
                record(Place::Inst(id, block_id, index), body.inst(&inst.kind));
            }
            record(Place::Inst(id, block_id, block.insts.len()), body.terminator(&block.terminator));
        }
    }
    record(Place::Entry, module.entry.map_or(Ok(()), |entry| entry_point(module, entry)));
    violations
}

fn entry_point(module: &Module, entry: FuncId) -> Check {
    let function = module.functions.get(entry).ok_or("the entry point does not exist")?;
    require!(
        function.param_count == 0 && function.result.is_none(),
        "the entry point must take and return nothing"
    );
    Ok(())
}

/// Names of digits alone are how the text shows temporaries.
fn spelling(name: &str) -> Check {
    let valid =
        name.bytes().all(|c| is_name_char(c.into())) && !name.starts_with(|c: char| c.is_ascii_digit());
    require!(
        valid,
        "`{}` is not a name: use letters, digits, `_` and `.`, and no digit first",
        abridge(name)
    );
    Ok(())
}

#[derive(Default)]
struct Symbols<'m> {
    names: FxHashSet<&'m str>,
    c_names: FxHashSet<&'m str>,
    array_elements: u64,
}

impl<'m> Symbols<'m> {
    fn declare(&mut self, name: &'m str) -> Check {
        require!(!name.is_empty(), "a name is missing");
        require!(self.names.insert(name), "`@{}` is defined twice", abridge(name));
        spelling(name)
    }

    fn declare_to_c(&mut self, name: &'m str) -> Check {
        spelling(name)?;
        require!(!name.is_empty() && !name.contains('.'), "`{}` is not a C identifier", abridge(name));
        require!(self.c_names.insert(name), "the C symbol `{}` is used twice", abridge(name));
        Ok(())
    }

    fn export(&mut self, name: &'m str) -> Check {
        self.declare_to_c(name)?;
        c_names::clash(name)
            .map_or(Ok(()), |reason| Err(format!("`{}` cannot be exported: it is {reason}", abridge(name))))
    }

    fn external(&mut self, item: &'m Extern) -> Check {
        self.declare(&item.name)?;
        self.declare_to_c(&item.name)?;
        require!(
            item.param_count <= MAX_EXTERN_PARAMS,
            "an extern may have at most {MAX_EXTERN_PARAMS} parameters"
        );
        if let Some((name, count)) = PORTABLE_EXTERNS.iter().find(|(name, _)| *name == item.name) {
            require!(*count == item.param_count, "the library's `{name}` has {count} parameter(s)");
        }
        Ok(())
    }

    fn array(&mut self, array: &'m Array) -> Check {
        self.declare(&array.name)?;
        self.array_elements = self.array_elements.saturating_add(array.len);
        require!(array.len > 0, "an array needs at least one element");
        require!(
            self.array_elements <= MAX_ARRAY_ELEMENTS,
            "array size limit: a module's arrays may hold at most {MAX_ARRAY_ELEMENTS} elements in all"
        );
        require!(
            array.initial.len() as u64 <= array.len,
            "{} values for {} elements",
            array.initial.len(),
            array.len
        );
        array.initial.iter().try_for_each(|value| same_type("an initial value", value.ty(), array.element))
    }

    fn function(&mut self, function: &'m Function) -> Check {
        self.declare(&function.name)?;
        function.export.as_ref().map_or(Ok(()), |symbol| self.export(symbol))?;
        require!(function.param_count <= MAX_PARAMS, "a function may have at most {MAX_PARAMS} parameters");
        require!(function.param_count <= function.regs.len(), "a parameter has no register");
        require!(!function.blocks.is_empty(), "a function needs at least one block");
        function.regs.iter().filter(|reg| !reg.name.is_empty()).try_for_each(|reg| spelling(&reg.name))?;
        function.blocks.iter().try_for_each(|block| spelling(&block.label))
    }
}

fn same_type(what: &str, found: Type, wanted: Type) -> Check {
    require!(found == wanted, "{what} is {found}, but must be {wanted}");
    Ok(())
}

struct Body<'m> {
    module: &'m Module,
    function: &'m Function,
}

impl Body<'_> {
    fn type_of(&self, operand: Operand) -> Result<Type, String> {
        match operand {
            Operand::Const(value) => Ok(value.ty()),
            Operand::Reg(reg) => Ok(self.function.regs.get(reg).ok_or("a register does not exist")?.ty),
        }
    }

    #[inline]
    fn has_type(&self, operand: Operand, wanted: Type) -> bool {
        match operand {
            Operand::Const(value) => value.ty() == wanted,
            Operand::Reg(reg) => self.function.regs.get(reg).is_some_and(|reg| reg.ty == wanted),
        }
    }

    #[inline]
    fn reads(&self, what: &str, operand: Operand, wanted: Type) -> Check {
        if self.has_type(operand, wanted) { Ok(()) } else { self.misread(what, operand, wanted) }
    }

    #[cold]
    fn misread(&self, what: &str, operand: Operand, wanted: Type) -> Check {
        let checked = same_type(what, self.type_of(operand)?, wanted);
        match operand {
            Operand::Const(Const::Int(whole)) => {
                checked.map_err(|message| format!("{message}: write {whole}.0"))
            }
            _ => checked,
        }
    }

    #[inline]
    fn writes(&self, dst: Reg, given: Type) -> Check {
        require!(
            self.has_type(dst.into(), given),
            "the register is {}, but this gives {given}",
            self.type_of(dst.into())?
        );
        Ok(())
    }

    fn element(&self, array: ArrayId, index: Operand) -> Result<Type, String> {
        self.reads("the index", index, Type::I64)?;
        Ok(self.module.arrays.get(array).ok_or("an array does not exist")?.element)
    }

    fn global(&self, global: GlobalId) -> Result<Type, String> {
        Ok(self.module.globals.get(global).ok_or("a global does not exist")?.initial.ty())
    }

    fn inst(&self, inst: &InstKind) -> Check {
        match *inst {
            InstKind::Mov { dst, src } => self.reads("the value", src, self.type_of(dst.into())?),
            InstKind::Unary { op, dst, arg } => {
                self.reads("the operand", arg, op.operand_type())?;
                self.writes(dst, op.result_type())
            }
            InstKind::Binary { op, dst, lhs, rhs } => {
                self.reads("the first operand", lhs, op.operand_type())?;
                self.reads("the second operand", rhs, op.operand_type())?;
                self.writes(dst, op.result_type())
            }
            InstKind::Select { dst, cond, then, otherwise } => {
                let ty = self.type_of(dst.into())?;
                self.reads("the condition", cond, Type::I64)?;
                self.reads("the first choice", then, ty)?;
                self.reads("the second choice", otherwise, ty)
            }
            InstKind::Load { dst, array, index } => self.writes(dst, self.element(array, index)?),
            InstKind::Store { array, index, value } => {
                self.reads("the value", value, self.element(array, index)?)
            }
            InstKind::LoadGlobal { dst, global } => self.writes(dst, self.global(global)?),
            InstKind::StoreGlobal { global, value } => self.reads("the value", value, self.global(global)?),
            InstKind::Call { dst, callee, ref args } => self.call(dst, callee, args),
            InstKind::GetC { dst } => self.writes(dst, Type::I64),
            InstKind::PutC { value } => self.reads("the byte", value, Type::I64),
            InstKind::PutF { value } => self.reads("the number", value, Type::F64),
        }
    }

    fn call(&self, dst: Option<Reg>, callee: Callee, args: &[Operand]) -> Check {
        let (param_count, params) = match callee {
            Callee::Func(id) => {
                let function = self.module.functions.get(id).ok_or("a function does not exist")?;
                (function.param_count, &function.regs.raw[..])
            }
            Callee::Extern(id) => {
                (self.module.externs.get(id).ok_or("an extern does not exist")?.param_count, &[][..])
            }
        };
        let name = || abridge(self.module.callee_name(callee));
        require!(
            args.len() == param_count,
            "`@{}` takes {param_count} argument(s), not {}",
            name(),
            args.len()
        );
        for (index, &arg) in args.iter().enumerate() {
            self.reads("an argument", arg, params.get(index).map_or(Type::F64, |param| param.ty))?;
        }
        let Some(dst) = dst else { return Ok(()) };
        let result = self.module.callee_result(callee);
        self.writes(dst, result.ok_or_else(|| format!("`@{}` returns nothing", name()))?)
    }

    fn terminator(&self, terminator: &Terminator) -> Check {
        require!(
            terminator.successors().all(|target| target < self.function.blocks.len()),
            "a block does not exist"
        );
        match terminator {
            Terminator::Jump(_) => Ok(()),
            Terminator::Branch { cond, .. } => self.reads("the condition", *cond, Type::I64),
            Terminator::Switch(switch) => {
                let mut keys = FxHashSet::default();
                for (key, _) in &switch.cases {
                    require!(keys.insert(key), "the switch has two cases for {key}");
                }
                self.reads("the value", switch.value, Type::I64)
            }
            Terminator::Return(value) => match (*value, self.function.result) {
                (Some(value), Some(ty)) => self.reads("the result", value, ty),
                (None, None) => Ok(()),
                (Some(_), None) => Err("this function returns nothing".into()),
                (None, Some(ty)) => Err(format!("this function must return an {ty}")),
            },
            Terminator::Exit(status) => self.reads("the status", *status, Type::I64),
            Terminator::Trap(reason) => {
                require!(
                    !reason.contains(char::is_control),
                    "a trap's reason may not hold control characters"
                );
                Ok(())
            }
        }
    }
}
