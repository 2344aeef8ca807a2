//! The syntax tree, held in flat tables, so that dropping it takes no recursion.
//!
//! Nodes are stored in source order with each one after its children. So a subtree is a run of nodes
//! that ends in its root, and a pass that needs no context can simply scan the run.

use std::ops::{Index, Range};

use compact_str::CompactString;
use index_vec::{IndexVec, define_index_type};
use kir::builder::Loc;
use rustc_hash::FxHashMap;

define_index_type! { pub struct Symbol = u32; }
define_index_type! { pub struct ExprId = u32; }
define_index_type! { pub struct LoopId = u32; }

/// Interned names. An operator's function is named as in the tutorial: `binary|`, `unary!`.
#[derive(Default)]
pub struct Symbols {
    names: IndexVec<Symbol, CompactString>,
    by_name: FxHashMap<CompactString, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let symbol = self.names.push(name.into());
            self.by_name.insert(name.into(), symbol);
            symbol
        })
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &str)> {
        self.names.iter_enumerated().map(|(symbol, name)| (symbol, name.as_str()))
    }
}

impl Index<Symbol> for Symbols {
    type Output = CompactString;

    fn index(&self, symbol: Symbol) -> &CompactString {
        &self.names[symbol]
    }
}

/// The built-in binary operators, but for assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Sequence,
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    Number(f64),
    Variable(Symbol),
    Negate(ExprId),
    Not(ExprId),
    Binary(Infix, ExprId, ExprId),
    /// A binary operator of the program's.
    OwnBinary(Symbol, ExprId, ExprId),
    /// Also a unary operator of the program's.
    Call(Symbol, List),
    /// The target is a `Variable`.
    Assign {
        target: ExprId,
        value: ExprId,
    },
    If {
        cond: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    For(LoopId),
    Var {
        bindings: List,
        body: ExprId,
    },
    /// Brings a parameter or a variable into scope, until the end of what it belongs to.
    Binding {
        name: Symbol,
        value: Option<ExprId>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// Of the operator, keyword or name that stands for it.
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub binding: ExprId,
    pub test: ExprId,
    pub step: Option<ExprId>,
    pub body: ExprId,
}

/// Children of which there can be any number.
#[derive(Clone, Copy, Debug)]
pub struct List {
    start: u32,
    len: u32,
}

/// A run of nodes.
#[derive(Clone, Copy, Debug)]
pub struct Nodes {
    pub start: ExprId,
    pub end: ExprId,
}

impl Nodes {
    pub fn ids(self) -> impl ExactSizeIterator<Item = ExprId> + Clone {
        (self.start.raw()..self.end.raw()).map(ExprId::from_raw)
    }

    pub fn len(self) -> usize {
        self.ids().len()
    }

    /// The root, where the run is one whole expression.
    pub fn root(self) -> ExprId {
        self.end - 1
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Prototype {
    pub name: Symbol,
    pub loc: Loc,
    /// Bindings. There are none if the list had a syntax error.
    pub params: Option<Nodes>,
    pub precedence: Option<u8>,
}

impl Prototype {
    pub fn param_count(&self) -> Option<usize> {
        self.params.map(Nodes::len)
    }

    pub fn params(&self) -> impl Iterator<Item = ExprId> + use<> {
        self.params.into_iter().flat_map(Nodes::ids)
    }
}

/// After a syntax error, a body holds the nodes that were finished before it.
#[derive(Clone, Copy, Debug)]
pub enum Item {
    Definition(Prototype, Nodes),
    Extern(Prototype),
    Expression(Loc, Nodes),
}

impl Item {
    /// An extern's is empty.
    pub fn body(&self) -> Nodes {
        match *self {
            Item::Definition(_, body) | Item::Expression(_, body) => body,
            Item::Extern(_) => Nodes { start: ExprId::new(0), end: ExprId::new(0) },
        }
    }
}

/// A call of a function or of an operator of the program's.
#[derive(Clone, Copy)]
pub struct CallSite {
    pub callee: Symbol,
    pub arg_count: usize,
    pub loc: Loc,
}

#[derive(Default)]
pub struct Ast {
    pub symbols: Symbols,
    pub items: Vec<Item>,
    pub exprs: IndexVec<ExprId, Expr>,
    pub loops: IndexVec<LoopId, Loop>,
    lists: Vec<ExprId>,
}

impl Ast {
    pub fn add_list(&mut self, children: &[ExprId]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(children);
        List { start, len: children.len() as u32 }
    }

    /// The nodes that were added since `start` was the next one.
    pub fn nodes_since(&self, start: ExprId) -> Nodes {
        Nodes { start, end: self.exprs.next_idx() }
    }

    pub fn binding(&self, id: ExprId) -> (Symbol, Option<ExprId>) {
        match self[id].kind {
            ExprKind::Binding { name, value } => (name, value),
            _ => unreachable!("the parser puts only bindings here"),
        }
    }

    pub fn call_site(&self, id: ExprId) -> Option<CallSite> {
        let Expr { kind, loc } = self[id];
        match kind {
            ExprKind::Call(callee, args) => Some(CallSite { callee, arg_count: args.len as usize, loc }),
            ExprKind::OwnBinary(callee, ..) => Some(CallSite { callee, arg_count: 2, loc }),
            _ => None,
        }
    }

    pub fn call_sites(&self, nodes: Nodes) -> impl Iterator<Item = CallSite> {
        nodes.ids().filter_map(|id| self.call_site(id))
    }

    pub fn definition(&self, item: usize) -> (&Prototype, Nodes) {
        match &self.items[item] {
            Item::Definition(prototype, body) => (prototype, *body),
            Item::Extern(_) | Item::Expression(..) => unreachable!("a function comes from a definition"),
        }
    }

    pub fn expression(&self, item: usize) -> (Loc, Nodes) {
        match self.items[item] {
            Item::Expression(loc, body) => (loc, body),
            Item::Definition(..) | Item::Extern(_) => unreachable!("only expressions run"),
        }
    }

    pub fn definitions(&self, items: Range<usize>) -> impl Iterator<Item = (&Prototype, Nodes)> {
        self.items[items].iter().filter_map(|item| match item {
            Item::Definition(prototype, body) => Some((prototype, *body)),
            Item::Extern(_) | Item::Expression(..) => None,
        })
    }
}

impl Index<ExprId> for Ast {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<List> for Ast {
    type Output = [ExprId];

    fn index(&self, list: List) -> &[ExprId] {
        &self.lists[list.start as usize..][..list.len as usize]
    }
}
