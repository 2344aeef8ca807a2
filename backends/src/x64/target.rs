//! The target `x64`.

use super::processor::Processor;
use super::tiles;
use crate::backend::Cpu;
use crate::machine::select::Tile;
use crate::machine::target::Native;

impl Native for Processor {
    const NAME: &'static str = "x64";
    const TITLE: &'static str = "x86-64";

    fn new(cpu: Cpu) -> Self {
        if cpu == Cpu::Native { Self::of_host() } else { Self::default() }
    }

    fn tiles(self, is_tiling: bool) -> impl Iterator<Item = &'static Tile<Self>> {
        tiles::all(self, is_tiling)
    }

    fn has_vectors(self) -> bool {
        self.has_avx
    }
}
