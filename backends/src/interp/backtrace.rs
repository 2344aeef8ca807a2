//! Where a trap happened and the calls that led there, in little room however deep they go.
//!
//! ```text
//!   in down at deep.kal:1:17
//!       def down(n) 1 + down(n + 1);
//!   called from down at deep.kal:1:17, 4194303 times
//!   called from main at deep.kal:2:1
//!       down(0);
//! ```

use std::collections::VecDeque;

use kir::ir::{FuncId, Loc, Module};

use super::listing::Listing;

/// This many entries are kept at each end.
const KEPT: usize = 10;

/// Calls in a row from one place.
struct Entry {
    function: FuncId,
    loc: Loc,
    times: usize,
}

/// It is collected from the trap outwards.
#[derive(Default)]
pub struct Backtrace {
    innermost: Vec<Entry>,
    /// The number of calls between the two.
    omitted: usize,
    outermost: VecDeque<Entry>,
}

impl FromIterator<(FuncId, Loc)> for Backtrace {
    fn from_iter<I: IntoIterator<Item = (FuncId, Loc)>>(places: I) -> Self {
        let (mut trace, mut places) = (Self::default(), places.into_iter().peekable());
        while let Some((function, loc)) = places.next() {
            let mut entry = Entry { function, loc, times: 1 };
            // The first place is the trap's, which is no call.
            while !trace.innermost.is_empty() && places.next_if_eq(&(function, loc)).is_some() {
                entry.times += 1;
            }
            if trace.innermost.len() < KEPT {
                trace.innermost.push(entry);
                continue;
            }
            if trace.outermost.len() == KEPT {
                trace.omitted += trace.outermost.pop_front().map_or(0, |entry| entry.times);
            }
            trace.outermost.push_back(entry);
        }
        trace
    }
}

impl Backtrace {
    pub(super) fn lines(&self, module: &Module, listing: &Listing) -> Vec<String> {
        let (mut lines, mut last_quote) = (Vec::new(), None);
        for (index, entry) in self.innermost.iter().chain(&self.outermost).enumerate() {
            if index == KEPT && self.omitted > 0 {
                lines.push(format!("  ... {} more ...", self.omitted));
            }
            let how = if index == 0 { "in" } else { "called from" };
            let mut line = format!("  {how} {}", kir::abridge(&module.functions[entry.function].name));
            if entry.loc.is_known() {
                line += &format!(" at {}:{}", listing.place_of_line(entry.loc.line), entry.loc.column);
            }
            if entry.times > 1 {
                line += &format!(", {} times", entry.times);
            }
            lines.push(line);
            let quote = listing.quote(entry.loc);
            if quote != last_quote {
                lines.extend(quote.iter().map(|quote| format!("      {quote}")));
                last_quote = quote;
            }
        }
        lines
    }
}
