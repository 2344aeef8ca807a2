//! The printer. It appends to a string by hand, since `fmt` would be most of `kfront`'s time.

use std::{fmt, io};

use crate::ir::*;
use crate::verify::Program;

const ITEMS_PER_LINE: usize = 16;
const BYTES_PER_STRING: usize = 64;
/// How much text [`write`] gathers before it hands it on.
const CHUNK_BYTES: usize = 1 << 16;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print(self))
    }
}

pub fn print(module: &Module) -> String {
    let mut printer = Printer::new(module);
    printer.declarations();
    module.functions.iter().for_each(|function| printer.function(function));
    printer.out
}

/// As [`print`], without holding the whole text in memory.
pub fn write(module: &Module, sink: &mut dyn io::Write) -> io::Result<()> {
    write_with(Printer::new(module), sink)
}

/// For a backend on protocol 1, which knows only one NaN.
pub fn write_with_one_nan(module: &Module, sink: &mut dyn io::Write) -> io::Result<()> {
    write_with(Printer { nans: Nans::Nothing, ..Printer::new(module) }, sink)
}

fn write_with(mut printer: Printer, sink: &mut dyn io::Write) -> io::Result<()> {
    printer.declarations();
    for function in &printer.module.functions {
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
/// `module` has the name of a function that is referred to.
pub fn push_const(out: &mut String, module: &Module, value: Const) {
    let ty = value.ty();
    match (ty, value.as_float()) {
        (Type::Func, _) => match value.as_func() {
            Some(id) => out.extend(["@", &module.functions[id].name]),
            None => out.push_str("null"),
        },
        (_, None) => out.push_str(itoa::Buffer::new().format(value.int())),
        _ if value == Const::f64(f64::NAN) || value == Const::f32(f32::NAN) => out.push_str("nan"),
        (_, Some(number)) if number.is_nan() => return out.push_str(&format!("{:#x}:{ty}", value.bits())),
        // Most constants are small whole numbers, which need no search for the fewest digits.
        (_, Some(number)) if f64::from(number as i32).to_bits() == number.to_bits() => {
            out.push_str(itoa::Buffer::new().format(number as i32));
            out.push_str(".0");
        }
        (Type::F32, Some(number)) => out.push_str(ryu::Buffer::new().format(number as f32)),
        (_, Some(number)) => out.push_str(ryu::Buffer::new().format(number)),
    }
    if ty.width() == 32 {
        out.extend([":", ty.name()]);
    }
}

/// How much the text tells of a NaN.
#[derive(Clone, Copy, PartialEq)]
enum Nans {
    Bits,
    /// All that `kir 1` can say.
    Sign,
    Nothing,
}

/// Prints modules, and single instructions for traces and for comments in generated code.
pub struct Printer<'m> {
    module: &'m Module,
    nans: Nans,
    pub names: LocalNames,
    pub out: String,
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, nans: Nans::Bits, names: LocalNames::default(), out: String::new() }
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
            Operand::Const(value)
                if self.nans != Nans::Bits
                    && let Some(nan) = value.as_float().filter(|number| number.is_nan()) =>
            {
                self.out.push_str(if self.nans == Nans::Sign && nan.is_sign_negative() {
                    "-nan"
                } else {
                    "nan"
                })
            }
            Operand::Const(value) => push_const(&mut self.out, self.module, value),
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

    /// Nothing, or the arrow and the types.
    pub fn results(&mut self, types: &[Type]) -> &mut Self {
        match types {
            [] => self,
            [only] => self.text(" -> ").text(only.name()),
            _ => self.text(" -> (").list(types, |p, ty| p.text(ty.name())).text(")"),
        }
    }

    /// Everything before the first function.
    pub fn declarations(&mut self) {
        let (module, version) = (self.module, self.module.version());
        if version == 1 && self.nans == Nans::Bits {
            self.nans = if module.shows_nans() { Nans::Sign } else { Nans::Nothing };
        }
        self.text("kir ").number(version).text("\n");
        for source in &module.sources {
            self.text("source ").quoted(&source.path);
            if source.first_line != 1 {
                self.text(" from ").number(source.first_line);
            }
            self.text("\n");
        }
        if let Some(entry) = module.entry {
            self.text("entry @").text(&module.functions[entry].name).text("\n");
        }
        for item in &module.externs {
            self.text("extern @")
                .text(&item.name)
                .text("(")
                .list(&item.params, |p, param| p.text(param.name()));
            self.text(")").results(item.result.as_slice());
            if let Some(Import { module, name }) = &item.import {
                self.text(" import ").quoted(module).text(" ").quoted(name);
            }
            self.location(item.loc).text("\n");
        }
        for global in &module.globals {
            self.text("global @").text(&global.name).text(": ").text(global.initial.ty().name());
            self.text(" = ").operand(global.initial).text(if global.per_thread {
                " per_thread\n"
            } else {
                "\n"
            });
        }
        module.arrays.iter().for_each(|array| self.array(array));
    }

    fn array(&mut self, array: &Array) {
        self.text("array @").text(&array.name).text(": [").text(array.element.name());
        self.text("; ").number(array.len);
        if array.can_grow() {
            self.text("..").number(array.max_len);
        }
        self.text("]");
        if let Some(name) = &array.export {
            self.text(" export ").quoted(name);
        }
        match array.element {
            _ if array.initial.is_empty() => self,
            Element::U8 if array.initial.len() <= BYTES_PER_STRING => self.text(" = ").bytes(&array.initial),
            Element::U8 => {
                self.text(" = [\n");
                array
                    .initial
                    .chunks(BYTES_PER_STRING)
                    .for_each(|line| _ = self.text("    ").bytes(line).text(",\n"));
                self.text("]")
            }
            _ => self.text(" = [").list(array.initial_values(), Self::operand).text("]"),
        }
        .text("\n");
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
        self.out.push('"');
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.out.extend(['\\', byte.into()]),
                b'\n' => self.out.push_str("\\n"),
                b' '..=b'~' => self.out.push(byte.into()),
                _ => self.out.extend(['\\', 'x', digit(byte >> 4), digit(byte & 15)]),
            }
        }
        self.text("\"")
    }

    pub fn function(&mut self, function: &Function) {
        self.names.assign(function);
        self.text("\nfunc @").text(&function.name).text("(");
        self.list(function.params(), |p, param| p.typed(function, param)).text(")");
        self.results(&function.results);
        match &function.export {
            Some(Export::C(symbol)) => self.text(" export ").text(symbol),
            Some(Export::Member(name)) => self.text(" export ").quoted(name),
            None => self,
        };
        self.location(function.loc).text(" {\n");
        for index in 0..self.names.read_first.len() {
            let reg = self.names.read_first[index];
            self.text("  var ").typed(function, reg).text("\n");
        }
        for (id, block) in function.blocks.iter_enumerated() {
            self.label(id).text(":\n");
            for inst in &block.insts {
                self.text("  ").inst(function, &inst.kind).location(inst.loc).text("\n");
            }
            self.text("  ").terminator(&block.terminator).location(block.terminator_loc).text("\n");
        }
        self.text("}\n");
    }

    /// `function` gives the types of the registers.
    pub fn inst(&mut self, function: &Function, inst: &InstKind) -> &mut Self {
        if !inst.dsts().is_empty() {
            for (index, &dst) in inst.dsts().iter().enumerate() {
                self.text(if index > 0 { ", " } else { "" }).operand(dst);
            }
            self.text(" = ");
        }
        match *inst {
            InstKind::Mov { src, .. } => self.text("mov ").operand(src),
            InstKind::Unary { op, arg, .. } => self.text(op.name()).text(" ").operand(arg),
            InstKind::Binary { op, lhs, rhs, .. } => {
                self.text(op.name()).text(" ").operand(lhs).text(", ").operand(rhs)
            }
            InstKind::Select(ref select) => {
                self.text("select ").list([select.cond, select.then, select.otherwise], Self::operand)
            }
            InstKind::Load { array, index, .. } => self.text("load ").place(array, index, 0),
            InstKind::Store { array, index, value, .. } => {
                self.text("store ").place(array, index, 0).text(", ").operand(value)
            }
            InstKind::LoadBytes { view, array, index, offset, .. } => {
                self.text("load.").text(view.name()).text(" ").place(array, index, offset)
            }
            InstKind::StoreBytes(ref store) => {
                self.text("store.").text(store.view.name()).text(" ");
                self.place(store.array, store.index, store.offset).text(", ").operand(store.value)
            }
            InstKind::LoadGlobal { global, .. } => self.text("load ").item(Item::Global(global)),
            InstKind::StoreGlobal { global, value } => {
                self.text("store ").item(Item::Global(global)).text(", ").operand(value)
            }
            InstKind::Len { array, .. } => self.text("len ").item(Item::Array(array)),
            InstKind::Grow { array, count, .. } => {
                self.text("grow ").item(Item::Array(array)).text(", ").operand(count)
            }
            InstKind::Copy(ref copy) => {
                self.text("copy ").place(copy.to, copy.to_index, 0).text(", ");
                self.place(copy.from, copy.from_index, 0).text(", ").operand(copy.count)
            }
            InstKind::Fill(ref fill) => {
                self.text("fill ").place(fill.array, fill.index, 0).text(", ");
                self.list([fill.value, fill.count], Self::operand)
            }
            InstKind::Call(ref call) => match call.callee {
                Callee::Func(_) | Callee::Extern(_) => self.text("call ").call(call),
                Callee::Host(_) => self.text("host ").call(call),
                Callee::Indirect => {
                    self.text("call ").call(call).results(&function.signature_of(call, false).results)
                }
            },
            InstKind::GetC { .. } => self.text("getc"),
            InstKind::PutC { value } => self.text("putc ").operand(value),
            InstKind::PutF { value } => self.text("putf ").operand(value),
        }
    }

    /// The callee and the arguments.
    fn call(&mut self, call: &Call) -> &mut Self {
        let module = self.module;
        let params: &[Param] = match call.callee {
            Callee::Func(_) | Callee::Indirect => &[],
            Callee::Extern(id) => &module.externs[id].params,
            Callee::Host(host) => host.params(),
        };
        match (call.callee, call.reference()) {
            (Callee::Func(id), _) => self.item(Item::Func(id)),
            (Callee::Extern(id), _) => self.item(Item::Extern(id)),
            (Callee::Host(host), _) => self.text(host.name()),
            (Callee::Indirect, Some(Operand::Const(value))) => self.text("(").operand(value).text(")"),
            (Callee::Indirect, reference) => self.list(reference, Self::operand),
        };
        let mut arrays = call.arrays.iter();
        self.text("(").list(call.args().iter().enumerate(), |p, (index, &arg)| {
            match (params.get(index) == Some(&Param::Ptr)).then(|| arrays.next()).flatten() {
                Some(&array) => p.place(array, arg, 0),
                None => p.operand(arg),
            }
        });
        self.text(")")
    }

    fn item(&mut self, item: Item) -> &mut Self {
        let module = self.module;
        self.text("@").text(module.item_name(item))
    }

    fn place(&mut self, array: ArrayId, index: Operand, offset: u32) -> &mut Self {
        self.item(Item::Array(array)).text("[").operand(index);
        if offset > 0 {
            self.text(" + ").number(offset);
        }
        self.text("]")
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
            Terminator::Return(ref values) => {
                self.text("return");
                for (index, &value) in values.iter().enumerate() {
                    self.text(if index > 0 { ", " } else { " " }).operand(value);
                }
                self
            }
            Terminator::TailCall(ref call) => self.text("tailcall ").call(call),
            Terminator::Exit(status) => self.text("exit ").operand(status),
            Terminator::Trap(ref trap) if trap.values.is_empty() => self.text("trap ").quoted(&trap.reason),
            Terminator::Trap(ref trap) => {
                let named: Vec<_> = trap.names.iter().zip(&trap.values).collect();
                self.text("trap ").quoted(&trap.reason).text(" [");
                self.list(&named, |p, &(name, &value)| p.text(name).text(": ").operand(value)).text("]")
            }
        }
    }
}
