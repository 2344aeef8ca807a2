//! What is shown of a program, with no word on how it is to look.

use kir_backends::views::{Interference, Liveness, RegionSchedule, Table};

use super::line::Line;

/// A browser slows down on a listing of more.
pub const MAX_LINES: usize = 6000;

pub struct Explanation {
    pub source: Pane,
    /// The other panes, in the order of the stages, each group with its name.
    pub groups: Vec<(String, Vec<Pane>)>,
    /// There is none if every function is shown.
    pub omission: Option<Omission>,
}

pub struct Omission {
    pub shown_count: usize,
    /// The names of all of the program's functions.
    pub functions: Vec<String>,
    /// The chosen functions that the optimiser removes.
    pub removed: Vec<String>,
    /// The functions that hold the code of those, and so are shown too.
    pub hosts: Vec<String>,
}

pub struct Pane {
    /// A short name that stays the same from one program to the next.
    pub id: String,
    pub title: String,
    /// A sentence for a reader who meets this stage for the first time.
    pub about: String,
    pub parts: Vec<Part>,
}

impl Pane {
    pub fn new(id: &str, title: &str, about: &str, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { id: id.into(), title: title.into(), about: about.into(), parts: parts.into_iter().collect() }
    }
}

/// The panes that are to be filled. The others are only named, which takes no time.
pub enum Wanted {
    All,
    Only(Vec<String>),
}

impl Wanted {
    pub fn has(&self, id: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(ids) => ids.iter().any(|wanted| wanted == id),
        }
    }

    pub fn pane<P: IntoIterator<Item = Part>>(
        &self,
        id: &str,
        title: &str,
        about: &str,
        parts: impl FnOnce() -> P,
    ) -> Pane {
        Pane::new(id, title, about, self.has(id).then(parts).into_iter().flatten())
    }
}

pub enum Part {
    Note(String),
    Code(Code),
    /// Code that few will want to read, under a line that says what it is.
    Folded {
        summary: String,
        code: Code,
    },
    /// What a pass changed. The counts are of lines, those that `changes` leaves out included.
    Pass {
        name: &'static str,
        summary: &'static str,
        added: usize,
        removed: usize,
        changes: Code,
    },
    /// A drawing of one function.
    Figure {
        function: String,
        drawing: Drawing,
    },
}

pub struct Code {
    /// `kal`, `kir`, or a kind of `--emit`.
    pub language: &'static str,
    pub lines: Vec<Line>,
}

pub enum Drawing {
    Graph(Graph),
    Tiles(Code),
    Dependences(Vec<RegionSchedule>),
    Schedules(Vec<RegionSchedule>),
    /// These three have an item for each round of allocation.
    Liveness(Vec<Liveness>),
    Interference(Vec<Interference>),
    Colouring(Vec<Vec<Table>>),
}

pub struct Graph {
    /// Each is a title and further lines. An edge to a later node goes down the page.
    pub nodes: Vec<Vec<Line>>,
    pub edges: Vec<Edge>,
    /// The kind of `kir opt --emit` that writes the same graph for Graphviz.
    pub kind: &'static str,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Whether a branch takes it when its condition holds or when it does not, if only then.
    pub outcome: Option<bool>,
    pub closes_loop: bool,
}
