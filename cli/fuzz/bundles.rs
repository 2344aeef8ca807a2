//! Packs programs into bundles, and plans the processes that run them.

use kfuzz::bundle::Bundle;
use kir::Program;

use super::specimen::{Conduct, Specimen};
use crate::crosscheck::{End, Outcome};
use crate::source::Language;

/// Of a bundle that is loaded anew for each of its members.
const MAX_LONERS: usize = 16;

pub struct Member {
    pub name: String,
    pub specimen: Specimen,
    pub program: Program,
    pub expected: Outcome,
    pub conduct: Conduct,
}

impl Member {
    /// Nothing can follow a program that ends the process, or that must see the end of its input.
    fn must_be_last(&self) -> bool {
        self.conduct.exits
            || self.expected.end != End::Exit(0)
            || self.conduct.reads > self.specimen.input.len()
    }
}

pub struct Packed<'a> {
    pub specimen: Specimen,
    pub stints: Vec<Stint<'a>>,
}

/// The members that one process runs.
#[derive(Default)]
pub struct Stint<'a> {
    pub members: Vec<&'a Member>,
    pub input: Vec<u8>,
}

/// A native executable starts at once, so it pays to build few. A script is compiled whole each time that it
/// starts, so there the members that need a process each are kept out of the large bundle.
pub fn pack<'a>(members: &[&'a Member], is_native: bool) -> Vec<Packed<'a>> {
    let (loners, others): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| !is_native && member.must_be_last());
    let mut packed = Vec::new();
    for mut rest in [&others[..]].into_iter().chain(loners.chunks(MAX_LONERS)) {
        while !rest.is_empty() {
            packed.push(fill(&mut rest));
        }
    }
    packed
}

/// Takes as many members as one bundle has room for, which is one at least.
fn fill<'a>(rest: &mut &[&'a Member]) -> Packed<'a> {
    let (mut bundle, mut stints) = (Bundle::default(), vec![Stint::default()]);
    while let [member, later @ ..] = *rest
        && let Some(number) = bundle.add(&member.program)
    {
        let stint = stints.last_mut().expect("there is always an open stint");
        stint.members.push(member);
        stint.input.push(number);
        stint.input.extend(member.specimen.input.iter().take(member.conduct.reads));
        if member.must_be_last() {
            stints.push(Stint::default());
        }
        *rest = later;
    }
    stints.retain(|stint| !stint.members.is_empty());
    let text = bundle.finish().to_string();
    Packed { specimen: Specimen::new(Language::Kir, text, Vec::new()), stints }
}

impl<'a> Stint<'a> {
    pub fn expected(&self) -> Outcome {
        let stdout: Vec<u8> =
            self.members.iter().flat_map(|member| &*member.expected.stdout).copied().collect();
        Outcome {
            stdout: stdout.into(),
            end: self.members.last().map_or(End::Exit(0), |last| last.expected.end.clone()),
        }
    }

    /// The members from the one before the first whose output is not in its place.
    pub fn suspects(&self, found: &Outcome) -> impl Iterator<Item = &'a Member> {
        let mut rest = &found.stdout[..];
        let is_in_place = |member: &&&Member| {
            rest.strip_prefix(&member.expected.stdout[..]).map(|after| rest = after).is_some()
        };
        let in_place = self.members.iter().take_while(is_in_place).count();
        self.members[in_place.saturating_sub(1)..].iter().copied()
    }
}
