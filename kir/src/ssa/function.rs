//! A function in SSA form.

use std::cell::OnceCell;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};

use super::block::{Block, Call, Edge, Inst, InstKind, Operand, Terminator, Value};
use crate::analysis::{ANY_BITS, Cfg, Flow, walk};
use crate::ir::{
    self, BlockId, Callee, Const, FuncId, Item, ItemMut, Loc, Mentions, Name, Signature, Type, Types,
};

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: Type,
    /// The source's name for a variable, and empty for a temporary.
    pub name: Name,
    /// What [`crate::analysis::Ranges`] proved of it, if it came as a function's parameter.
    pub bits: u8,
}

/// What a function is, besides its code.
#[derive(Clone, Debug)]
pub struct Header {
    pub name: Name,
    pub results: Types,
    pub export: Option<ir::Export>,
    pub loc: Loc,
    /// Whether it came as part of a recursion that uses stack, and that must still be able to overflow.
    pub keeps_frames: bool,
}

impl Header {
    /// A function with no registers and no blocks yet.
    pub fn in_register_form(&self) -> ir::Function {
        let function = ir::Function::new(self.name.clone(), self.results.iter().copied());
        ir::Function { export: self.export.clone(), loc: self.loc, ..function }
    }
}

#[derive(Clone)]
pub struct Function {
    pub header: Header,
    /// A value that is no longer defined keeps its entry, until [`Self::drop_dead_values`].
    pub values: IndexVec<Value, ValueInfo>,
    /// No edge leads to the first block, whose parameters are the function's.
    pub blocks: IndexVec<BlockId, Block>,
    /// A bit for each pass that found nothing to do in the function as it is now.
    pub settled: u64,
    /// The real code, if its SSA form would be out of all proportion to it. Then the blocks only stand in
    /// for it, and passes leave it as it is.
    pub unconverted: Option<Box<ir::Function>>,
    /// Lasts until an edge changes.
    pub(super) flow: OnceCell<Rc<Flow>>,
    /// Lasts until [`Self::unsettle`].
    mentioned: OnceCell<Mentioned>,
}

/// What passes over the whole module ask of a function. Walking all the code for each would miss the cache throughout.
#[derive(Clone, Default, PartialEq)]
pub struct Mentioned {
    /// One for each call.
    callees: Vec<Callee>,
    /// The functions that its constants refer to.
    pub references: Vec<FuncId>,
    /// Globals and arrays.
    data: Vec<Item>,
}

impl Function {
    /// A function with no values and no blocks yet.
    pub fn new(header: Header) -> Self {
        Self {
            header,
            values: IndexVec::new(),
            blocks: IndexVec::new(),
            settled: 0,
            unconverted: None,
            flow: OnceCell::new(),
            mentioned: OnceCell::new(),
        }
    }

