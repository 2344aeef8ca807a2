//! The copies that bring values to and from the registers of a call, in an order that destroys none.

use kir::analysis::sequence_moves;
use smallvec::SmallVec;

use super::mir::{Arg, Colours, Inst, Op};
use super::registers::{Class, Phys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Machine(Phys),
    /// A constant or a word of the stack.
    Other(Arg),
}

impl Location {
    pub fn of(arg: Arg, colours: &Colours) -> Self {
        arg.as_reg().map_or(Self::Other(arg), |reg| Self::Machine(colours[reg]))
    }
}

/// A destination and a source, of which at least one is a register.
pub type Move = (Location, Location);

/// A register of each [`Class`] that is never allocated, through which a cycle is broken.
pub type Spares = [Phys; 2];

/// Puts `args` into `registers`.
pub fn departures(registers: &[Phys], args: &[Arg], colours: &Colours, spares: Spares) -> Vec<Move> {
    let moves =
        registers.iter().zip(args).map(|(&reg, &arg)| (Location::Machine(reg), Location::of(arg, colours)));
    in_turn(moves.collect(), spares)
}

/// Does what a run of [`Op::Receive`] says.
pub fn arrivals<O>(receives: &[Inst<O>], colours: &Colours, spares: Spares) -> Vec<Move> {
    let mut moves = SmallVec::new();
    for inst in receives {
        let (&Op::Receive(reg), Some(dst)) = (&inst.op, inst.dst) else {
            unreachable!("it receives a value")
        };
        // The allocator takes them in order, so one that nobody reads may share a later one's place.
        let dst = Location::of(dst, colours);
        moves.retain(|&mut (earlier, _)| earlier != dst);
        moves.push((dst, Location::Machine(reg)));
    }
    in_turn(moves, spares)
}

fn in_turn(moves: SmallVec<[Move; 8]>, spares: Spares) -> Vec<Move> {
    sequence_moves(&moves, |member| match member {
        Location::Machine(reg) => Location::Machine(spares[usize::from(reg.class() == Class::Float)]),
        Location::Other(_) => unreachable!("only registers form cycles"),
    })
}
