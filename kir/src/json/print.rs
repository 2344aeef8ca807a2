//! Writes a module with one item or instruction on each line, so that people and `diff` can read it too.

use serde::Serialize;

use super::shape::{self, Constant, Instruction, Literal, from_loc};
use crate::ir::*;

pub fn print(module: &Module) -> String {
    let mut out = Writer(Vec::new());
    out.text("{\"kir\":").value(shape::VERSION);
    out.text(",\n\"entry\":").value(module.entry.map(|id| module.functions[id].name.as_str()));
    out.text(",\n\"sources\":").lines(1, &module.sources, |out, Source { path, first_line }| {
        out.value(shape::Source { path: path.clone(), first_line: *first_line })
    });
    out.text(",\n\"externs\":").lines(1, &module.externs, |out, item| out.value(external(item)));
    out.text(",\n\"globals\":").lines(1, &module.globals, |out, Global { name, initial, per_thread }| {
        let initial = Constant::of(*initial, module);
        out.value(shape::Global { name: name.to_string(), initial, per_thread: *per_thread })
    });
    out.text(",\n\"arrays\":").lines(1, &module.arrays, |out, item| out.value(array(item, module)));
    out.text(",\n\"functions\":").lines(1, &module.functions, |out, function| {
        Code { module, function, names: LocalNames::of(function) }.write(out)
    });
    out.text("}\n");
    String::from_utf8(out.0).expect("JSON is UTF-8")
}

struct Writer(Vec<u8>);

impl Writer {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn value(&mut self, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.0, &value).expect("these values can all be written to memory");
        self
    }

    /// A list, with each item on a new line.
    fn lines<T>(
        &mut self,
        depth: usize,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.text("[");
        for (index, item) in items.into_iter().enumerate() {
            self.text(if index == 0 { "\n" } else { ",\n" }).0.extend(std::iter::repeat_n(b' ', 2 * depth));
            each(self, item);
        }
        self.text("]")
    }
}

fn external(item: &Extern) -> shape::Extern {
    shape::Extern {
        name: item.name.to_string(),
        params: item.params.iter().map(|param| param.name().into()).collect(),
        results: item.result.iter().map(|ty| ty.name().into()).collect(),
        import: item.import.as_ref().map(|Import { module, name }| [module, name].map(Name::to_string)),
        loc: from_loc(item.loc),
    }
}

fn array(array: &Array, module: &Module) -> shape::Array {
    let digits = array.initial.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let hex = digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]));
    let values = array.initial_values().map(|value| Constant::of(value, module));
    shape::Array {
        name: array.name.to_string(),
        element: array.element.name().into(),
        length: array.len,
        max_length: Some(array.max_len),
        member: array.export.as_ref().map(Name::to_string),
        initial: (array.element != Element::U8).then(|| values.collect()),
        hex: (array.element == Element::U8).then(|| hex.collect()),
    }
}

/// Those that it mentions, in that order and not by index, so that printing what was read changes nothing.
fn registers(function: &Function) -> Vec<Reg> {
    let mut mentions: Vec<Reg> = function.params().collect();
    for block in &function.blocks {
        for inst in &block.insts {
            inst.kind.for_each_use(|reg| mentions.push(reg));
            mentions.extend(inst.kind.dsts());
        }
        block.terminator.for_each_use(|reg| mentions.push(reg));
    }
    let mut is_new = vec![true; function.regs.len()];
    mentions.retain(|reg| std::mem::take(&mut is_new[reg.index()]));
    mentions
}

struct Code<'m> {
    module: &'m Module,
    function: &'m Function,
    names: LocalNames,
}

