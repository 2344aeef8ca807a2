//! Each analysis is compared with its naive definition, on random graphs.

use std::collections::BTreeSet;

use super::*;
use crate::eval;
use crate::ir::*;
use crate::ops::{BinaryOp, UnaryOp};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

fn random_graphs() -> impl Iterator<Item = Cfg> {
    let mut random = Random(1);
    (0..2000).map(move |_| {
        let count = 1 + random.below(12);
        Cfg::new(count, |_| {
            (0..random.below(4)).map(|_| BlockId::new(random.below(count))).collect::<Vec<_>>()
        })
    })
}

/// Whether a path leads from `from` to `to` on which no node is `avoided`.
fn reaches(cfg: &Cfg, from: BlockId, to: BlockId, avoided: impl Fn(BlockId) -> bool) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![from]);
    while let Some(node) = pending.pop() {
        if !avoided(node) && !seen.contains(&node) {
            seen.push(node);
            pending.extend(cfg.succs(node));
        }
    }
    seen.contains(&to)
}

fn pairs(cfg: &Cfg) -> impl Iterator<Item = (BlockId, BlockId)> {
    cfg.rpo().iter().flat_map(|&a| cfg.rpo().iter().map(move |&b| (a, b)))
}

#[test]
fn dominators_and_frontiers() {
    for cfg in random_graphs() {
        let dominators = Dominators::new(&cfg);
        let frontiers = dominators.frontiers(&cfg);
        for (a, b) in pairs(&cfg) {
            assert_eq!(dominators.dominates(a, b), !reaches(&cfg, BlockId::ENTRY, b, |node| node == a));
            let dominates_pred = cfg.preds(b).iter().any(|&pred| dominators.dominates(a, pred));
            assert_eq!(frontiers[a].contains(&b), dominates_pred && (a == b || !dominators.dominates(a, b)));
        }
    }
}

