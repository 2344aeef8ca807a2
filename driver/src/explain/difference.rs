//! What a step changed in the functions that are shown.

use kir::ir::Name;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::line::{self, Line, Mark};
use super::values::MAX_LINES;

/// Unchanged lines to show around a change. A function of ordinary length is shown whole.
const CONTEXT_LINES: usize = 30;

/// The functions that are shown, at one moment.
pub type Snapshot = Vec<(Name, Vec<Line>)>;

/// Empty if the two read the same.
pub fn changes(before: &Snapshot, after: &Snapshot) -> Vec<Line> {
    fn lines<'s>(snapshot: &'s Snapshot, name: &Name) -> Option<&'s [Line]> {
        snapshot.iter().find(|(known, _)| known == name).map(|(_, lines)| &lines[..])
    }
    let kept = after.iter().map(|(name, new)| difference(lines(before, name).unwrap_or_default(), new));
    let removed =
        before.iter().filter(|(name, _)| lines(after, name).is_none()).map(|(_, old)| difference(old, &[]));
    line::joined(kept.chain(removed))
}

fn difference(old: &[Line], new: &[Line]) -> Vec<Line> {
    fn texts(lines: &[Line]) -> Vec<&str> {
        lines.iter().take(MAX_LINES).map(|line| line.text.as_str()).collect()
    }
    let (old_texts, new_texts) = (texts(old), texts(new));
    let mut lines = Vec::new();
    let mut shown_until = 0;
    for group in
        group_diff_ops(capture_diff_slices(Algorithm::Patience, &old_texts, &new_texts), CONTEXT_LINES)
    {
        if group[0].new_range().start > shown_until {
            if lines.is_empty() {
                lines.push(new[0].clone());
            }
            lines.push(Line::gap());
        }
        for change in group.iter().flat_map(|op| op.iter_changes(&old_texts, &new_texts)) {
            let line =
                change.new_index().map_or_else(|| &old[change.old_index().unwrap_or(0)], |index| &new[index]);
            let mark = match change.tag() {
                ChangeTag::Equal => Mark::Plain,
                ChangeTag::Insert => Mark::Added,
                ChangeTag::Delete => Mark::Removed,
            };
            lines.push(Line { mark, ..line.clone() });
        }
        shown_until = group[group.len() - 1].new_range().end;
    }
    if !lines.is_empty() && shown_until < new.len() {
        lines.push(Line::gap());
    }
    lines
}
