//! Where the high halves are kept. What always has a high half of zero keeps none.

use crate::analysis::Ranges;
use crate::ir::*;
use crate::legalise::job::{Carriers, Job};

pub(super) struct Places {
    pub globals: IndexVec<GlobalId, Option<GlobalId>>,
    /// The program's own array has the low halves, and is the one whose length counts.
    pub arrays: IndexVec<ArrayId, Option<ArrayId>>,
    /// For each parameter, whether its high half follows it.
    pub params: IndexVec<FuncId, Vec<bool>>,
    /// The global that carries the high half of each result.
    pub results: IndexVec<FuncId, Vec<Option<GlobalId>>>,
    /// Eight bytes, through which the bits of a float go.
    scratch: Option<ArrayId>,
}

fn has_high(ty: Type, bits: u8) -> bool {
    ty == Type::I64 && bits > 32
}

pub(super) fn halves(value: Const) -> [Const; 2] {
    [0, 32].map(|shift| Const::from_bits(Type::I32, value.bits() >> shift))
}

impl Places {
    /// Also halves the module's globals and arrays.
    pub fn new(job: &mut Job, ranges: &Ranges) -> Self {
        let ids = job.module.globals.indices();
        let global = |id: GlobalId| {
            let Global { name, initial, .. } = job.module.globals[id].clone();
            let [low, high] = (initial.ty() == Type::I64).then(|| halves(initial))?;
            job.module.globals[id].initial = low;
            (ranges.global_bits(id) > 32).then(|| job.add_global(&format!("{name}.high"), high))
        };
        let globals = ids.map(global).collect();

        // Both arrays of a `copy` must have the same halves.
        let copies = job.module.functions.iter().flat_map(Function::insts);
        let copies = copies.filter_map(|inst| {
            if let InstKind::Copy(copy) = &inst.kind { Some([copy.to, copy.from]) } else { None }
        });
        let copied: rustc_hash::FxHashSet<_> = copies.flatten().collect();
        let ids = job.module.arrays.indices();
        let array = |id: ArrayId| {
            let array = Some(&mut job.module.arrays[id]).filter(|array| array.element == Element::I64)?;
            let (lows, highs): (Vec<_>, Vec<_>) =
                array.initial_values().map(|value| halves(value).into()).unzip();
            array.element = Element::I32;
            array.set_initial_values(lows);
            let (name, len, max_len) = (format!("{}.high", array.name), array.len, array.max_len);
            (ranges.element_bits(id) > 32 || copied.contains(&id)).then(|| {
                let high = job.add_table(&name, Element::I32, highs);
                (job.module.arrays[high].len, job.module.arrays[high].max_len) = (len, max_len);
                high
            })
        };
        let arrays = ids.map(array).collect();

        let (mut carriers, mut params, mut results) =
            (Carriers::new("high"), IndexVec::new(), IndexVec::new());
        for id in job.module.functions.indices() {
            let function = &job.module.functions[id];
            params.push(function.params().map(|param| Self::has_high(ranges, id, function, param)).collect());
            let types = function.results.iter().zip(ranges.result_bits(&job.module, id));
            let wanted: Vec<_> = types.map(|(&ty, bits)| has_high(ty, bits)).collect();
            let globals = carriers
                .of(job, vec![Type::I32; wanted.iter().rposition(|&it| it).map_or(0, |last| last + 1)]);
            results.push(
                wanted.iter().enumerate().map(|(at, &is_wanted)| is_wanted.then(|| globals[at])).collect(),
            );
        }
        Self { globals, arrays, params, results, scratch: None }
    }

    pub fn has_high(ranges: &Ranges, id: FuncId, function: &Function, reg: Reg) -> bool {
        has_high(function.regs[reg].ty, ranges.bits(id, reg.into()))
    }

    pub fn scratch(&mut self, job: &mut Job) -> ArrayId {
        *self.scratch.get_or_insert_with(|| job.add_table("bits", Element::U8, vec![Const::i64(0); 8]))
    }
}
