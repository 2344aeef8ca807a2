//! What lowering keeps from one function to the next.

use compact_str::{CompactString, format_compact};
use index_vec::{IndexVec, index_vec};
use kir::builder::{Builder, Function, Global, Names, Type, Value};
use smallvec::SmallVec;

use super::globals::Globals;
use super::runtime::Runtime;
use crate::kaleidoscope::ast::{Ast, ExprId, Prototype, Rank, part_count};
use crate::kaleidoscope::bind::{Bound, ExternId, InstanceId, Target};
use crate::kaleidoscope::library::Intrinsic;
use crate::kaleidoscope::symbols::Symbol;

/// The values of KIR that stand for one of Kaleidoscope's, as [`part_count`] lists them.
pub(super) type Parts = SmallVec<[Value; 3]>;

/// Those of an array `a` are `a`, `a.len`, `a.len2` and so on, or `a.is_text`.
pub(super) fn part_names(name: &str, rank: Rank) -> impl Iterator<Item = (CompactString, Type)> {
    (0..part_count(rank)).map(move |part| match (part, rank) {
        (0, 0) => (name.into(), Type::F64),
        (0, _) => (name.into(), Type::I64),
        (1, _) => (format_compact!("{name}.len"), Type::I64),
        (_, 1) => (format_compact!("{name}.is_text"), Type::I64),
        _ => (format_compact!("{name}.len{part}"), Type::I64),
    })
}

pub fn parameter_list(ast: &Ast, prototype: &Prototype) -> SmallVec<[(CompactString, Type); 8]> {
    let parts = |(name, rank): (Symbol, Rank)| part_names(&ast.symbols[name], rank);
    prototype.params().map(|param| ast.parameter(param)).flat_map(parts).collect()
}

/// What a name means at the point being lowered. The checker has seen to it that each use has a meaning.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    /// An index into [`Workspace::variables`]. Without one, the name is a global's.
    pub variable: Option<u32>,
    pub function: Option<Target>,
}

pub(super) struct Variable {
    pub name: Symbol,
    /// Registers.
    pub parts: Parts,
    pub hides: Option<u32>,
}

pub struct Workspace<'a> {
    pub(super) ast: &'a Ast,
    pub(super) targets: &'a [(Symbol, Target)],
    pub functions: IndexVec<InstanceId, Function>,
    pub externs: IndexVec<ExternId, Function>,
    pub(super) meanings: IndexVec<Symbol, Meaning>,
    /// Those in scope, the innermost last.
    pub(super) variables: Vec<Variable>,
    /// The assignments in the current body, in order.
    pub(super) assignments: Vec<ExprId>,
    /// The operators whose left operand is being lowered.
    pub(super) spine: Vec<ExprId>,
    pub runtime: Runtime,
    /// Set whenever code is written that makes a local array and frees it.
    pub has_made_array: bool,
    pub(super) globals: Globals,
    pub(super) gap_closer: Option<Function>,
    pub(super) is_session: bool,
    /// Whether `getchard` must first give what `readd` has looked at.
    pub(super) reads_numbers: bool,
    /// How many of the module's items have had each of the source's names.
    name_uses: IndexVec<Symbol, u32>,
    invented_names: Names,
}

impl<'a> Workspace<'a> {
    pub fn new(ast: &'a Ast, bound: &'a Bound, is_session: bool) -> Self {
        Self {
            ast,
            targets: &bound.targets,
            functions: IndexVec::with_capacity(bound.functions.len()),
            externs: IndexVec::new(),
            meanings: index_vec![Meaning::default(); ast.symbols.len()],
            variables: Vec::new(),
            assignments: Vec::new(),
            spine: Vec::new(),
            runtime: Runtime::default(),
            has_made_array: false,
            globals: Globals::new(ast, is_session),
            gap_closer: None,
            is_session,
            reads_numbers: bound
                .targets
                .iter()
                .any(|call| call.1 == Target::Intrinsic(Intrinsic::ReadNumber)),
            name_uses: index_vec![0; ast.symbols.len()],
            invented_names: Names::default(),
        }
    }

    /// `f`, then `f.1`, `f.2` and so on. No name in the source has a point.
    pub fn source_name(&mut self, symbol: Symbol) -> CompactString {
        let (name, uses) = (&self.ast.symbols[symbol], &mut self.name_uses[symbol]);
        let earlier = std::mem::replace(uses, *uses + 1);
        if earlier == 0 { name.clone() } else { format_compact!("{name}.{earlier}") }
    }

    pub fn invent_name(&mut self, wanted: &str) -> CompactString {
        match self.ast.symbols.find(wanted) {
            Some(symbol) => self.source_name(symbol),
            None => self.invented_names.claim(wanted).into(),
        }
    }

    /// Whether the global of this binding needs no code to set it.
    pub fn starts_with_its_value(&self, binding: ExprId) -> bool {
        self.globals.constant(self.ast.binding(binding).0, self.ast.ranks[binding]).is_some()
    }

    /// Declares the global at its first use. In a session, it has the same name in every program.
    pub(super) fn global(&mut self, module: &mut Builder, name: Symbol, rank: Rank) -> &[Global] {
        if self.globals.parts(name, rank).is_empty() {
            let own = match self.is_session {
                true => format_compact!("var{rank}.{}", self.ast.symbols[name]),
                false => self.source_name(name),
            };
            self.globals.declare(module, name, rank, part_names(&own, rank));
        }
        self.globals.parts(name, rank)
    }
}
