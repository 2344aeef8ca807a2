//! The search for a smaller program, in any language.

use std::ops::Range;

use rustc_hash::FxHashSet;

pub type Keeps<'a> = &'a mut dyn FnMut(&str) -> bool;

pub trait Subject: Sized {
    type Edit;

    /// Gives nothing if the result is no program.
    fn edited(&self, edit: &Self::Edit) -> Option<Self>;
    fn weight(&self) -> usize;
    fn text(&self) -> String;
}

pub type Pass<S> = fn(&S) -> Vec<<S as Subject>::Edit>;

pub fn shrink<S: Subject>(mut best: S, passes: &[Pass<S>], keeps: Keeps) -> S {
    let mut tried = FxHashSet::default();
    let hasher = std::hash::RandomState::new();
    let mut is_better = |candidate: &S, best: &S| {
        candidate.weight() < best.weight() && {
            let text = candidate.text();
            tried.insert(std::hash::BuildHasher::hash_one(&hasher, &text)) && keeps(&text)
        }
    };
    loop {
        let weight_before = best.weight();
        for pass in passes {
            let (mut edits, mut next) = (pass(&best), 0);
            while let Some(edit) = edits.get(next) {
                match best.edited(edit).filter(|candidate| is_better(candidate, &best)) {
                    // Later edits have moved up into the place of those that went.
                    Some(better) => (edits, best) = (pass(&better), better),
                    None => next += 1,
                }
            }
        }
        if best.weight() == weight_before {
            return best;
        }
    }
}

/// All of `0..len`, then its halves, its quarters, and so on down to single elements.
pub fn chunks(len: usize) -> impl Iterator<Item = Range<usize>> {
    let sizes = std::iter::successors(Some(len.max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    sizes.flat_map(move |size| (0..len).step_by(size).map(move |start| start..len.min(start + size)))
}
