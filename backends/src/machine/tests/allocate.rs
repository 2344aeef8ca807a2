use super::support::{allocate, r, selected};
use crate::machine::allocate::{Allocator, Colouring, Graph, Observer, Round, colour};
use crate::machine::description::Machine;
use crate::machine::mir::{Function, Reg};
use crate::machine::registers::RegSet;
use crate::textbook::{Op, Processor};

/// Node `n` costs `n + 1` to spill.
fn with_two_colours(nodes: usize, edges: &[(usize, usize)], copies: &[(usize, usize)]) -> Colouring {
    let mut graph = Graph::default();
    (1..=nodes).for_each(|cost| _ = graph.add_node(RegSet::of(&[r(0), r(1)]), cost as f32));
    edges.iter().for_each(|&(a, b)| _ = graph.add_edge(Reg::new(a), Reg::new(b)));
    copies.iter().for_each(|&(a, b)| graph.add_copy(Reg::new(a), Reg::new(b), 1.0));
    let colouring = colour(&mut graph, Processor::REGISTERS);
    assert!(edges.iter().all(|&(a, b)| colouring.colours[a] != colouring.colours[b]));
    colouring
}

fn spilled(colouring: &Colouring) -> Vec<usize> {
    (0..colouring.colours.len()).filter(|&node| colouring.colours[node].is_none()).collect()
}

#[test]
fn a_cycle_of_four_takes_two_colours_although_no_node_can_be_simplified() {
    assert!(spilled(&with_two_colours(4, &[(0, 1), (1, 2), (2, 3), (3, 0)], &[])).is_empty());
}

#[test]
fn a_triangle_spills_its_cheapest_node() {
    assert_eq!(spilled(&with_two_colours(3, &[(0, 1), (1, 2), (2, 0)], &[])), [0]);
}

#[test]
fn coalescing_is_conservative() {
    let harmless = with_two_colours(3, &[(0, 1), (1, 2)], &[(0, 2)]);
    assert_eq!(harmless.leaders[0], harmless.leaders[2]);
    // Joining the ends of this path would make a triangle.
    let harmful = with_two_colours(4, &[(0, 1), (1, 2), (2, 3)], &[(0, 3)]);
    assert_ne!(harmful.leaders[0], harmful.leaders[3]);
    assert!(spilled(&harmful).is_empty());
}

#[test]
fn what_a_loop_uses_is_spilled_last() {
    let items = "func @f(%n: i64, %step: i64, %a: i64, %b: i64) -> i64 {
          jump loop
        loop:
          %n = sub %n, %step
          branch %n, loop, done
        done:
          %1 = mul %a, %b
          %2 = xor %1, %a
          %3 = mul %2, %b
          return %3
        }";
    let (mut function, settings) = selected(items, 3, &[]);
    allocate(&mut function, &settings);
    assert_eq!(function.slots.len(), 1);
    assert!(function.blocks[2].insts.iter().flat_map(|inst| &inst.args).all(|arg| !arg.is_memory()));
}

#[test]
fn the_graph_grows_linearly_with_the_values_that_are_live_at_once() {
    struct Edges(usize);
    impl Observer<Processor> for Edges {
        fn round(&mut self, _: &Function<Op>, round: &Round) {
            self.0 += round.graph.nodes.iter().map(|node| node.neighbours.len()).sum::<usize>();
        }
    }
    let edges = |count: usize| {
        let writes: String = (0..count).map(|n| format!("%v{n} = mul %x, {n}\njump b{n}\nb{n}:\n")).collect();
        let reads: String = (0..count).map(|n| format!("%x = xor %x, %v{n}\n")).collect();
        let (mut function, settings) =
            selected(&format!("func @f(%x: i64) -> i64 {{\n{writes}{reads}return %x\n}}"), 14, &[]);
        let mut edges = Edges(0);
        let cfg = function.cfg();
        Allocator::default().allocate(&Processor, &mut function, &cfg, &settings, Some(&mut edges));
        edges.0
    };
    assert!(edges(2000) < 5 * edges(500));
}
