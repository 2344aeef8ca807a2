//! The target `arm64`.

use super::processor::Processor;
use super::tiles;
use crate::backend::Cpu;
use crate::machine::select::Tile;
use crate::machine::target::Native;

impl Native for Processor {
    const NAME: &'static str = "arm64";
    const TITLE: &'static str = "ARM64";

    fn new(_: Cpu) -> Self {
        Self
    }

    fn tiles(self, is_tiling: bool) -> impl Iterator<Item = &'static Tile<Self>> {
        tiles::all(is_tiling)
    }

    fn has_vectors(self) -> bool {
        true
    }
}
