//! Gives each jump the shortest form that reaches, and then each label its place.

use super::architecture::Jumps;
use super::image::{Image, Label, Linkage, Section, Symbol};

/// Growing one jump can push another out of reach. After this many passes all grow, to end it.
const MAX_PASSES: usize = 16;

#[derive(Clone, Copy)]
pub enum Flexible {
    Jump {
        condition: u32,
        target: Label,
        is_long: bool,
    },
    /// Up to a multiple of this power of two.
    Padding(u8),
}

/// A part of the text whose length is not known yet. One byte stands in for it.
pub struct Stretch {
    pub kind: Flexible,
    written_at: usize,
    end: usize,
}

impl Stretch {
    pub fn new(written_at: usize, kind: Flexible) -> Self {
        Self { kind, written_at, end: 0 }
    }
}

/// Where a byte of the text as written comes to lie, if so many stretches come before it.
fn moved(stretches: &[Stretch], written_at: usize, count_before: usize) -> usize {
    stretches[..count_before].last().map_or(written_at, |last| last.end + (written_at - last.written_at - 1))
}

fn distance(stretches: &[Stretch], jump: usize, target: &Symbol) -> i64 {
    let (_, written_at) = target.place.expect("a jump's target is bound");
    moved(stretches, written_at, target.stretches_before as usize) as i64 - stretches[jump].end as i64
}

fn measure<J: Jumps>(stretches: &mut [Stretch]) {
    let (mut end, mut written_end) = (0, 0);
    for stretch in stretches {
        let start: usize = end + (stretch.written_at - written_end);
        stretch.end = match stretch.kind {
            Flexible::Jump { condition, is_long, .. } => start + J::len(condition, is_long),
            Flexible::Padding(alignment) => start.next_multiple_of(alignment.into()),
        };
        (end, written_end) = (stretch.end, stretch.written_at + 1);
    }
}

/// Gives the length that the text will have.
pub fn choose_forms<J: Jumps>(image: &Image, stretches: &mut [Stretch]) -> usize {
    for pass in 1.. {
        measure::<J>(stretches);
        let mut has_grown = false;
        for index in 0..stretches.len() {
            if let Flexible::Jump { condition, target, is_long: false } = stretches[index].kind
                && (pass == MAX_PASSES
                    || !J::is_near(condition, distance(stretches, index, &image.symbols[target])))
            {
                stretches[index].kind = Flexible::Jump { condition, target, is_long: true };
                has_grown = true;
            }
        }
        if !has_grown {
            break;
        }
    }
    moved(stretches, image.size(Section::Text), stretches.len())
}

fn final_text<J: Jumps>(image: &Image, stretches: &[Stretch]) -> Vec<u8> {
    let written = &image.bytes[Section::Text as usize];
    let (mut text, mut copied) = (Vec::with_capacity(moved(stretches, written.len(), stretches.len())), 0);
    for (index, stretch) in stretches.iter().enumerate() {
        text.extend_from_slice(&written[copied..stretch.written_at]);
        copied = stretch.written_at + 1;
        match stretch.kind {
            Flexible::Jump { condition, target, is_long } => {
                J::write(&mut text, condition, is_long, distance(stretches, index, &image.symbols[target]))
            }
            Flexible::Padding(_) => {
                let len = stretch.end - text.len();
                J::pad(&mut text, len)
            }
        }
    }
    text.extend_from_slice(&written[copied..]);
    text
}

/// `offsets` rise.
fn move_all<'a>(stretches: &[Stretch], offsets: impl Iterator<Item = &'a mut usize>) {
    let mut count = 0;
    for offset in offsets {
        count += stretches[count..].iter().take_while(|stretch| stretch.written_at < *offset).count();
        *offset = moved(stretches, *offset, count);
    }
}

/// Writes the forms that were chosen. Also fills in each call from the text to the text, which leaves a linker
/// less to do.
pub fn relax<J: Jumps>(image: &mut Image, stretches: Vec<Stretch>) {
    let mut text = final_text::<J>(image, &stretches);
    let Image { symbols, relocations, notes, .. } = image;
    for symbol in symbols.iter_mut() {
        if let Some((Section::Text, offset)) = &mut symbol.place {
            *offset = moved(&stretches, *offset, symbol.stretches_before as usize);
        }
    }
    let in_text = relocations.iter_mut().filter(|relocation| relocation.section == Section::Text);
    move_all(&stretches, in_text.map(|relocation| &mut relocation.offset));
    move_all(&stretches, notes.iter_mut().map(|(offset, _)| offset));
    relocations.retain(|relocation| {
        let Symbol { name, place, linkage, .. } = &symbols[relocation.target];
        assert!(place.is_some() || matches!(linkage, Linkage::Imported(_)), "the label `{name}` is bound");
        let (Some(field), Some((Section::Text, target))) =
            (relocation.field.filter(|field| field.is_distance), *place)
        else {
            return true;
        };
        let target = target as i64 + i64::from(relocation.addend);
        field.fill_in(&mut text, relocation.offset, target).expect("calls reach all of the code");
        false
    });
    image.bytes[Section::Text as usize] = text;
}