impl Code<'_> {
    fn write<'w>(&self, out: &'w mut Writer) -> &'w mut Writer {
        let Self { function, names, .. } = self;
        let params: Vec<_> = function.params().map(|param| names.regs[param].as_str()).collect();
        let results: Vec<_> = function.results.iter().map(|ty| ty.name()).collect();
        out.text("{\"name\":").value(function.name.as_str());
        out.text(",\"params\":").value(params).text(",\"results\":").value(results);
        match &function.export {
            Some(Export::C(symbol)) => out.text(",\"export\":").value(symbol.as_str()),
            Some(Export::Member(name)) => out.text(",\"member\":").value(name.as_str()),
            None => out,
        };
        if let Some(loc) = from_loc(function.loc) {
            out.text(",\"loc\":").value(loc);
        }
        out.text(",\n   \"registers\":{");
        for (index, reg) in registers(function).into_iter().enumerate() {
            let (name, ty) = (names.regs[reg].as_str(), function.regs[reg].ty.name());
            out.text(if index == 0 { "" } else { "," }).value(name).text(":").value(ty);
        }
        out.text("},\n   \"blocks\":").lines(2, function.blocks.iter_enumerated(), |out, (id, block)| {
            let insts = block.insts.iter().map(|inst| self.inst(inst));
            out.text("{\"label\":").value(names.blocks[id].as_str()).text(",\"instructions\":");
            out.lines(3, insts.chain([self.terminator(block)]), Writer::value).text("}")
        });
        out.text("}")
    }

    fn operand(&self, operand: Operand) -> shape::Operand {
        match operand {
            Operand::Reg(reg) => shape::Operand::Register(self.names.regs[reg].to_string()),
            Operand::Const(value) => shape::Operand::Constant(Constant::of(value, self.module)),
        }
    }

    fn inst(&self, Inst { kind, loc }: &Inst) -> Instruction {
        let dsts = kind.dsts().iter().map(|&dst| self.names.regs[dst].to_string()).collect();
        let mut out = Instruction { dsts, loc: from_loc(*loc), ..Instruction::default() };
        kind.for_each_operand(|&operand| out.args.push(self.operand(operand)));
        kind.for_each_item(&mut |item| match item {
            Item::Array(_) => out.arrays.push(self.module.item_name(item).into()),
            Item::Global(_) => out.global = Some(self.module.item_name(item).into()),
            Item::Func(_) | Item::Extern(_) => {}
        });
        match *kind {
            InstKind::LoadBytes { view, offset, .. } => {
                (out.view, out.offset) = (Some(view.name().into()), Some(offset))
            }
            InstKind::StoreBytes(ref store) => {
                (out.view, out.offset) = (Some(store.view.name().into()), Some(store.offset))
            }
            InstKind::Call(ref call) => self.name_callee(call, &mut out),
            _ => {}
        }
        Instruction { op: kind.op_name().into(), ..out }
    }

    fn name_callee(&self, call: &Call, out: &mut Instruction) {
        match call.callee {
            Callee::Func(id) => out.callee = Some(self.module.item_name(Item::Func(id)).into()),
            Callee::Extern(id) => out.callee = Some(self.module.item_name(Item::Extern(id)).into()),
            Callee::Host(host) => out.callee = Some(host.name().into()),
            // The reference comes first, as in the text.
            Callee::Indirect => out.args.rotate_right(1),
        }
    }

    fn terminator(&self, Block { terminator, terminator_loc, .. }: &Block) -> Instruction {
        let mut out = Instruction {
            args: terminator.operands().iter().map(|&operand| self.operand(operand)).collect(),
            labels: terminator.successors().map(|target| self.names.blocks[target].to_string()).collect(),
            loc: from_loc(*terminator_loc),
            ..Instruction::default()
        };
        match terminator {
            Terminator::Switch(switch) => {
                out.keys = Some(switch.cases.iter().map(|(key, _)| Literal(key.to_string())).collect());
            }
            Terminator::TailCall(call) => self.name_callee(call, &mut out),
            Terminator::Trap(trap) => {
                out.reason = Some(trap.reason.clone());
                out.names = trap.names.iter().map(|name| name.to_string()).collect();
            }
            Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Return(_) | Terminator::Exit(_) => {
            }
        }
        Instruction { op: terminator.op_name().into(), ..out }
    }
}
