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

/// Whether the one load of `@a[%i]` in `body` is proven to be in range. `%n` and `%m` may be anything.
fn is_proven(body: &str) -> bool {
    let text = format!(
        "kir 2\narray @a: [i64; 100..1000]\narray @b: [i64; 0..1000]\nfunc @f(%n: i64, %m: i32) export f {{\n{}\n}}",
        body.replace("; ", "\n")
    );
    let program = crate::parse(&text).unwrap();
    let index = program.functions[0].regs.position(|reg| reg.name == "i").unwrap();
    Ranges::of(&program).in_bounds(FuncId::new(0), ArrayId::new(0), index.into())
}

#[test]
fn branches_prove_the_index_of_a_loop() {
    let loop_of = |start: &str, test: &str, step: &str| {
        format!(
            "{start}; jump test; test: %c = {test}; branch %c, body, done; body: %x = load @a[%i]; %i = {step}; jump test; done: return"
        )
    };
    for (start, test, step, expected) in [
        ("%i = mov 0", "lt %i, 100", "add %i, 1", true),
        ("%i = mov 0", "le %i, 100", "add %i, 1", false),
        ("%i = mov 0", "ne %i, 100", "add %i, 1", true),
        ("%i = mov 0", "ne %i, 100", "add %i, 3", false),
        ("%i = mov -1", "lt %i, 100", "add %i, 1", false),
        ("%i = mov 0", "lt %i, 100", "add %i, %n", false),
        ("%i = mov 99", "le 0, %i", "sub %i, 7", true),
        ("%i = mov 100", "le 0, %i", "sub %i, 1", false),
        ("%i = mov 0", "lt %i, %n", "add %i, 1", false),
        ("%i = mov %n", "ult %i, 100", "add %i, %n", true),
        ("%i = mov %m", "ult %i, 100", "add %i, %m", true),
        ("%i = mov %m", "ult %i, -1", "add %i, 1", false),
        ("%i = mov 0:i32", "lt %i, 100", "add %i, 0x7fffffff", false),
        ("%i = mov 0; %n = len @a", "lt %i, %n", "add %i, 1", true),
        ("%i = mov 0; %n = len @a", "le %i, %n", "add %i, 1", false),
        ("%i = mov 0; %n = len @b", "lt %i, %n", "add %i, 1", false),
        ("%n = len @a; %i = sub %n, 1", "le 0, %i", "sub %i, 1", true),
    ] {
        assert_eq!(is_proven(&loop_of(start, test, step)), expected, "{start}; {test}; {step}");
    }
}

#[test]
fn branches_prove_an_index_in_rotated_and_nested_loops_but_not_once_it_has_changed() {
    let nest = |rows: u32| {
        format!(
            "%row = mov 0; jump outer; outer: %column = mov 0; jump inner; inner: %1 = mul %row, 10; %i = add %1, %column; \
             %x = load @a[%i]; %column = add %column, 1; %2 = ne %column, 10; branch %2, inner, next; \
             next: %row = add %row, 1; %3 = lt %row, {rows}; branch %3, outer, done; done: return"
        )
    };
    assert!(is_proven(&nest(10)) && !is_proven(&nest(11)));
    let guarded = |between: &str| {
        format!(
            "%i = mov %n; %c = ult %i, 100; {between}; branch %c, body, done; body: %x = load @a[%i]; return; done: return"
        )
    };
    assert!(is_proven(&guarded("putc 0")) && !is_proven(&guarded("%i = getc")));
}

#[test]
fn indirect_calls_close_cycles_and_references_of_one_signature_are_a_run() {
    let program = crate::parse(
        "kir 2
        array @table: [func; 3] = [@a, @b, @c]
        func @a(%f: func) {\n call %f(%f)\n return\n }
        func @b() {\n return\n }
        func @c(%f: func) {\n return\n }
        func @outside(%f: func) {\n call %f()\n return\n }",
    )
    .unwrap();
    let (calls, [a, b, c, outside]) = (CallGraph::of(&program), [0, 1, 2, 3].map(FuncId::new));
    assert_eq!(calls.nesting_cycles(&program).raw, [true, false, false, false]);
    assert_eq!(calls.components.bottom_up().flatten().last(), Some(&outside));
    let references = References::of(&program);
    assert_eq!(references.targets(&program.functions[a].signature()), [a, c]);
    assert_eq!(references.table[references.number(Const::func(b)) as usize - 1], b);
}
