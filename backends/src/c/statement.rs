//! C statements, and how they are printed: indented, and under `-g` with a `#line` wherever the
//! compiler would otherwise count wrong.

use kir::ir::{Loc, Name};

pub(super) enum Statement {
    Line(String, Loc),
    /// The start of the block at this position. It is printed only if some `goto` leads there.
    Label(usize),
    If {
        cond: String,
        loc: Loc,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// `for (;;)`, which unlike `while` no compiler may assume to end, or `switch`.
    Compound {
        head: String,
        loc: Loc,
        body: Vec<Statement>,
    },
}

pub(super) struct Printer<'a> {
    pub text: &'a mut String,
    /// By position, for the blocks that need one.
    labels: &'a [Option<Name>],
    /// The source's path as a C string, if lines are to be marked.
    source: Option<&'a str>,
    /// The source line of what was printed last.
    line: u32,
}

impl<'a> Printer<'a> {
    pub(super) fn new(text: &'a mut String, labels: &'a [Option<Name>], source: Option<&'a str>) -> Self {
        Self { text, labels, source, line: 0 }
    }

    /// What has no place of its own counts as part of what came before.
    pub(super) fn line(&mut self, depth: usize, text: &str, loc: Loc) {
        for text in text.lines() {
            let line = if loc.is_known() { loc.line } else { self.line };
            match self.source {
                Some(path) if self.line == 0 && line != 0 => *self.text += &format!("#line {line} {path}\n"),
                Some(_) if line != 0 && line - 1 != self.line => *self.text += &format!("#line {line}\n"),
                _ => {}
            }
            self.line = line;
            self.text.extend(std::iter::repeat_n("  ", depth).chain([text, "\n"]));
        }
    }

    fn visible<'s>(&self, statements: &'s [Statement]) -> Vec<&'s Statement> {
        let is_hidden =
            |statement: &Statement| matches!(*statement, Statement::Label(at) if self.labels[at].is_none());
        statements.iter().filter(|statement| !is_hidden(statement)).collect()
    }

    pub(super) fn statements(&mut self, depth: usize, statements: &[Statement]) {
        let statements = self.visible(statements);
        for (index, statement) in statements.iter().enumerate() {
            match statement {
                Statement::Line(text, loc) => self.line(depth, text, *loc),
                Statement::Label(at) => {
                    let label = self.labels[*at].as_deref().unwrap_or_default();
                    let (end, loc) =
                        statements.get(index + 1).map_or((";", Loc::NONE), |next| ("", next.loc()));
                    self.line(depth - 1, &format!("{label}:{end}"), loc);
                }
                Statement::If { cond, loc, then, otherwise } => {
                    self.conditional(depth, "", cond, *loc, then, otherwise)
                }
                Statement::Compound { head, loc, body } => {
                    self.line(depth, &format!("{head} {{"), *loc);
                    self.statements(depth + 1, body);
                    self.line(depth, "}", Loc::NONE);
                }
            }
        }
    }

    fn conditional(
        &mut self,
        depth: usize,
        lead: &str,
        cond: &str,
        loc: Loc,
        then: &[Statement],
        otherwise: &[Statement],
    ) {
        let rest = self.visible(otherwise);
        if let [Statement::Line(text, own)] = self.visible(then)[..]
            && lead.is_empty()
            && rest.is_empty()
            && (self.source.is_none() || own.line == loc.line)
        {
            return self.line(depth, &format!("if ({cond}) {text}"), loc);
        }
        self.line(depth, &format!("{lead}if ({cond}) {{"), loc);
        self.statements(depth + 1, then);
        match rest[..] {
            [] => {}
            [Statement::If { cond, loc, then, otherwise }] => {
                return self.conditional(depth, "} else ", cond, *loc, then, otherwise);
            }
            _ => {
                self.line(depth, "} else {", Loc::NONE);
                self.statements(depth + 1, otherwise);
            }
        }
        self.line(depth, "}", Loc::NONE);
    }
}

impl Statement {
    fn loc(&self) -> Loc {
        match *self {
            Self::Line(_, loc) | Self::If { loc, .. } | Self::Compound { loc, .. } => loc,
            Self::Label(_) => Loc::NONE,
        }
    }
}
