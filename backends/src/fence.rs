//! A linear memory whose loads and stores need no checks on the native targets, because it is *fenced*: it ends
//! where a page does, and nothing is mapped as far as an index of 32 bits can reach. An access past its end
//! faults, and the program's handler makes that the trap.
//!
//! Only a whole program has one. A library, or a program with foreign code, shares the signals and the addresses
//! of its process with others, and so keeps its checks.

use kir::ir::{ArrayId, Element, Function, InstKind, Module, Operand, Type};
use kir::ops::BinaryOp;

/// The largest page of any system.
pub const PAGE_BYTES: u64 = 1 << 16;
/// Past the start of the array, this much is the array's or else unmapped.
pub const REACH_BYTES: u64 = (1 << 32) + MAX_OFFSET as u64 + PAGE_BYTES;
const MAX_OFFSET: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub struct Fence {
    pub array: ArrayId,
}

impl Fence {
    /// With `is_debugged` there is none, since a debugger would stop at the fault and not at the trap.
    pub fn of(module: &Module, is_debugged: bool) -> Option<Self> {
        let is_memory = |&id: &ArrayId| {
            let array = &module.arrays[id];
            let is_paged = array.len > 0 && array.len.is_multiple_of(PAGE_BYTES);
            array.element == Element::U8 && is_paged && array.can_grow()
        };
        let array = module.arrays.indices().find(is_memory)?;
        let is_alone = module.entry.is_some()
            && !module.has_exports()
            && module.externs.iter().all(|item| item.is_from_backend());
        let grows_by_pages = || module.functions.iter().all(|function| grows_by_pages(function, array));
        (!is_debugged && is_alone && grows_by_pages()).then_some(Self { array })
    }

    /// Whether `inst` is a load or a store that faults if it is out of range. It has to be made, whole and in its turn.
    pub fn covers(self, function: &Function, inst: &InstKind) -> bool {
        let (array, index, offset) = match *inst {
            InstKind::Load { array, index, .. } | InstKind::Store { array, index, .. } => (array, index, 0),
            InstKind::LoadBytes { array, index, offset, .. } => (array, index, offset),
            InstKind::StoreBytes(ref store) => (store.array, store.index, store.offset),
            _ => return false,
        };
        array == self.array && function.type_of(index) == Type::I32 && offset <= MAX_OFFSET
    }
}

fn grows_by_pages(function: &Function, memory: ArrayId) -> bool {
    let counts = function.insts().filter_map(|inst| match inst.kind {
        InstKind::Grow { array, count, .. } if array == memory => Some(count),
        _ => None,
    });
    let mut counts = counts.peekable();
    if counts.peek().is_none() {
        return true;
    }
    let mut is_pages = vec![true; function.regs.len()];
    is_pages[..function.param_count].fill(false);
    for inst in function.insts() {
        let gives_pages = matches!(inst.kind, InstKind::Binary { op: BinaryOp::Shl, rhs, .. }
            if rhs.as_int().is_some_and(|count| (PAGE_BYTES.ilog2().into()..32).contains(&count)));
        inst.kind.dsts().iter().for_each(|dst| is_pages[dst.index()] &= gives_pages);
    }
    counts.all(|count| match count {
        Operand::Reg(reg) => is_pages[reg.index()],
        Operand::Const(count) => count.bits().is_multiple_of(PAGE_BYTES),
    })
}
