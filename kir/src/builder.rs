//! The way to make a program from Rust. It hides the IR's data, so ops and items can be added without
//! breaking the front ends that use it.

use std::fmt;

use crate::Program;
use crate::ir::{self, Callee, Const, Inst, InstKind, Loc, Operand, Terminator};
use crate::ops::{BinaryOp, UnaryOp};
use crate::verify::Place;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(ir::Type);

impl Type {
    /// A 64-bit integer that wraps.
    pub const I64: Type = Type(ir::Type::I64);
    /// An IEEE 754 double.
    pub const F64: Type = Type(ir::Type::F64);
}

/// A function or an extern of the module being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function(Callee);

/// A scalar global of the module being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global(ir::GlobalId);

/// An array of the module being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array(ir::ArrayId);

/// A mutable register. It belongs to the function that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(ir::Reg);

/// A block. It belongs to the function that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(ir::BlockId);

/// An operand, made from a [`Register`], an `i64` or an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(Operand);

impl From<Register> for Value {
    fn from(register: Register) -> Self {
        Value(register.0.into())
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Value(Operand::int(value))
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Value(Operand::float(value))
    }
}

/// The first thing that is wrong with a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildError(String);

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BuildError {}

/// Builds a module. No step fails: [`Builder::finish`] reports the first mistake.
#[derive(Debug, Default)]
pub struct Builder {
    module: ir::Module,
    /// For each function, whether each block has its terminator.
    ended: ir::IndexVec<ir::FuncId, ir::IndexVec<ir::BlockId, bool>>,
    mistake: Option<String>,
}

impl Builder {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a function, which can be called before [`Builder::define`] gives it a body.
    pub fn function(&mut self, name: &str, params: &[(&str, Type)], result: Option<Type>) -> Function {
        let mut function = ir::Function::new(name, result.map(|ty| ty.0));
        params.iter().for_each(|&(name, ty)| _ = function.add_param(ty.0, name));
        function.add_block("start");
        self.ended.push([false].into_iter().collect());
        Function(Callee::Func(self.module.functions.push(function)))
    }

    /// Declares a C function from `param_count` doubles to a double.
    pub fn external(&mut self, name: &str, param_count: usize) -> Function {
        Function(Callee::Extern(self.module.externs.push(ir::Extern::of_doubles(
            name,
            param_count,
            Loc::NONE,
        ))))
    }

    /// Declares a global with the type of its initial value, which must be a constant.
    pub fn global(&mut self, name: &str, initial: impl Into<Value>) -> Global {
        let initial = self.constant(initial.into());
        Global(self.module.globals.push(ir::Global::new(name, initial)))
    }

    /// Declares an array of `len` elements. The first are the constants `initial`, and the rest zero.
    pub fn array(&mut self, name: &str, element: Type, len: u64, initial: &[Value]) -> Array {
        let initial: Vec<_> = initial.iter().map(|&value| self.constant(value)).collect();
        if let Some(value) = initial.iter().find(|value| value.ty() != element.0) {
            self.mistake.get_or_insert(format!(
                "an initial value is {}, but must be {}",
                value.ty(),
                element.0
            ));
        }
        Array(self.module.arrays.push(ir::Array::new(name, element.0, len, initial)))
    }

    /// Makes `function`, which must take and return nothing, the entry point.
    pub fn set_entry(&mut self, function: Function) {
        self.module.entry = self.own(function);
    }