#[test]
fn iterated_frontiers_above_a_floor() {
    let mut random = Random(3);
    for cfg in random_graphs() {
        let dominators = Dominators::new(&cfg);
        let (stored, mut frontiers) = (dominators.frontiers(&cfg), Frontiers::new(&cfg, &dominators));
        let depth = |node| cfg.rpo().iter().filter(|&&above| dominators.dominates(above, node)).count() - 1;
        for floor in [3, 2, 1, 0, 0] {
            let nodes = [(); 2].map(|()| cfg.rpo()[random.below(cfg.rpo().len())]);
            let (mut expected, mut pending) = (BTreeSet::new(), nodes.to_vec());
            while let Some(node) = pending.pop() {
                pending.extend(
                    stored[node].iter().filter(|&&join| depth(join) >= floor && expected.insert(join)),
                );
            }
            let mut found = BTreeSet::new();
            frontiers.iterate(&mut nodes.to_vec(), floor as u32, |join| found.insert(join));
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn loops() {
    for cfg in random_graphs() {
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let holds = |header, node| {
            let mut latches = cfg.preds(header).iter().filter(|&&pred| dominators.dominates(header, pred));
            latches.any(|&latch| node == header || reaches(&cfg, node, latch, |node| node == header))
        };
        for (header, node) in pairs(&cfg) {
            let found = loops.is_header(header) && loops.contains(loops.innermost(header).unwrap(), node);
            assert_eq!(found, holds(header, node));
            assert_eq!(
                loops.depth(node),
                cfg.rpo().iter().filter(|&&header| holds(header, node)).count() as u32
            );
        }
    }
}

#[test]
fn a_cycle_with_two_entries_is_irreducible() {
    let edges: [&[usize]; 3] = [&[1, 2], &[2], &[1]];
    let cfg = Cfg::new(3, |node: BlockId| edges[node.index()].iter().copied().map(BlockId::new));
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    assert!(cfg.has_cycle() && !loops.is_reducible() && loops.all.is_empty());
}

#[test]
fn components() {
    for cfg in random_graphs() {
        let components = Components::new(&Lists::build(cfg.node_count(), |node| cfg.succs(node).to_vec()));
        let place = |node| components.bottom_up().position(|members| members.contains(&node));
        let path = |from, to| reaches(&cfg, from, to, |_| false);
        for (a, b) in pairs(&cfg) {
            assert_eq!(components.together(a, b), path(a, b) && path(b, a));
            assert_eq!(components.is_cyclic(a), cfg.succs(a).iter().any(|&next| path(next, a)));
            assert!(!path(a, b) || place(b) <= place(a));
        }
    }
}

#[test]
fn liveness() {
    let (mut random, var) = (Random(2), Reg::new(0));
    for cfg in random_graphs() {
        let (reader, writer) =
            (cfg.rpo()[random.below(cfg.rpo().len())], cfg.rpo()[random.below(cfg.rpo().len())]);
        let liveness = Liveness::new(&cfg, 1, |block, accesses| {
            if block == writer {
                accesses.write(var);
            }
            if block == reader {
                accesses.read(var);
            }
        });
        let live_in = |block| reaches(&cfg, block, reader, |node| node == writer);
        for &block in cfg.rpo() {
            assert_eq!(liveness.is_live_in(block, var), live_in(block));
            assert_eq!(liveness.is_live_out(block, var), cfg.succs(block).iter().copied().any(live_in));
        }
    }
}

#[test]
fn liveness_lists_stay_in_proportion_and_still_cover_every_variable() {
    // In a chain of blocks, the last reads all that the first wrote, and each reads what the one before did.
    let (count, last) = (1000, BlockId::new(999));
    let cfg = Cfg::new(count, |block: BlockId| (block < last).then(|| block + 1));
    let (long, short) = (|n: usize| Reg::new(n), |block: BlockId| Reg::new(count + block.index()));
    let liveness = Liveness::new(&cfg, 2 * count, |block, accesses| {
        match block.index() {
            0 => (0..count).for_each(|n| accesses.write(long(n))),
            _ => accesses.read(short(block - 1)),
        }
        accesses.write(short(block));
        (0..count).filter(|_| block == last).for_each(|n| accesses.read(long(n)));
    });
    for &block in &cfg.rpo()[1..] {
        assert!(liveness.short_lived_in(block).len() < 200);
        assert!(
            (0..count)
                .all(|n| liveness.is_live_in(block, long(n)) && liveness.is_live_out(block - 1, long(n)))
        );
        assert!(liveness.is_live_in(block, short(block - 1)) && !liveness.is_live_in(block, short(block)));
    }
}

#[test]
fn a_sparse_set_holds_what_a_plain_one_does() {
    let (mut random, mut sparse, mut plain) = (Random(4), SparseSet::new(8), BTreeSet::new());
    for _ in 0..1000 {
        let reg = Reg::new(random.below(8));
        match random.below(10) {
            0 => _ = (sparse.clear(), plain.clear()),
            1..5 => assert_eq!(sparse.remove(reg), plain.remove(&reg)),
            _ => _ = (sparse.insert(reg), plain.insert(reg)),
        }
        assert_eq!(sparse.members().iter().copied().collect::<BTreeSet<_>>(), plain);
        assert_eq!((sparse.members().len(), sparse.contains(reg)), (plain.len(), plain.contains(&reg)));
    }
}

#[test]
fn every_parallel_move_among_five_places() {
    const SPARE: usize = 5;
    for code in 0..5usize.pow(5) {
        let moves: Vec<_> = (0..5).map(|dst| (dst, code / 5usize.pow(dst as u32) % 5)).collect();
        let mut places = [0, 1, 2, 3, 4, SPARE];
        sequence_moves(&moves, |_| SPARE).into_iter().for_each(|(dst, src)| places[dst] = places[src]);
        assert!(moves.iter().all(|&(dst, src)| places[dst] == src), "{moves:?}");
    }
}

#[test]
fn bits_cover_every_result() {
    let numbers =
        [0, 1, 2, 3, 31, 63, 64, 127, 255, 256, 1 << 30, 1 << 31, 1 << 32, i64::MAX, -1, -2, i64::MIN];
    for ty in [Type::I64, Type::I32] {
        let values = numbers.map(|number| Const::int_of(ty, number));
        for &op in UnaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
            for arg in values {
                assert!(
                    const_bits(eval::unary(op, arg)) <= unary_bits(op, const_bits(arg)),
                    "{op:?} {arg:?}"
                );
            }
        }
        for &op in BinaryOp::ALL.iter().filter(|op| op.operand_types().contains(&ty)) {
            for (lhs, rhs) in values.iter().flat_map(|&lhs| values.map(|rhs| (lhs, rhs))) {
                let Ok(result) = eval::binary(op, lhs, rhs) else { continue };
                for known in [None, Some(rhs)] {
                    let bound = binary_bits(op, ty, const_bits(lhs), const_bits(rhs), known);
                    assert!(const_bits(result) <= bound, "{op:?} {lhs:?} {rhs:?}");
                }
            }
        }
    }
}

#[test]
fn ranges_follow_calls_and_memory_but_not_exports() {
    let program = crate::parse(
        "kir 1
        array @bytes: [i64; 256] = [7]
        array @wide: [i64; 255]
        func @next(%x: i64) -> i64 {
          %t = add %x, 1
          %r = and %t, 255
          return %r
        }
        func @f(%any: i64) export f {
          %old = load @bytes[%i]
          %i = call @next(%old)
          store @bytes[%i], %i
          store @wide[%i], %any
          return
        }",
    )
    .unwrap();
    let (ranges, f) = (Ranges::of(&program), FuncId::new(1));
    let reg = |name: &str| Operand::Reg(program.functions[f].regs.position(|reg| reg.name == name).unwrap());
    let (bytes, wide) = (ArrayId::new(0), ArrayId::new(1));
    assert_eq!((ranges.element_bits(bytes), ranges.element_bits(wide)), (8, ANY_BITS));
    assert!(ranges.in_bounds(f, bytes, reg("i")) && ranges.in_bounds(f, wide, Operand::int(254)));
    assert!(!ranges.in_bounds(f, wide, reg("i")) && !ranges.in_bounds(f, bytes, reg("any")));
    assert!(!ranges.in_bounds(f, bytes, Operand::int(-1)));
}
