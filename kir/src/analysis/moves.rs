//! Turns moves that happen at once into moves that happen in turn.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Orders `moves`, which are `(destination, source)` with distinct destinations, so that no source is
/// overwritten before it is read. Moves of a place to itself are dropped. A source may be anything
/// that is never a destination, such as a constant.
///
/// Each cycle costs one more move, through the place that `spare` gives for one of its members. That
/// place is free again before `spare` is next called.
pub fn sequence_moves<P: Copy + Eq + Hash>(moves: &[(P, P)], mut spare: impl FnMut(P) -> P) -> Vec<(P, P)> {
    let moves: Vec<_> = moves.iter().copied().filter(|(dst, src)| dst != src).collect();
    if moves.len() < 2 {
        return moves;
    }
    let writer: FxHashMap<P, usize> =
        moves.iter().enumerate().map(|(index, &(dst, _))| (dst, index)).collect();
    // For each move, the move that overwrites its source, and how many still need its destination.
    let blocked: Vec<_> = moves.iter().map(|(_, src)| writer.get(src).copied()).collect();
    let mut readers = vec![0u32; moves.len()];
    blocked.iter().flatten().for_each(|&index| readers[index] += 1);

    let mut sequence = Vec::with_capacity(moves.len() + 1);
    let mut done = vec![false; moves.len()];
    for start in 0..moves.len() {
        let mut next = Some(start);
        while let Some(index) = next.filter(|&index| !done[index] && readers[index] == 0) {
            done[index] = true;
            sequence.push(moves[index]);
            next = blocked[index].inspect(|&freed| readers[freed] -= 1);
        }
    }
    // Only cycles remain.
    for start in 0..moves.len() {
        if done[start] {
            continue;
        }
        let (first, _) = moves[start];
        let saved = spare(first);
        sequence.push((saved, first));
        let mut next = Some(start);
        while let Some(index) = next.filter(|&index| !done[index]) {
            done[index] = true;
            let (dst, src) = moves[index];
            sequence.push((dst, if src == first { saved } else { src }));
            next = blocked[index];
        }
    }
    sequence
}