    pub fn add_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueInfo { ty, name: Name::default(), bits: ANY_BITS })
    }

    /// A new value with the type and the name of `model`.
    pub fn add_value_like(&mut self, model: Value) -> Value {
        self.values.push(ValueInfo { bits: ANY_BITS, ..self.values[model].clone() })
    }

    /// A table with `filler` for each value.
    pub fn value_table<T: Clone>(&self, filler: T) -> IndexVec<Value, T> {
        index_vec![filler; self.values.len()]
    }

    /// A table with `filler` for each block.
    pub fn block_table<T: Clone>(&self, filler: T) -> IndexVec<BlockId, T> {
        index_vec![filler; self.blocks.len()]
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[BlockId::ENTRY].params
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(value) => self.values[value].ty,
            Operand::Const(value) => value.ty(),
        }
    }

    pub fn signature(&self) -> Signature {
        let params = self.params().iter().map(|&param| self.values[param].ty).collect();
        Signature { params, results: self.header.results.clone() }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Each edge, with the block that it leaves.
    pub fn edges(&self) -> impl Iterator<Item = (BlockId, &Edge)> {
        let blocks = self.blocks.iter_enumerated();
        blocks.flat_map(|(id, block)| block.terminator.edges().iter().map(move |edge| (id, edge)))
    }

    /// In order, tail calls included.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().flat_map(Block::calls)
    }

    /// One item a call, also of code that is not converted.
    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        self.mentions().callees.iter().copied()
    }

    pub fn mentions(&self) -> &Mentioned {
        self.mentioned.get_or_init(|| self.fresh_mentions())
    }

    pub(super) fn fresh_mentions(&self) -> Mentioned {
        let callees = self
            .calls()
            .map(|call| call.callee)
            .chain(self.unconverted.iter().flat_map(|code| code.callees()));
        let (mut references, mut data) = (Vec::new(), Vec::new());
        let mut note_constant = |value: Option<Const>| references.extend(value.and_then(Const::as_func));
        let mut note_item = |item| {
            data.extend(
                (matches!(item, Item::Global(_) | Item::Array(_)) && data.last() != Some(&item))
                    .then_some(item),
            )
        };
        if let Some(code) = &self.unconverted {
            code.for_each_operand(|operand| note_constant(operand.as_const()));
            code.for_each_item(&mut note_item);
        }
        for block in &self.blocks {
            for inst in &block.insts {
                inst.kind.for_each_operand(|operand| note_constant(operand.as_const()));
                inst.kind.for_each_item(&mut note_item);
            }
            block.terminator.for_each_operand(|operand| note_constant(operand.as_const()));
        }
        Mentioned { callees: callees.collect(), references, data }
    }

    /// Has to follow each change of the code.
    pub fn unsettle(&mut self) {
        (self.settled, self.mentioned) = (0, OnceCell::new());
    }

    /// The number of instructions, terminators included.
    pub fn size(&self) -> usize {
        let converted = || self.blocks.iter().map(|block| block.insts.len() + 1).sum();
        self.unconverted.as_ref().map_or_else(converted, |code| code.size())
    }

    /// The analyses of the control flow. Passes share them, and one may hold them while it edits.
    pub fn flow(&self) -> Rc<Flow> {
        self.flow.get_or_init(|| Rc::new(Flow::new(self.fresh_cfg()))).clone()
    }

    pub(super) fn fresh_cfg(&self) -> Cfg {
        Cfg::new(self.blocks.len(), |id| self.successors(id))
    }

    fn successors(&self, id: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        self.blocks[id].terminator.edges().iter().map(|edge| edge.target)
    }

    pub fn has_cycle(&self) -> bool {
        self.edges().any(|(from, edge)| edge.target <= from)
    }

    /// How many edges lead to each block.
    pub fn pred_counts(&self) -> IndexVec<BlockId, u32> {
        let mut counts = self.block_table(0);
        self.edges().for_each(|(_, edge)| counts[edge.target] += 1);
        counts
    }

    /// The instruction that defines each value, unless that is a parameter.
    pub fn definitions(&self) -> IndexVec<Value, Option<&InstKind>> {
        let mut definitions = self.value_table(None);
        self.insts()
            .for_each(|inst| inst.kind.dsts().iter().for_each(|&dst| definitions[dst] = Some(&inst.kind)));
        definitions
    }

    /// The block that defines each value.
    pub fn homes(&self) -> IndexVec<Value, BlockId> {
        let mut homes = self.value_table(BlockId::ENTRY);
        for (id, block) in self.blocks.iter_enumerated() {
            block.definitions().for_each(|value| homes[value] = id);
        }
        homes
    }

    /// Whether each block defines a value that another block uses. An edge can bypass one that does not.
    pub fn exporting_blocks(&self) -> IndexVec<BlockId, bool> {
        let (homes, mut exports) = (self.homes(), self.block_table(false));
        for (id, block) in self.blocks.iter_enumerated() {
            block.for_each_use(|value| exports[homes[value]] |= homes[value] != id);
        }
        exports
    }

    /// Drops the parameters that `keep` refuses, with their arguments. Those of the function stay.
    pub fn retain_params(&mut self, keep: impl Fn(Value) -> bool) -> bool {
        let mut shrinks: IndexVec<BlockId, bool> =
            self.blocks.iter().map(|block| !block.params.iter().all(|&param| keep(param))).collect();
        shrinks[BlockId::ENTRY] = false;
        if !shrinks.contains(&true) {
            return false;
        }
        for id in self.blocks.indices() {
            let mut terminator = std::mem::replace(&mut self.blocks[id].terminator, Terminator::ret(None));
            for edge in terminator.edges_mut().iter_mut().filter(|edge| shrinks[edge.target]) {
                let mut params = self.blocks[edge.target].params.iter();
                edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
            }
            self.blocks[id].terminator = terminator;
        }
        self.blocks.iter_mut().skip(1).for_each(|block| block.params.retain(|&param| keep(param)));
        true
    }

    /// Renumbers the values if most are no longer defined, since every copy of the function would carry those.
    pub fn drop_dead_values(&mut self) {
        if self.values.len() <= 4 * self.size() + 64 {
            return;
        }
        let (mut numbers, old) = (self.value_table(Value::new(0)), std::mem::take(&mut self.values));
        for value in self.blocks.iter().flat_map(Block::definitions) {
            numbers[value] = self.values.push(old[value].clone());
        }
        self.blocks.iter_mut().for_each(|block| block.rename(|value| numbers[value]));
    }

    /// Drops the unreachable blocks and puts the rest in reverse postorder. A pass that changes an
    /// edge ends with this, which is also what renews [`Self::flow`].
    pub fn reorder(&mut self) {
        self.flow.take();
        let (rpo, mut places) = walk(self.blocks.len(), |id| self.successors(id), |_, _| {});
        if rpo.iter().copied().eq(self.blocks.indices()) {
            return;
        }
        for &id in &rpo {
            let edges = self.blocks[id].terminator.edges_mut().iter_mut();
            edges.for_each(|edge| edge.target = BlockId::from_raw(places[edge.target]));
        }
        // Each swap puts one block in its place, and the unreachable ones end up last.
        for id in self.blocks.indices() {
            while let Some(place) =
                Some(places[id] as usize).filter(|&place| place < rpo.len() && id != place)
            {
                self.blocks.raw.swap(id.index(), place);
                places.raw.swap(id.index(), place);
            }
        }
        self.blocks.truncate(rpo.len());
    }
}

impl Mentions for Function {
    fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        let Mentioned { callees, references, data } = self.mentions();
        let called = callees.iter().filter_map(|&callee| match callee {
            Callee::Func(id) => Some(Item::Func(id)),
            Callee::Extern(id) => Some(Item::Extern(id)),
            Callee::Host(_) | Callee::Indirect => None,
        });
        called.chain(references.iter().copied().map(Item::Func)).chain(data.iter().copied()).for_each(visit);
    }

    fn for_each_item_mut(&mut self, visit: &mut impl FnMut(ItemMut)) {
        self.unconverted.iter_mut().for_each(|code| code.for_each_item_mut(visit));
        for block in &mut self.blocks {
            block.insts.iter_mut().for_each(|inst| inst.kind.for_each_item_mut(visit));
            match &mut block.terminator {
                Terminator::TailCall(call) => call.for_each_item_mut(visit),
                other => other.for_each_operand_mut(|operand| operand.for_each_item_mut(visit)),
            }
        }
        self.mentioned = self.fresh_mentions().into();
    }
}
