//! Finds the arguments that are sure to be in an accumulator, in one pass forwards. Nothing is known
//! where a call, a jump table or a backward jump arrives.

use kir::ir::Type;

use super::action::{Control, Input, Step, Work};
use super::code::{Cell, Code, Draft};

/// The cell whose value each accumulator has.
#[derive(Clone, Copy, Default)]
struct Held {
    word: Option<Cell>,
    float: Option<Cell>,
    older: Option<Cell>,
}

impl Held {
    fn offers(self, input: Input, work: Work, [a, b]: [Cell; 2]) -> bool {
        let last = |ty| if ty == Type::F64 { self.float } else { self.word };
        let (has_a, has_b) = (last(work.takes()[0]) == Some(a), last(work.takes()[1]) == Some(b));
        match input {
            Input::Two => self.older == Some(a) && has_b,
            Input::Both => has_a && has_b,
            Input::A => has_a,
            Input::B => has_b,
            Input::Neither => true,
        }
    }

    fn without(self, is_overwritten: impl Fn(Cell) -> bool) -> Self {
        let [word, float, older] =
            [self.word, self.float, self.older].map(|cell| cell.filter(|&cell| !is_overwritten(cell)));
        Self { word, float, older }
    }

    fn meet(self, other: Self) -> Self {
        let same = |ours: Option<Cell>, theirs| ours.filter(|_| ours == theirs);
        Self {
            word: same(self.word, other.word),
            float: same(self.float, other.float),
            older: same(self.older, other.older),
        }
    }

    fn after(self, draft: &Draft) -> Self {
        let (work, dst) = (draft.action.work(), Some(draft.dst));
        let held = match work {
            // The result is read only as its own type, and so only from the accumulator that has it.
            _ if work.is_call() => Self { word: dst, float: dst, older: None },
            Work::Maths | Work::Rare => Self::default(),
            Work::Control(Control::Restore(count)) => {
                self.without(|cell| draft.args()[..count.into()].contains(&cell))
            }
            Work::Control(Control::RestoreAll) => {
                self.without(|cell| cell.wrapping_sub(draft.a) < draft.number)
            }
            _ => self,
        };
        let Some(ty) = work.gives() else { return held };
        let held = held.without(|cell| cell == draft.dst);
        if ty == Type::F64 {
            Self { float: dst, older: held.float, ..held }
        } else {
            Self { word: dst, ..held }
        }
    }
}

/// The step of each op. The arguments of a commutative op may change places for it.
pub fn choose_steps(code: &mut Code) -> Vec<Step> {
    // What all the ways to each op agree on, once there is one.
    let mut arriving: Vec<Option<Held>> = vec![None; code.drafts.len()];
    let back_targets = code.drafts.iter().enumerate().filter_map(|(index, draft)| {
        draft.target().filter(|&target| target <= index || draft.action.work().is_call())
    });
    for target in back_targets.chain(code.tables.iter().flatten().map(|&target| target as usize)) {
        arriving[target] = Some(Held::default());
    }

    let mut steps = Vec::with_capacity(code.drafts.len());
    for (index, draft) in code.drafts.iter_mut().enumerate() {
        let (action, work, held) = (draft.action, draft.action.work(), arriving[index].unwrap_or_default());
        let orders = [[draft.a, draft.b], [draft.b, draft.a]];
        let orders = &orders[..1 + usize::from(work.is_commutative())];
        let mut inputs = Input::ALL.iter().filter(|&&input| action.accepts(input));
        let best = inputs
            .find_map(|&input| Some((input, *orders.iter().find(|&&args| held.offers(input, work, args))?)));
        let input;
        (input, [draft.a, draft.b]) = best.expect("every action can read its cells");
        steps.push(Step::new(action, input));

        let (held, goes_on) = (held.after(draft), work.falls_through() || work.is_call());
        for next in draft.target().into_iter().chain(goes_on.then_some(index + 1)) {
            arriving[next] = Some(arriving[next].map_or(held, |known| known.meet(held)));
        }
    }
    steps
}
