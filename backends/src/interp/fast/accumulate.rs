//! Finds the arguments that are sure to be in an accumulator, in one pass forwards. Nothing is known
//! where a call, a jump table or a backward jump arrives.

use kir::ir::Type;

use super::code::{Action, Cell, Code, Input, Step};

/// The cell whose value each accumulator has, indexed by type.
type Held = [Option<Cell>; 2];

const NOTHING: Held = [None; 2];

/// The step of each op. The arguments of a commutative op may change places for it.
pub fn choose_steps(code: &mut Code) -> Vec<Step> {
    // What all the ways to each op agree on, once there is one.
    let mut arriving: Vec<Option<Held>> = vec![None; code.drafts.len()];
    let back_targets = code.drafts.iter().zip(0..).filter_map(|(draft, index)| {
        draft.target.filter(|&target| target <= index || matches!(draft.action, Action::Call(_)))
    });
    for target in back_targets.chain(code.table_targets.iter().copied()) {
        arriving[target as usize] = Some(NOTHING);
    }

    let mut steps = Vec::with_capacity(code.drafts.len());
    for (index, draft) in code.drafts.iter_mut().enumerate() {
        let (action, mut held) = (draft.action, arriving[index].unwrap_or(NOTHING));
        let holds = |ty: Option<Type>, cell| ty.is_some_and(|ty| held[ty as usize] == Some(cell));
        let [a, b] = action.takes();
        if action.is_commutative() && holds(b, draft.args[1]) {
            draft.args.swap(0, 1);
        }
        let is_possible = |input: &Input| {
            let [needs_a, needs_b] = input.is_held();
            action.accepts(*input)
                && (!needs_a || holds(a, draft.args[0]))
                && (!needs_b || holds(b, draft.args[1]))
        };
        let input = Input::ALL.into_iter().find(is_possible).unwrap_or(Input::Neither);
        steps.push(Step(action, input));

        if let Some(ty) = action.gives() {
            held[ty as usize] = Some(draft.dst);
        }
        let mut arrive = |at: usize, held: Held| {
            let known = arriving[at].unwrap_or(held);
            arriving[at] = Some([0, 1].map(|ty| held[ty].filter(|_| held[ty] == known[ty])));
        };
        draft.target.into_iter().for_each(|target| arrive(target as usize, held));
        if action.falls_through() {
            arrive(index + 1, held);
        } else if let Action::Call(_) = action {
            // The result is read only as its own type, and so only from the accumulator that has it.
            arrive(index + 1, [Some(draft.dst); 2]);
        }
    }
    steps
}
