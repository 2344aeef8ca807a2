//! A block in SSA form, with its edges.

use std::slice;

use smallvec::SmallVec;

use crate::ir::{self, BlockId, Const, Loc, Name, define_register_type};

define_register_type! {
    /// What one instruction or parameter defines.
    Value, "v"
}

pub type Operand = ir::Operand<Value>;
pub type Inst = ir::Inst<Value>;
pub type InstKind = ir::InstKind<Value>;
pub type Call = ir::Call<Value>;
pub type Args = SmallVec<[Operand; 2]>;

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Operand::Reg(value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub target: BlockId,
    /// One for each parameter of the target.
    pub args: Args,
}

impl Edge {
    /// An edge to a block with no parameters.
    pub fn to(target: BlockId) -> Self {
        Self { target, args: Args::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge unless `cond` is 0.
    Branch {
        cond: Operand,
        edges: [Edge; 2],
    },
    /// Has an edge for each key, and then the default.
    Switch {
        value: Operand,
        keys: Vec<i64>,
        edges: Vec<Edge>,
    },
    Return(ir::Results<Value>),
    TailCall(Box<Call>),
    Exit(Operand),
    Trap(Box<ir::Trapping<Value>>),
}

impl Terminator {
    pub fn ret(results: impl IntoIterator<Item = Operand>) -> Self {
        Self::Return(results.into_iter().collect())
    }

    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::TailCall(_) | Self::Exit(_) | Self::Trap(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => slice::from_mut(edge),
            Self::Branch { edges, .. } => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::TailCall(_) | Self::Exit(_) | Self::Trap(_) => &mut [],
        }
    }

    /// What a branch or a switch chooses its edge by.
    pub fn tested(&self) -> Option<Operand> {
        match *self {
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The operands read, besides the arguments of the edges.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } | Self::Exit(value) => {
                slice::from_ref(value)
            }
            Self::Return(results) => results,
            Self::TailCall(call) => &call.operands,
            Self::Trap(trap) => &trap.values,
            Self::Jump(_) => &[],
        }
    }

    /// Visits every operand, the arguments of the edges included.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        self.operands().iter().for_each(&mut visit);
        self.edges().iter().for_each(|edge| edge.args.iter().for_each(&mut visit));
    }

    #[inline]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        match self {
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } | Self::Exit(value) => visit(value),
            Self::Return(results) => results.iter_mut().for_each(&mut visit),
            Self::TailCall(call) => call.operands.iter_mut().for_each(&mut visit),
            Self::Trap(trap) => trap.values.iter_mut().for_each(&mut visit),
            Self::Jump(_) => {}
        }
        self.edges_mut().iter_mut().for_each(|edge| edge.args.iter_mut().for_each(&mut visit));
    }

    /// Visits the values read, the arguments of the edges included.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.for_each_operand(|operand| {
            if let Operand::Reg(value) = *operand {
                visit(value)
            }
        });
    }

    /// The index of the edge that a branch or a switch takes when its operand is `value`.
    pub fn edge_for(&self, value: Const) -> Option<usize> {
        match self {
            Self::Branch { .. } => Some(usize::from(value.int() == 0)),
            Self::Switch { keys, .. } => {
                Some(keys.iter().position(|&key| key == value.int()).unwrap_or(keys.len()))
            }
            _ => None,
        }
    }

    /// The same terminator over registers. `route` gives the block to go to for each edge, in order.
    pub fn in_register_form<'t>(
        &'t self,
        operand: impl Fn(Operand) -> ir::Operand,
        mut route: impl FnMut(&'t Edge) -> BlockId,
    ) -> ir::Terminator {
        match self {
            Self::Jump(edge) => ir::Terminator::Jump(route(edge)),
            Self::Branch { cond, edges } => ir::Terminator::Branch {
                cond: operand(*cond),
                then: route(&edges[0]),
                otherwise: route(&edges[1]),
            },
            Self::Switch { value, keys, edges } => {
                let cases = keys.iter().zip(edges).map(|(&key, edge)| (key, route(edge))).collect();
                ir::Terminator::Switch(ir::Switch {
                    value: operand(*value),
                    cases,
                    default: route(&edges[keys.len()]),
                })
            }
            Self::Return(results) => ir::Terminator::ret(results.iter().copied().map(operand)),
            Self::TailCall(call) => ir::Terminator::TailCall(ir::Call::new(
                call.callee,
                None,
                call.operands.iter().copied().map(operand),
            )),
            Self::Exit(status) => ir::Terminator::Exit(operand(*status)),
            Self::Trap(trap) => ir::Terminator::Trap(trap.map(operand)),
        }
    }

    /// Becomes a jump if it can go only one way, and gives whether it did.
    pub fn fold(&mut self) -> bool {
        let taken = match (self.tested(), self.edges()) {
            (None, _) | (_, []) => None,
            (Some(Operand::Const(value)), _) => self.edge_for(value),
            (_, [first, rest @ ..]) => rest.iter().all(|edge| edge == first).then_some(0),
        };
        taken.inspect(|&taken| *self = Self::Jump(self.edges()[taken].clone())).is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Name,
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub terminator_loc: Loc,
}

impl Block {
    /// An empty block that returns nothing, until it is given another terminator.
    pub fn new(label: impl Into<Name>) -> Self {
        let (params, insts, terminator) = (Vec::new(), Vec::new(), Terminator::ret(None));
        Self { label: label.into(), params, insts, terminator, terminator_loc: Loc::NONE }
    }

    /// The parameters, and then the results of the instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> {
        self.params.iter().copied().chain(self.insts.iter().flat_map(|inst| inst.kind.dsts()).copied())
    }

    /// The tail call included.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let last = if let Terminator::TailCall(call) = &self.terminator { Some(&**call) } else { None };
        self.insts.iter().filter_map(|inst| inst.kind.as_call()).chain(last)
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        let last =
            if let Terminator::TailCall(call) = &mut self.terminator { Some(&mut **call) } else { None };
        let calls = self.insts.iter_mut().filter_map(|inst| match &mut inst.kind {
            InstKind::Call(call) => Some(&mut **call),
            _ => None,
        });
        calls.chain(last)
    }

    /// The call, if the block ends with a `call` and a `return` of what that gives.
    pub fn returned_call(&self) -> Option<&Call> {
        let Terminator::Return(results) = &self.terminator else { return None };
        let is_returned =
            |call: &&Call| call.dsts.iter().map(|&dst| Operand::Reg(dst)).eq(results.iter().copied());
        self.insts.last()?.kind.as_call().filter(is_returned)
    }

    /// Replaces each value that it defines or reads.
    pub fn rename(&mut self, new: impl Fn(Value) -> Value) {
        let read = |value| Operand::Reg(new(value));
        self.params.iter_mut().for_each(|param| *param = new(*param));
        self.insts.iter_mut().for_each(|inst| inst.kind = inst.kind.map(read, &new));
        self.terminator.for_each_operand_mut(|operand| *operand = operand.map(read));
    }

    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.insts.iter().for_each(|inst| inst.kind.for_each_use(&mut visit));
        self.terminator.for_each_use(visit);
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        self.insts.iter_mut().for_each(|inst| inst.kind.for_each_operand_mut(&mut visit));
        self.terminator.for_each_operand_mut(visit);
    }
}