    /// Gives `function` its body, by calling `write` with the first block current.
    pub fn define(&mut self, function: Function, write: impl FnOnce(&mut Body<'_>)) {
        if let Some(id) = self.own(function) {
            write(&mut Body { builder: self, id, block: ir::BlockId::ENTRY });
        }
    }

    /// Verifies the module.
    ///
    /// # Errors
    /// The first mistake, with the function that it is in.
    pub fn finish(self) -> Result<Program, BuildError> {
        let names: ir::IndexVec<ir::FuncId, _> =
            self.module.functions.iter().map(|function| function.name.clone()).collect();
        let unended = self.ended.iter_enumerated().find_map(|(id, ended)| {
            let label = &self.module.functions[id].blocks[ended.position(|&ended| !ended)?].label;
            Some(format!("in `{}`: the block `{label}` has no terminator", names[id]))
        });
        if let Some(mistake) = self.mistake.or(unended) {
            return Err(BuildError(mistake));
        }
        Program::new(self.module).map_err(|violations| match &violations[0] {
            crate::verify::Violation { place: Place::Function(id) | Place::Inst(id, ..), message } => {
                BuildError(format!("in `{}`: {message}", names[*id]))
            }
            violation => BuildError(violation.message.clone()),
        })
    }

    fn constant(&mut self, value: Value) -> Const {
        value.0.as_const().unwrap_or_else(|| {
            self.mistake.get_or_insert("an initial value must be a constant".into());
            Const::i64(0)
        })
    }

    fn own(&mut self, function: Function) -> Option<ir::FuncId> {
        match function.0 {
            Callee::Func(id) if id < self.module.functions.len() => Some(id),
            _ => {
                self.mistake.get_or_insert(
                    "only a function of this module can have a body or be the entry point".into(),
                );
                None
            }
        }
    }
}

/// Appends instructions to the current block of a function. Each method is the op of its name in KIR's spec.
#[derive(Debug)]
pub struct Body<'b> {
    builder: &'b mut Builder,
    id: ir::FuncId,
    block: ir::BlockId,
}

