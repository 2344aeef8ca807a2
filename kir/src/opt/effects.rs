//! What each instruction and each function may do besides giving a value.

use std::ops::{BitAnd, BitOr};

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use crate::ir::{ArrayId, Callee, Const, Element, ExternId, FuncId, GlobalId, IndexVec, Signature};
use crate::ssa::{self, InstKind, Terminator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    pub const NONE: Self = Self(0);
    /// Reads a global, an array or an array's length.
    pub const READS: Self = Self(1);
    /// Changes any of those.
    pub const WRITES: Self = Self(2);
    pub const INPUT_OUTPUT: Self = Self(4);
    /// May trap, exit, or go on for ever. Every loop and all recursion count as that.
    pub const MAY_NOT_RETURN: Self = Self(8);
    pub const ALL: Self = Self(15);

    pub fn has_any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    /// Whether the work can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        !self.has_any(Self::WRITES | Self::INPUT_OUTPUT | Self::MAY_NOT_RETURN)
    }

    /// Whether, once it has given a result, it would give the same again and do nothing more.
    pub fn is_repeatable(self) -> bool {
        !self.has_any(Self::READS | Self::WRITES | Self::INPUT_OUTPUT)
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Effects {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// What a pass over one function may know of the rest of the module. All of it is worked out from the
/// module, and a pass that may renumber anything has it worked out again.
pub(super) struct Facts {
    pub has_exports: bool,
    functions: IndexVec<FuncId, Effects>,
    /// The size of each function with that of the callee of each of its calls, which bounds the time of one
    /// that has no loop.
    costs: IndexVec<FuncId, usize>,
    /// The [`global_bit`] of each global that each function may write.
    globals_written: IndexVec<FuncId, u64>,
    externs: IndexVec<ExternId, Effects>,
    /// The value of each global that nothing writes.
    constants: IndexVec<GlobalId, Option<Const>>,
    global_bits: IndexVec<GlobalId, u8>,
    arrays: IndexVec<ArrayId, ArrayFacts>,
    /// Of the functions that an indirect call may reach.
    signatures: FxHashMap<FuncId, Signature>,
}

/// Stands for a global in a set. Several may have the same.
pub(super) fn global_bit(global: GlobalId) -> u64 {
    1 << (global.raw() % u64::BITS)
}

struct ArrayFacts {
    element: Element,
    fixed_len: Option<u64>,
    element_bits: u8,
    never_traps: bool,
    /// The initial bytes, if it is a table.
    table: Option<Vec<u8>>,
}

impl Facts {
    pub fn of(module: &ssa::Module) -> Self {
        // A foreign function can do anything, since it can call an exported one.
        let externs = module.externs.iter();
        let externs =
            externs.map(|item| if item.is_portable() { Effects::NONE } else { Effects::ALL }).collect();
        let functions = index_vec![Effects::NONE; module.functions.len()];
        let global_bits = module.globals.iter().map(|global| global.bits).collect();
        let array = |&ssa::Array { ref declared, element_bits, never_traps, is_table }| {
            let table = is_table.then(|| declared.initial.clone());
            let fixed_len = (!declared.can_grow()).then_some(declared.len);
            ArrayFacts { element: declared.element, fixed_len, element_bits, never_traps, table }
        };
        let calls = module.call_graph();
        let signatures =
            calls.indirect_targets.iter().map(|&id| (id, module.functions[id].signature())).collect();
        let arrays = module.arrays.iter().map(array).collect();
        let has_exports = module.functions.iter().any(|function| function.header.export.is_some());
        let costs = index_vec![0; module.functions.len()];
        let globals_written = index_vec![0; module.functions.len()];
        let constants = module
            .globals
            .iter()
            .map(|global| global.is_constant.then_some(global.declared.initial))
            .collect();
        let mut facts = Self {
            has_exports,
            functions,
            costs,
            globals_written,
            constants,
            externs,
            global_bits,
            arrays,
            signatures,
        };
        for members in calls.components.bottom_up() {
            let (mut effects, mut written) = (Effects::NONE, 0);
            for &id in members {
                let body = &module.functions[id];
                let below = calls.callees[id].iter().map(|&callee| facts.costs[callee]);
                facts.costs[id] = below.fold(body.size(), usize::saturating_add);
                let stops = |block: &ssa::Block| {
                    matches!(block.terminator, Terminator::Exit(_) | Terminator::Trap(_))
                };
                if calls.is_recursive(id) || body.has_cycle() || body.blocks.iter().any(stops) {
                    effects = effects | Effects::MAY_NOT_RETURN;
                }
                for block in &body.blocks {
                    for inst in &block.insts {
                        (effects, written) = (
                            effects | facts.effects(&inst.kind),
                            written | facts.globals_written(&inst.kind),
                        );
                    }
                    if let Terminator::TailCall(call) = &block.terminator {
                        (effects, written) =
                            (effects | facts.of_callee(call.callee), written | facts.written_by(call.callee));
                    }
                }
                if body.unconverted.is_some() {
                    (effects, written) = (Effects::ALL, u64::MAX);
                }
            }
            members
                .iter()
                .for_each(|&id| (facts.functions[id], facts.globals_written[id]) = (effects, written));
        }
        facts
    }

    pub fn constant(&self, global: GlobalId) -> Option<Const> {
        self.constants[global]
    }

    /// The [`global_bit`] of each global that `inst` may write.
    pub fn globals_written(&self, inst: &InstKind) -> u64 {
        match *inst {
            InstKind::StoreGlobal { global, .. } => global_bit(global),
            InstKind::Call(ref call) => self.written_by(call.callee),
            _ => 0,
        }
    }

    fn written_by(&self, callee: Callee) -> u64 {
        match callee {
            Callee::Func(id) => self.globals_written[id],
            _ if self.of_callee(callee) == Effects::NONE => 0,
            _ => u64::MAX,
        }
    }

    pub fn global_bits(&self, global: GlobalId) -> u8 {
        self.global_bits[global]
    }

    pub fn element_bits(&self, array: ArrayId) -> u8 {
        self.arrays[array].element_bits
    }

    pub fn element(&self, array: ArrayId) -> Element {
        self.arrays[array].element
    }

    pub fn is_table(&self, array: ArrayId) -> bool {
        self.arrays[array].table.is_some()
    }

    /// What a load gives, if the array is a table.
    pub fn table_entry(&self, array: ArrayId, index: Const) -> Option<Const> {
        let ArrayFacts { element, ref table, .. } = self.arrays[array];
        let (ty, index) = (element.loaded_type(index.ty()), usize::try_from(index.bits()).ok()?);
        let bytes = table.as_ref()?.chunks_exact(element.size()).nth(index);
        Some(bytes.map_or(ty.zero(), |bytes| Const::read(element, ty, bytes)))
    }

    /// The length of an array that cannot grow.
    pub fn fixed_len(&self, array: ArrayId) -> Option<u64> {
        self.arrays[array].fixed_len
    }

    /// The signature of a function that an indirect call may reach.
    pub fn signature(&self, function: FuncId) -> Option<&Signature> {
        self.signatures.get(&function)
    }

    pub fn cost(&self, callee: Callee) -> usize {
        callee.as_func().map_or(0, |id| self.costs[id])
    }

    fn of_callee(&self, callee: Callee) -> Effects {
        match callee {
            Callee::Func(id) => self.functions[id],
            Callee::Extern(id) => self.externs[id],
            Callee::Host(_) | Callee::Indirect => Effects::ALL,
        }
    }

    #[inline]
    pub fn effects(&self, inst: &InstKind) -> Effects {
        let trap_unless = |is_safe| if is_safe { Effects::NONE } else { Effects::MAY_NOT_RETURN };
        match *inst {
            InstKind::Mov { .. } | InstKind::Unary { .. } | InstKind::Select(_) => Effects::NONE,
            InstKind::Binary { .. } => trap_unless(inst.is_pure()),
            InstKind::Load { array, .. } if self.is_table(array) => Effects::NONE,
            InstKind::Load { array, is_proven, .. } => {
                Effects::READS | trap_unless(is_proven || self.arrays[array].never_traps)
            }
            InstKind::Store { array, is_proven, .. } if is_proven || self.arrays[array].never_traps => {
                Effects::WRITES
            }
            // Its check reads the length, and may become a `len` before a loop.
            InstKind::Store { .. } => Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN,
            InstKind::LoadBytes { .. } => Effects::READS | Effects::MAY_NOT_RETURN,
            InstKind::StoreBytes(_) | InstKind::Fill(_) => Effects::WRITES | Effects::MAY_NOT_RETURN,
            InstKind::Copy(_) => Effects::READS | Effects::WRITES | Effects::MAY_NOT_RETURN,
            InstKind::LoadGlobal { .. } | InstKind::Len { .. } => Effects::READS,
            InstKind::StoreGlobal { .. } => Effects::WRITES,
            InstKind::Grow { .. } => Effects::READS | Effects::WRITES,
            InstKind::Call(ref call) => self.of_callee(call.callee),
            InstKind::GetC { .. } | InstKind::PutC { .. } | InstKind::PutF { .. } => Effects::INPUT_OUTPUT,
        }
    }
}
