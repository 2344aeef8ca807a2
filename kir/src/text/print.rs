//! The printer. It appends to a string by hand, since `fmt` would be most of `kfront`'s time.

use std::io;

use crate::ir::*;

const ITEMS_PER_LINE: usize = 16;
/// How much text [`write`] gathers before it hands it on.
const CHUNK_BYTES: usize = 1 << 16;

pub fn print(module: &Module) -> String {
    let mut printer = Printer::new(module);
    printer.declarations();
    module.functions.iter().for_each(|function| printer.function(function));
    printer.out
}

/// As [`print`], without holding the whole text in memory.
pub fn write(module: &Module, sink: &mut dyn io::Write) -> io::Result<()> {
    let mut printer = Printer::new(module);
    printer.declarations();
    for function in &module.functions {
        printer.function(function);
        if printer.out.len() >= CHUNK_BYTES {
            sink.write_all(printer.out.as_bytes())?;
            printer.out.clear();
        }
    }
    sink.write_all(printer.out.as_bytes())
}

pub fn print_function(module: &Module, function: &Function) -> String {
    let mut printer = Printer::new(module);
    printer.function(function);
    printer.out.trim_start().to_owned()
}

/// A float comes in the fewest digits that read back as the same bits, and never looks like an integer.
pub fn push_const(out: &mut String, value: Const) {
    match value {
        Const::Int(value) => out.push_str(itoa::Buffer::new().format(value)),
        Const::Float(value) if value.is_nan() => out.push_str("nan"),
        // Most constants are small whole numbers, which need no search for the fewest digits.
        Const::Float(value) if f64::from(value as i32).to_bits() == value.to_bits() => {
            out.push_str(itoa::Buffer::new().format(value as i32));
            out.push_str(".0");
        }
        Const::Float(value) => out.push_str(ryu::Buffer::new().format(value)),
    }
}

