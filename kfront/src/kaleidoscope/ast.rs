//! The syntax tree, held in flat tables, so that dropping it takes no recursion.
//!
//! Nodes are stored in source order with each one after its children. So a subtree is a run of nodes
//! that ends in its root, and a pass that needs no context can simply scan the run.

use std::ops::{Index, Range};

use index_vec::{IndexVec, define_index_type};
use kir::builder::Loc;

use super::files::Files;
use super::symbols::{Symbol, Symbols};

define_index_type! { pub struct ExprId = u32; }
define_index_type! { pub struct LoopId = u32; }

/// How many indices an array takes. A number has rank 0.
pub type Rank = u8;
pub const MAX_RANK: usize = 32;

/// How many of KIR's values stand for one of this rank: the number, or an array's start and lengths, and for
/// rank 1 whether it is text.
pub fn part_count(rank: Rank) -> usize {
    1 + usize::from(rank) + usize::from(rank == 1)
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
    /// The target is a `Variable` or an `Index`. `+=` and the like have an `op`.
    Assign {
        target: ExprId,
        op: Option<Infix>,
        value: ExprId,
    },
    /// A missing `else` is the number 0.
    If {
        cond: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    /// The tutorial's loop, which tests last.
    For(LoopId),
    /// Its `test` is the last value of the counter.
    ForTo(LoopId),
    While {
        cond: ExprId,
        body: ExprId,
    },
    Break,
    Continue,
    Return(ExprId),
    /// The statements are expressions and bindings, and their nodes start at `first`.
    Block {
        statements: List,
        first: ExprId,
    },
    Var {
        bindings: List,
        body: ExprId,
    },
    /// Brings a variable into scope, until the end of what it belongs to.
    Binding {
        name: Symbol,
        value: Option<ExprId>,
    },
    Parameter(Symbol, Rank),
    /// The new array of `var m[r][c]`, with its lengths.
    Zeros(List),
    /// `[1, 2]`, or a list of such rows.
    Elements(List),
    Text(Text),
    /// `m[i, j]` is two of these, as `m[i][j]` is.
    Index {
        array: ExprId,
        index: ExprId,
    },
    Len(ExprId),
    Print {
        args: List,
        ends_line: bool,
    },
    /// The first argument is the format.
    Printf(List),
    /// Stands for text with a syntax error.
    Invalid,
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

/// The bytes of a string, as a part of [`Ast::text`].
#[derive(Clone, Copy, Debug)]
pub struct Text {
    pub start: u32,
    pub len: u32,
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
    /// There are none if the list had a syntax error.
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
    /// Its root is a binding.
    Global(Nodes),
    /// The items of the file follow, but for its expressions.
    Import(Loc, Text),
}

impl Item {
    /// That of an extern or an import is empty.
    pub fn body(&self) -> Nodes {
        match *self {
            Item::Definition(_, body) | Item::Expression(_, body) | Item::Global(body) => body,
            Item::Extern(_) | Item::Import(..) => Nodes { start: ExprId::new(0), end: ExprId::new(0) },
        }
    }
}

/// A call of a function or of an operator of the program's.
#[derive(Clone, Copy)]
pub struct CallSite {
    pub id: ExprId,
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
    /// The bytes of all the strings.
    pub text: Vec<u8>,
    /// The nodes that stand in parentheses, in order.
    pub parenthesised: Vec<ExprId>,
    /// The checker works these out.
    pub ranks: IndexVec<ExprId, Rank>,
    pub files: Files,
}

impl Ast {
    pub fn add_list(&mut self, children: &[ExprId]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(children);
        List { start, len: children.len() as u32 }
    }

    pub fn add_text(&mut self, bytes: impl Iterator<Item = u8>) -> Text {
        let start = self.text.len() as u32;
        self.text.extend(bytes);
        Text { start, len: self.text.len() as u32 - start }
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

    pub fn parameter(&self, id: ExprId) -> (Symbol, Rank) {
        match self[id].kind {
            ExprKind::Parameter(name, rank) => (name, rank),
            _ => unreachable!("the parser puts only parameters here"),
        }
    }

    /// The rank of each parameter.
    pub fn signature(&self, prototype: &Prototype) -> impl Iterator<Item = Rank> {
        prototype.params().map(|param| self.parameter(param).1)
    }

    pub fn arguments(&self, call: ExprId) -> impl Iterator<Item = ExprId> + Clone {
        let (listed, pair): (&[_], _) = match self[call].kind {
            ExprKind::Call(_, args) => (&self[args], None),
            ExprKind::OwnBinary(_, lhs, rhs) => (&[], Some([lhs, rhs])),
            _ => unreachable!("only a call has arguments"),
        };
        listed.iter().copied().chain(pair.into_iter().flatten())
    }

    /// The length of `[...]`, then that of its first row, and so on.
    pub fn shape(&self, elements: ExprId) -> impl Iterator<Item = usize> {
        let row =
            |id: ExprId| if let ExprKind::Elements(list) = self[id].kind { Some(&self[list]) } else { None };
        std::iter::successors(row(elements), move |items| row(*items.first()?)).map(<[_]>::len)
    }

    /// The value of a number, also after a `-`.
    pub fn constant(&self, id: ExprId) -> Option<f64> {
        match self[id].kind {
            ExprKind::Number(value) => Some(value),
            ExprKind::Negate(operand) if let ExprKind::Number(value) = self[operand].kind => Some(-value),
            _ => None,
        }
    }

    pub fn call_site(&self, id: ExprId) -> Option<CallSite> {
        let Expr { kind, loc } = self[id];
        match kind {
            ExprKind::Call(callee, args) => Some(CallSite { id, callee, arg_count: args.len as usize, loc }),
            ExprKind::OwnBinary(callee, ..) => Some(CallSite { id, callee, arg_count: 2, loc }),
            _ => None,
        }
    }

    pub fn call_sites(&self, nodes: Nodes) -> impl Iterator<Item = CallSite> {
        nodes.ids().filter_map(|id| self.call_site(id))
    }

    pub fn definition(&self, item: usize) -> (&Prototype, Nodes) {
        match &self.items[item] {
            Item::Definition(prototype, body) => (prototype, *body),
            _ => unreachable!("a function comes from a definition"),
        }
    }

    /// A top-level expression or a global.
    pub fn runnable(&self, item: usize) -> (Loc, Nodes) {
        match self.items[item] {
            Item::Expression(loc, body) => (loc, body),
            Item::Global(body) => (self[body.root()].loc, body),
            _ => unreachable!("nothing else runs"),
        }
    }

    /// The binding of each global.
    pub fn globals(&self) -> impl Iterator<Item = ExprId> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Global(body) = item { Some(body.root()) } else { None })
    }

    pub fn definitions(&self, items: Range<usize>) -> impl Iterator<Item = (&Prototype, Nodes)> {
        self.items[items].iter().filter_map(|item| match item {
            Item::Definition(prototype, body) => Some((prototype, *body)),
            _ => None,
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

impl Index<Text> for Ast {
    type Output = [u8];

    fn index(&self, text: Text) -> &[u8] {
        &self.text[text.start as usize..][..text.len as usize]
    }
}
