//! Machine IR as text, for the views and the comments in assembly.

use kir::ir::{self, Const, FuncId, LocalNames, Module};

use super::description::Machine;
use super::facts::Facts;
use super::mir::{Arg, BlockId, Colours, Function, Helper, Inst, Name, Op, Origin, Reg, Target};

/// A long chain of copies may share a slot, and each use of it would list them all.
const MAX_NAMES_OF_SLOT: usize = 6;

pub struct Printer<'a> {
    pub module: &'a Module,
    names: LocalNames,
    /// How many registers the calls of kernels have added, which have no names in KIR.
    added_count: u32,
    /// Goes before the number of a value that KIR does not have. No name of KIR's looks the same.
    prefix: String,
}

pub fn constant(value: Const) -> String {
    value.as_float().map_or_else(|| value.int().to_string(), |value| format!("{value:?}"))
}

impl<'a> Printer<'a> {
    pub fn new(facts: &Facts<'a>, id: FuncId) -> Self {
        let (source, written) = (&facts.module.functions[id], &facts.written.functions[id]);
        let (mut names, added_count) =
            (LocalNames::of(source), (source.regs.len() - written.regs.len()) as u32);
        if added_count > 0 {
            names.regs = LocalNames::of(written).regs;
        }
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        let mut prefix = String::from("t");
        while names.regs.iter().any(|name| name.strip_prefix(&prefix).is_some_and(is_number)) {
            prefix.push('_');
        }
        Self { module: facts.module, names, added_count, prefix }
    }

    pub fn origin(&self, origin: Origin) -> String {
        match origin {
            Origin::Kir(reg) => match self.names.regs.get(reg) {
                Some(name) => format!("%{name}"),
                None => format!("%{}{}", self.prefix, reg.index() - self.names.regs.len() + 1),
            },
            Origin::Tile(number) => format!("%{}{}", self.prefix, self.added_count + number),
        }
    }

    /// KIR's names have no `'`, so a piece is never taken for another variable.
    pub fn name(&self, Name { origin, piece }: Name) -> String {
        if piece == 1 { self.origin(origin) } else { format!("{}'{piece}", self.origin(origin)) }
    }

    pub fn reg<O>(&self, function: &Function<O>, reg: Reg) -> String {
        self.name(function.regs[reg].name)
    }

    fn slot<O>(&self, function: &Function<O>, slot: u32) -> String {
        let (values, mut names) = (&function.slots[slot as usize].values, Vec::new());
        for name in values.iter().take(MAX_NAMES_OF_SLOT).map(|name| self.origin(name.origin)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names.extend((values.len() > MAX_NAMES_OF_SLOT).then(|| "...".into()));
        format!("slot{slot}({})", names.join(" "))
    }

    pub fn block<O>(&self, function: &Function<O>, block: BlockId) -> &str {
        let own = if block.index() == 0 { "start" } else { "switch" };
        function.blocks[block].source.map_or(own, |block| &self.names.blocks[block])
    }

    pub fn inst<M: Machine>(&self, function: &Function<M::Op>, inst: &Inst<M::Op>) -> String {
        self.spell::<M>(function, inst, |arg| self.arg(function, arg))
    }

    /// With the machine's registers in place of the names of values.
    pub fn allocated<M: Machine>(
        &self,
        function: &Function<M::Op>,
        inst: &Inst<M::Op>,
        colours: &Colours,
    ) -> String {
        self.spell::<M>(function, inst, |arg| match arg {
            Arg::Slot(slot) => format!("slot{slot}"),
            _ => self.operand(function, arg, |reg| M::register_name(colours[reg])),
        })
    }

    fn spell<M: Machine>(
        &self,
        function: &Function<M::Op>,
        inst: &Inst<M::Op>,
        arg: impl Fn(Arg) -> String,
    ) -> String {
        let args: Vec<_> = inst.args.iter().copied().map(&arg).collect();
        let dst = inst.dst.map_or(String::new(), |dst| arg(dst) + " = ");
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

    pub fn arg<O>(&self, function: &Function<O>, arg: Arg) -> String {
        self.operand(function, arg, |reg| self.reg(function, reg))
    }

    fn operand<O>(&self, function: &Function<O>, arg: Arg, name: impl Fn(Reg) -> String) -> String {
        let array = |array: ir::ArrayId| &self.module.arrays[array].name;
        match arg {
            Arg::Reg(reg) => name(reg),
            Arg::Indexed(place, index) => {
                let (place, index) = (function.tables.place(place), name(index));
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
            Arg::Slot(slot) => self.slot(function, slot),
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
