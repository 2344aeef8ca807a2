//! A graph with the analyses that follow from it, each worked out when it is first asked for.

use std::cell::OnceCell;

use super::cfg::Cfg;
use super::dominators::Dominators;
use super::loops::Loops;

pub struct Flow {
    pub cfg: Cfg,
    dominators: OnceCell<Dominators>,
    loops: OnceCell<Loops>,
}

impl Flow {
    pub fn new(cfg: Cfg) -> Self {
        Self { cfg, dominators: OnceCell::new(), loops: OnceCell::new() }
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(&self.cfg))
    }

    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(&self.cfg, self.dominators()))
    }
}