/// Prints modules, and single instructions for traces and for comments in generated code.
pub struct Printer<'m> {
    module: &'m Module,
    pub names: LocalNames,
    pub out: String,
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, names: LocalNames::default(), out: String::new() }
    }

    /// Ready to print the instructions of `function`.
    pub fn within(module: &'m Module, function: &Function) -> Self {
        Self { names: LocalNames::of(function), ..Self::new(module) }
    }

    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn number(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }

    fn quoted(&mut self, text: &str) -> &mut Self {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                _ if c.is_control() => self.out.extend(c.escape_unicode()),
                _ => self.out.push(c),
            }
        }
        self.text("\"")
    }

    fn operand(&mut self, operand: impl Into<Operand>) -> &mut Self {
        match operand.into() {
            Operand::Reg(reg) => {
                self.out.push('%');
                self.out.push_str(&self.names.regs[reg]);
            }
            Operand::Const(value) => push_const(&mut self.out, value),
        }
        self
    }

    fn label(&mut self, block: BlockId) -> &mut Self {
        self.out.push_str(&self.names.blocks[block]);
        self
    }

    fn typed(&mut self, function: &Function, reg: Reg) -> &mut Self {
        self.operand(reg).text(": ").text(function.regs[reg].ty.name())
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            match index {
                0 => {}
                _ if index % ITEMS_PER_LINE == 0 => self.out.push_str(",\n    "),
                _ => self.out.push_str(", "),
            }
            each(self, item);
        }
        self
    }

    fn location(&mut self, loc: Loc) -> &mut Self {
        if loc.is_known() { self.text("  !").number(loc.line).text(":").number(loc.column) } else { self }
    }

    /// Everything before the first function.
    pub fn declarations(&mut self) {
        let module = self.module;
        self.text("kir ").number(super::VERSION).text("\n");
        if let Some(source) = &module.source {
            self.text("source ").quoted(source).text("\n");
        }
        if let Some(entry) = module.entry {
            self.text("entry @").text(&module.functions[entry].name).text("\n");
        }
        for item in &module.externs {
            self.text("extern @").text(&item.name).text("(").list(0..item.param_count, |p, _| p.text("f64"));
            self.text(") -> f64").location(item.loc).text("\n");
        }
        for global in &module.globals {
            self.text("global @").text(&global.name).text(": ").text(global.initial.ty().name());
            self.text(" = ").operand(global.initial).text("\n");
        }
        for array in &module.arrays {
            self.text("array @").text(&array.name).text(": [").text(array.element.name());
            self.text("; ").number(array.len).text("]");
            if !array.initial.is_empty() {
                self.text(" = [").list(&array.initial, |p, &value| p.operand(value)).text("]");
            }
            self.text("\n");
        }
    }

    pub fn function(&mut self, function: &Function) {
        self.names.assign(function);
        self.text("\nfunc @").text(&function.name).text("(");
        self.list(function.params(), |p, param| p.typed(function, param)).text(")");
        if let Some(result) = function.result {
            self.text(" -> ").text(result.name());
        }
        if let Some(symbol) = &function.export {
            self.text(" export ").text(symbol);
        }
        self.location(function.loc).text(" {\n");
        for index in 0..self.names.read_first.len() {
            let reg = self.names.read_first[index];
            self.text("  var ").typed(function, reg).text("\n");
        }
        for (id, block) in function.blocks.iter_enumerated() {
            self.label(id).text(":\n");
            for inst in &block.insts {
                self.text("  ").inst(&inst.kind).location(inst.loc).text("\n");
            }
            self.text("  ").terminator(&block.terminator).location(block.terminator_loc).text("\n");
        }
        self.text("}\n");
    }

    pub fn inst(&mut self, inst: &InstKind) -> &mut Self {
        let module = self.module;
        if let Some(dst) = inst.dst() {
            self.operand(dst).text(" = ");
        }
        match *inst {
            InstKind::Mov { src, .. } => self.text("mov ").operand(src),
            InstKind::Unary { op, arg, .. } => self.text(op.name()).text(" ").operand(arg),
            InstKind::Binary { op, lhs, rhs, .. } => {
                self.text(op.name()).text(" ").operand(lhs).text(", ").operand(rhs)
            }
            InstKind::Select { cond, then, otherwise, .. } => {
                self.text("select ").list([cond, then, otherwise], Self::operand)
            }
            InstKind::Load { array, index, .. } => self.text("load ").element(array, index),
            InstKind::Store { array, index, value } => {
                self.text("store ").element(array, index).text(", ").operand(value)
            }
            InstKind::LoadGlobal { global, .. } => self.text("load @").text(&module.globals[global].name),
            InstKind::StoreGlobal { global, value } => {
                self.text("store @").text(&module.globals[global].name).text(", ").operand(value)
            }
            InstKind::Call { callee, ref args, .. } => {
                self.text("call @").text(module.callee_name(callee)).text("(");
                self.list(args.iter().copied(), Self::operand).text(")")
            }
            InstKind::GetC { .. } => self.text("getc"),
            InstKind::PutC { value } => self.text("putc ").operand(value),
            InstKind::PutF { value } => self.text("putf ").operand(value),
        }
    }

    fn element(&mut self, array: ArrayId, index: Operand) -> &mut Self {
        let module = self.module;
        self.text("@").text(&module.arrays[array].name).text("[").operand(index).text("]")
    }

    pub fn terminator(&mut self, terminator: &Terminator) -> &mut Self {
        match *terminator {
            Terminator::Jump(target) => self.text("jump ").label(target),
            Terminator::Branch { cond, then, otherwise } => {
                self.text("branch ").operand(cond).text(", ").label(then).text(", ").label(otherwise)
            }
            Terminator::Switch(Switch { value, ref cases, default }) => {
                self.text("switch ").operand(value).text(", ").label(default).text(" [");
                self.list(cases, |p, &(key, target)| p.number(key).text(": ").label(target)).text("]")
            }
            Terminator::Return(None) => self.text("return"),
            Terminator::Return(Some(value)) => self.text("return ").operand(value),
            Terminator::Exit(status) => self.text("exit ").operand(status),
            Terminator::Trap(ref reason) => self.text("trap ").quoted(reason),
        }
    }
}
