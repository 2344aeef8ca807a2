//! Checks bytecode, gives it its handlers and its memory, and runs it. No code that this accepts can make
//! it touch other memory, so all that comes before is safe code.

use std::ptr;

use super::check::{Malformed, check};
use super::code::{Code, Draft};
use super::cpu::{Accumulators, Context, Cpu, Op, Pause};
use super::elements::Elements;
use super::handlers::handler_of;
use super::processor::NativeStack;
use super::rare::Outside;

/// Ops hold the addresses of other ops, of tables and of arrays, so none of those vectors ever changes size.
pub struct Engine {
    ops: Vec<Op>,
    _tables: Vec<Vec<*const Op>>,
    arrays: Vec<Elements>,
    cells: Vec<u64>,
    /// For each call that has not returned, the registers that it saved and then its address.
    stack: Vec<u64>,
    /// The most words that a function has on the stack, with the address of its call.
    frame_words: usize,
    /// The index of the next op.
    next: usize,
    held: Accumulators,
}

impl Engine {
    /// `sequences` has the index of each op's handler.
    pub fn new(code: &Code, sequences: &[u16], mut arrays: Vec<Elements>) -> Result<Self, Malformed> {
        check(code, sequences, arrays.len())?;
        let mut ops: Vec<Op> = Vec::with_capacity(code.drafts.len());
        let (first_op, first_array) = (ops.as_ptr(), arrays.as_mut_ptr());
        let address = |&index: &u32| first_op.wrapping_add(index as usize);
        let tables: Vec<Vec<_>> =
            code.tables.iter().map(|table| table.iter().map(address).collect()).collect();
        for (index, (draft, &sequence)) in code.drafts.iter().zip(sequences).enumerate() {
            let Draft { action, dst, a, b, mut wide, mut number, .. } = *draft;
            if action.work().has_room_for_address() {
                wide = address(&number).expose_provenance() as u64;
            } else if let Some(target) = draft.target() {
                let distance = i32::try_from((target as i64 - index as i64) * size_of::<Op>() as i64);
                number = distance.map_err(|_| Malformed(index, "its target is within 2 GiB"))? as u32;
            } else if action.work().has_array() {
                wide = first_array.wrapping_add(wide as usize).expose_provenance() as u64;
            } else if action.work().has_table() {
                let table = &tables[wide as usize];
                (wide, number) = (table.as_ptr().expose_provenance() as u64, table.len() as u32);
            }
            ops.push(Op { handler: handler_of(sequence), wide, dst, a, b, number });
        }
        let frame_words =
            code.drafts.iter().map(|draft| draft.saved as usize).max().unwrap_or(0).saturating_add(1);
        let (cells, stack) = (code.cells.clone(), Vec::with_capacity(frame_words));
        Ok(Self {
            ops,
            _tables: tables,
            arrays,
            cells,
            stack,
            frame_words,
            next: 0,
            held: Accumulators::default(),
        })
    }

    /// Runs handlers until one pauses.
    pub fn run(&mut self, outside: Outside) -> Pause {
        let (ops, stack) = (self.ops.as_ptr(), self.stack.as_mut_ptr());
        let (op, top) = (ops.wrapping_add(self.next), stack.wrapping_add(self.stack.len()));
        let context = &mut Context {
            outside,
            cell_count: self.cells.len(),
            arrays: ptr::slice_from_raw_parts_mut(self.arrays.as_mut_ptr(), self.arrays.len()),
            stack_limit: stack.wrapping_add(self.stack.capacity() - self.frame_words),
            native_stack: NativeStack::here(),
            paused: (op, top, self.held),
        };
        // SAFETY: the code is checked, the state is that of its start or of the last pause, and `self` is
        // borrowed meanwhile. The last call found room on the stack, which never shrinks.
        let why = unsafe { Cpu::new(op, self.cells.as_mut_ptr(), top, context, self.held) }.dispatch();
        let (op, top);
        (op, top, self.held) = context.paused;
        self.next = (op.addr() - ops.addr()) / size_of::<Op>();
        // SAFETY: the words below the top have been pushed, within the capacity.
        unsafe { self.stack.set_len(top.offset_from_unsigned(stack)) };
        why
    }

    pub fn stack_words(&self) -> usize {
        self.stack.len()
    }

    /// Makes room for a call and for this many more words, if there is the memory.
    pub fn extend_stack(&mut self, words: usize) -> bool {
        self.stack.try_reserve_exact(words + self.frame_words).is_ok()
    }

    /// The index of the op where the program is, and then that of each call that led there.
    pub fn calls(&self, code: &Code) -> impl Iterator<Item = usize> {
        let mut words = &self.stack[..];
        std::iter::successors(Some(self.next), move |&index| {
            let (&address, below) = words[..words.len() - code.drafts[index].saved as usize].split_last()?;
            words = below;
            // The call of the entry point is none of the program's.
            Some((address as usize - self.ops.as_ptr().addr()) / size_of::<Op>()).filter(|&index| index > 0)
        })
    }
}
