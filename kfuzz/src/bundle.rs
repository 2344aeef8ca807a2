//! Many programs in one, so that a compiler that is slow to start is started once for all.
//!
//! The entry point reads a byte, runs the member with that number, and does so again until the byte
//! names none. Members keep their own globals and arrays, so each may run once in a process.
//! Functions that they start with alike, such as a generator's prelude, are there only once.

use kir::Program;
use kir::ir::*;
use kir::verify::MAX_INITIAL_BYTES;

/// Leaves room for what the legaliser and a target's runtime add.
const MAX_BYTES: u64 = MAX_INITIAL_BYTES - (16 << 20);

#[derive(Default)]
pub struct Bundle {
    module: Module,
    entries: Vec<FuncId>,
}

impl Bundle {
    /// Gives the byte that selects `member`, unless there is no room for it.
    pub fn add(&mut self, member: &Program) -> Option<u8> {
        let (number, entry) = (u8::try_from(self.entries.len()).ok()?, member.entry?);
        let module = &mut self.module;
        let bytes =
            module.arrays.iter().chain(&member.arrays).map(|array| array.len * array.element.size() as u64);
        if number > 0 && bytes.sum::<u64>() > MAX_BYTES {
            return None;
        }
        let (functions, globals, arrays) =
            (module.functions.len(), module.globals.len(), module.arrays.len());
        let shared = shared_prefix(module, member);
        let place = |id: FuncId| if id < shared { id } else { id + functions - shared };
        let renumber = &mut |item: ItemMut| match item {
            ItemMut::Func(id) => *id = place(*id),
            ItemMut::Global(id) => *id += globals,
            ItemMut::Array(id) => *id += arrays,
            ItemMut::Extern(id) => {
                let wanted = &member.externs[*id];
                let known = module.externs.position(|item| item.name == wanted.name);
                *id = known.unwrap_or_else(|| module.externs.push(wanted.clone()));
            }
        };
        let renamed = |name: &Name| Name::from(format!("p{number}.{name}"));
        for global in &member.globals {
            let mut global = Global { name: renamed(&global.name), ..*global };
            global.initial.for_each_item_mut(renumber);
            module.globals.push(global);
        }
        for array in &member.arrays {
            let mut array = Array { name: renamed(&array.name), ..array.clone() };
            array.for_each_item_mut(renumber);
            module.arrays.push(array);
        }
        for function in member.functions.iter().skip(shared) {
            let mut function = Function { name: renamed(&function.name), export: None, ..function.clone() };
            function.for_each_item_mut(renumber);
            module.functions.push(function);
        }
        // Or else compilers inline every member into the entry point, and take twice as long over that.
        module.functions[place(entry)].export = Some(Export::C(format!("member{number}").into()));
        self.entries.push(place(entry));
        Some(number)
    }

    pub fn finish(mut self) -> Program {
        let mut main = Function::new("main", None);
        let (next, done) = (main.add_block("next"), main.add_block("done"));
        let inst = |kind| Inst { kind, loc: Loc::NONE };
        let mut cases = Vec::new();
        for (number, &entry) in (0..).zip(&self.entries) {
            let block = main.add_block("member");
            main.blocks[block].insts.push(inst(InstKind::call(Callee::Func(entry), None, None)));
            main.blocks[block].terminator = Terminator::Jump(next);
            cases.push((number, block));
        }
        let number = main.add_reg(Type::I64, "number");
        main.blocks[next].insts.push(inst(InstKind::GetC { dst: number }));
        main.blocks[next].terminator =
            Terminator::Switch(Switch { value: number.into(), cases, default: done });
        self.module.entry = Some(self.module.functions.push(main));
        Program::made_by("bundling", self.module)
    }
}

/// How many of the member's first functions the bundle has already. They use nothing but each other.
fn shared_prefix(bundle: &Module, member: &Module) -> usize {
    let is_shared = |(known, (id, function)): &(&Function, (FuncId, &Function))| {
        let mut is_closed = true;
        function.for_each_item(&mut |item| is_closed &= matches!(item, Item::Func(callee) if callee <= *id));
        is_closed && Function { name: known.name.clone(), ..(*function).clone() } == **known
    };
    bundle.functions.iter().zip(member.functions.iter_enumerated()).take_while(is_shared).count()
}
