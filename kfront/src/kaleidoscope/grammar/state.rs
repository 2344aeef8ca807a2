//! What the rules share: the tree that they build, and what is in force where they are.

use std::cell::{Cell, RefCell};

use kir::Diagnostic;
use kir::builder::Loc;

use super::tokens::{Cause, Parsed, Tokens, stuck};
use crate::kaleidoscope::ast::{Ast, Expr, ExprId, ExprKind};
use crate::kaleidoscope::dialects;
use crate::kaleidoscope::lexer::{Token, TokenKind};
use crate::kaleidoscope::operators::Operators;
use crate::kaleidoscope::report::Report;
use crate::kaleidoscope::stack::{MAX_NESTING, with_stack};
use crate::kaleidoscope::symbols::{Word, Words};

/// The operators, and the words that the program has taken for its functions and globals.
#[derive(Clone, Default)]
pub struct Vocabulary {
    pub operators: Operators,
    pub functions: Words,
    pub globals: Words,
}

/// What a construct changes for those inside it.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// The words that name a variable here.
    pub variables: Words,
    pub is_in_loop: bool,
    pub is_in_block: bool,
    /// Where the statement starts, unless this is inside brackets, where no other can.
    pub statement: Option<Loc>,
    /// Where the statement starts, or the body within it.
    pub body: Loc,
}

/// Rules call each other through combinators, hence the cells.
pub struct Grammar<'a> {
    pub(super) text: &'a str,
    pub(super) ast: RefCell<&'a mut Ast>,
    pub(super) report: RefCell<&'a mut Report>,
    pub(super) vocabulary: &'a Vocabulary,
    pub(super) is_in_function: bool,
    pub(super) context: Cell<Context>,
    /// The offset of a `-` that starts a statement, although it could continue the last one.
    pub(super) fresh_start: Cell<Option<u32>>,
    /// The first `{` whose `}` stands further left than its line does. If a `}` is missing, it is likely this one's.
    pub(super) misaligned_brace: Cell<Option<Loc>>,
    /// The last `if` that has an `else`, and where that is.
    pub(super) last_else: Cell<Option<(ExprId, Loc)>>,
    depth: Cell<usize>,
}

impl<'a> Grammar<'a> {
    /// For the item that starts at `start`. `parameters` is there for a function's body, and has the words that name
    /// a variable in it.
    pub fn new(
        text: &'a str,
        ast: &'a mut Ast,
        report: &'a mut Report,
        vocabulary: &'a Vocabulary,
        start: Loc,
        parameters: Option<Words>,
    ) -> Self {
        let variables = parameters.unwrap_or(vocabulary.globals);
        Self {
            text,
            ast: RefCell::new(ast),
            report: RefCell::new(report),
            vocabulary,
            is_in_function: parameters.is_some(),
            context: Cell::new(Context {
                variables,
                is_in_loop: false,
                is_in_block: false,
                statement: Some(start),
                body: start,
            }),
            last_else: Cell::new(None),
            fresh_start: Cell::new(None),
            misaligned_brace: Cell::new(None),
            depth: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn add(&self, loc: Loc, kind: ExprKind) -> ExprId {
        self.ast.borrow_mut().exprs.push(Expr { kind, loc })
    }

    pub(super) fn complain(&self, loc: Loc, mistake: Diagnostic) {
        self.report.borrow_mut().add(loc, mistake);
    }

    #[cold]
    pub(super) fn complain_of_foreign(&self, token: &Token) {
        let word = token.text(self.text);
        let mistake = dialects::foreign_word(word).expect("each foreign word has a hint");
        self.report.borrow_mut().add_once(word, token.loc, mistake);
    }

    /// The word that `input` starts with, unless the program has taken it for what it would be there: a function
    /// before `(`, and else a variable.
    #[inline]
    pub(super) fn word(&self, input: Tokens) -> Option<Word> {
        let TokenKind::Name(name) = input[0].kind else { return None };
        let (word, is_call) = (Word::of(name)?, matches!(input[1].kind, TokenKind::Open));
        let taken = if is_call { self.vocabulary.functions } else { self.context.get().variables };
        (!taken.has(name) && (is_call || !word.is_function())).then_some(word)
    }

    /// What `rule` changes of the context ends with it.
    pub(super) fn scoped<T>(&self, rule: impl FnOnce() -> T) -> T {
        let outer = self.context.get();
        let parsed = rule();
        self.context.set(outer);
        parsed
    }

    #[inline]
    pub(super) fn in_brackets<T>(&self, rule: impl FnOnce() -> T) -> T {
        self.scoped(|| {
            self.context.set(Context { statement: None, ..self.context.get() });
            rule()
        })
    }

    /// All recursion comes through here.
    #[inline]
    pub(super) fn deeper<'t, T>(
        &self,
        input: Tokens<'t>,
        rule: impl FnOnce() -> Parsed<'t, T>,
    ) -> Parsed<'t, T> {
        let depth = self.depth.get();
        if depth == MAX_NESTING {
            return stuck(input, Cause::TooDeep);
        }
        self.depth.set(depth + 1);
        let parsed = with_stack(depth, rule);
        self.depth.set(depth);
        parsed
    }
}
