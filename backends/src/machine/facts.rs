//! What is known of the whole module before any function is compiled.

use std::cell::OnceCell;

use index_vec::IndexVec;
use kir::analysis::{ANY_BITS, CallGraph, Ranges, References};
use kir::ir::{ArrayId, Const, FuncId, Function, Module, Operand, Type};
use rustc_hash::FxHashMap;

use super::abi::{Abi, Convention};
use super::registers::Class;
use crate::fence::Fence;
use crate::layout::Layout;
use crate::storage::Storage;

pub struct Facts<'m> {
    pub module: &'m Module,
    /// The same before it got [kernels](crate::lanes). Values have the names that they have there.
    pub written: &'m Module,
    pub calls: CallGraph,
    /// These two walk all the code, which a module with no arrays or references is spared.
    ranges: OnceCell<Ranges>,
    references: OnceCell<References>,
    pub storage: Storage,
    pub fence: Option<Fence>,
    /// Where the data lies, in a library with instances.
    pub layout: Option<&'m Layout>,
    /// The most words of stack that the arguments of a tail call take, by its results. A chain of tail
    /// calls has the same results throughout, so this is enough for all of it.
    tail_words: FxHashMap<&'m [Type], u32>,
    makes_tail_calls: IndexVec<FuncId, bool>,
}

impl<'m> Facts<'m> {
    pub fn new(module: &'m Module, abi: &Abi) -> Self {
        let mut tail_words = FxHashMap::default();
        let note_tail_calls = |function: &'m Function| {
            let calls = function.blocks.iter().filter_map(|block| block.terminator.as_tail_call());
            let words = calls.map(|call| {
                Convention::words(
                    abi.arguments,
                    call.args().iter().map(|&arg| Class::of(function.type_of(arg))),
                )
            });
            let Some(words) = words.max() else { return false };
            let known = tail_words.entry(&function.results[..]).or_insert(0);
            *known = words.max(*known);
            true
        };
        Self {
            module,
            written: module,
            calls: CallGraph::of(module),
            ranges: OnceCell::new(),
            references: OnceCell::new(),
            storage: Storage::new(module, 0, None),
            fence: None,
            layout: None,
            makes_tail_calls: module.functions.iter().map(note_tail_calls).collect(),
            tail_words,
        }
    }

    pub fn written_as(self, written: &'m Module) -> Self {
        Self { written, ..self }
    }

    pub fn with_layout(self, layout: &'m Layout) -> Self {
        Self { storage: layout.storage.clone(), layout: Some(layout), ..self }
    }

    pub fn with_fence(self, fence: Fence) -> Self {
        Self { storage: Storage::new(self.module, 0, Some(fence)), fence: Some(fence), ..self }
    }

    /// Where in the block of arrays their register points: at the most used one, if that is known, so that the
    /// register and an index alone make the address of its elements.
    pub fn origin(&self) -> i32 {
        self.storage.last.map_or(0, |_| self.storage.fixed_bytes as i32)
    }

    /// How far from there an array starts, unless it lies apart.
    pub fn distance(&self, array: ArrayId) -> Option<i32> {
        Some(self.storage.offset(array)? - self.origin())
    }

    /// A program with a fence has too few checks left to repay the analysis.
    pub fn ranges(&self) -> Option<&Ranges> {
        self.fence.is_none().then(|| self.ranges.get_or_init(|| Ranges::of(self.module)))
    }

    pub fn bits(&self, function: FuncId, operand: Operand) -> u8 {
        self.ranges().map_or(ANY_BITS, |ranges| ranges.bits(function, operand))
    }

    pub fn references(&self) -> &References {
        self.references.get_or_init(|| References::of(self.module))
    }

    /// The words that a caller has to leave for the tail calls of `callee`, or of any function with
    /// these results if the callee is unknown.
    pub fn tail_words(&self, callee: Option<FuncId>, results: &[Type]) -> u32 {
        let is_possible = callee.is_none_or(|id| self.makes_tail_calls[id]);
        if is_possible { self.tail_words.get(results).copied().unwrap_or(0) } else { 0 }
    }

    /// The value as the machine holds it: a reference becomes its number, and `null` 0.
    pub fn held(&self, value: Const) -> Const {
        if value.ty() == Type::Func { Const::i64(self.references().number(value).into()) } else { value }
    }
}