impl Body<'_> {
    /// The register that holds the parameter at `index`.
    pub fn param(&mut self, index: usize) -> Register {
        if index >= self.function().param_count {
            self.mistake(format!("there is no parameter {index}"));
            return self.register("", Type::I64);
        }
        Register(ir::Reg::new(index))
    }

    /// A new register, which is zero when a call starts.
    pub fn register(&mut self, name: &str, ty: Type) -> Register {
        Register(self.function().add_reg(ty.0, name))
    }

    /// A new block, to jump to now and to [`Body::enter`] later.
    pub fn label(&mut self, name: &str) -> Label {
        self.builder.ended[self.id].push(false);
        Label(self.function().add_block(name))
    }

    /// Makes the block current.
    pub fn enter(&mut self, label: Label) {
        if label.0 < self.function().blocks.len() {
            self.block = label.0
        } else {
            self.mistake("a block does not exist".into())
        }
    }

    /// The arithmetic, comparison or conversion that KIR's text calls `op`, such as `"fadd"` or `"itof"`.
    pub fn compute(&mut self, op: &str, operands: &[Value]) -> Register {
        match (UnaryOp::from_name(op), BinaryOp::from_name(op), operands) {
            (Some(op), _, &[Value(arg)]) => {
                self.produce(op.result_type(op.operand_types()[0]), |dst| InstKind::Unary { op, dst, arg })
            }
            (_, Some(op), &[Value(lhs), Value(rhs)]) => self
                .produce(op.result_type(op.operand_types()[0]), |dst| InstKind::Binary { op, dst, lhs, rhs }),
            _ => {
                self.mistake(format!("there is no op `{op}` of {} operand(s)", operands.len()));
                self.register("", Type::I64)
            }
        }
    }

    /// Copies `value` into `register`.
    pub fn mov(&mut self, register: Register, value: impl Into<Value>) {
        self.push(InstKind::Mov { dst: register.0, src: value.into().0 });
    }

    /// `then` unless `condition` is 0.
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        then: impl Into<Value>,
        otherwise: impl Into<Value>,
    ) -> Register {
        let (cond, then, otherwise) = (condition.into().0, then.into().0, otherwise.into().0);
        let ty = match then {
            Operand::Reg(reg) => self.function().regs.get(reg).map_or(ir::Type::I64, |reg| reg.ty),
            Operand::Const(value) => value.ty(),
        };
        self.produce(ty, |dst| InstKind::select(dst, cond, then, otherwise))
    }

    /// Reads an element.
    pub fn load(&mut self, Array(array): Array, index: impl Into<Value>) -> Register {
        let ty = self
            .builder
            .module
            .arrays
            .get(array)
            .map_or(ir::Type::I64, |array| array.element.loaded_type(ir::Type::I64));
        self.produce(ty, |dst| InstKind::Load { dst, array, index: index.into().0 })
    }

    /// Writes an element.
    pub fn store(&mut self, Array(array): Array, index: impl Into<Value>, value: impl Into<Value>) {
        self.push(InstKind::Store { array, index: index.into().0, value: value.into().0 });
    }

    /// Reads a global.
    pub fn load_global(&mut self, Global(global): Global) -> Register {
        let ty = self.builder.module.globals.get(global).map_or(ir::Type::I64, |global| global.initial.ty());
        self.produce(ty, |dst| InstKind::LoadGlobal { dst, global })
    }

    /// Writes a global.
    pub fn store_global(&mut self, Global(global): Global, value: impl Into<Value>) {
        self.push(InstKind::StoreGlobal { global, value: value.into().0 });
    }

    /// Calls `function`, and gives its result if it has one.
    pub fn call(&mut self, Function(callee): Function, args: &[Value]) -> Option<Register> {
        let result = match callee {
            Callee::Func(id) => {
                self.builder.module.functions.get(id).and_then(|function| function.results.first().copied())
            }
            _ => Some(ir::Type::F64),
        };
        let dst = result.map(|ty| self.function().add_reg(ty, ""));
        self.push(InstKind::call(callee, dst, args.iter().map(|arg| arg.0)));
        dst.map(Register)
    }

    /// Reads a byte, or -1 at the end of the input.
    pub fn getc(&mut self) -> Register {
        self.produce(ir::Type::I64, |dst| InstKind::GetC { dst })
    }

    /// Writes the low byte of an integer.
    pub fn putc(&mut self, value: impl Into<Value>) {
        self.push(InstKind::PutC { value: value.into().0 });
    }

    /// Writes a float with six decimals.
    pub fn putf(&mut self, value: impl Into<Value>) {
        self.push(InstKind::PutF { value: value.into().0 });
    }

    /// Ends the block by going to `target`.
    pub fn jump(&mut self, target: Label) {
        self.end(Terminator::Jump(target.0));
    }

    /// Ends the block by going to `then` unless `condition` is 0.
    pub fn branch(&mut self, condition: impl Into<Value>, then: Label, otherwise: Label) {
        self.end(Terminator::Branch { cond: condition.into().0, then: then.0, otherwise: otherwise.0 });
    }

    /// Ends the block by going to the label whose key is `value`, or else to `default`.
    pub fn switch(&mut self, value: impl Into<Value>, default: Label, cases: &[(i64, Label)]) {
        let cases = cases.iter().map(|&(key, label)| (key, label.0)).collect();
        self.end(Terminator::Switch(ir::Switch { value: value.into().0, cases, default: default.0 }));
    }

    /// Ends the block by returning the function's results: one value, or none.
    pub fn ret(&mut self, results: &[Value]) {
        if results.len() > 1 {
            self.mistake("a function returns at most one value".into());
        }
        self.end(Terminator::ret(results.first().map(|result| result.0)));
    }

    /// Ends the block, and the program, with the low byte of `status`.
    pub fn exit(&mut self, status: impl Into<Value>) {
        self.end(Terminator::Exit(status.into().0));
    }

    /// Ends the block, and the program, with a trap.
    pub fn trap(&mut self, reason: &str) {
        self.end(Terminator::Trap(reason.into()));
    }

    fn function(&mut self) -> &mut ir::Function {
        &mut self.builder.module.functions[self.id]
    }

    fn mistake(&mut self, message: String) {
        let message = format!("in `{}`: {message}", self.function().name);
        self.builder.mistake.get_or_insert(message);
    }

    fn open_block(&mut self) -> &mut ir::Block {
        if self.builder.ended[self.id][self.block] {
            self.mistake("an instruction follows a terminator".into());
        }
        &mut self.builder.module.functions[self.id].blocks[self.block]
    }

    fn push(&mut self, kind: InstKind) {
        self.open_block().insts.push(Inst { kind, loc: Loc::NONE });
    }

    fn produce(&mut self, ty: ir::Type, inst: impl FnOnce(ir::Reg) -> InstKind) -> Register {
        let dst = self.function().add_reg(ty, "");
        self.push(inst(dst));
        Register(dst)
    }

    fn end(&mut self, terminator: Terminator) {
        self.open_block().terminator = terminator;
        self.builder.ended[self.id][self.block] = true;
    }
}
