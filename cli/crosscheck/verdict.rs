//! Whether a run agrees with what is expected, and if not, where it first differs.

use super::Outcome;

/// A differing line is quoted for this many bytes on either side of the difference.
const CONTEXT_BYTES: usize = 50;
const FAILURE_LINES: usize = 8;

pub struct Expectation {
    pub outcome: Outcome,
    /// Whose word the output and the end are.
    pub stdout_from: String,
    pub end_from: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    /// It overflowed its stack, and its output agrees up to there.
    Overflows,
    /// The reference was stopped, and its output agrees up to there.
    TooSlow,
    /// With lines that show the first difference.
    PrintsOtherwise(String),
    EndsOtherwise(String),
}

impl Verdict {
    pub fn complaint(&self) -> Option<&str> {
        match self {
            Verdict::Agrees | Verdict::Overflows | Verdict::TooSlow => None,
            Verdict::PrintsOtherwise(complaint) | Verdict::EndsOtherwise(complaint) => Some(complaint),
        }
    }
}

impl Expectation {
    /// Expects what `author` gave.
    pub fn like(author: String, outcome: Outcome) -> Self {
        Self { outcome, stdout_from: author.clone(), end_from: author }
    }

    pub fn judge(&self, found: &Outcome) -> Verdict {
        let expected = &self.outcome;
        if !found.end.is_proper() {
            let text = found.end.to_string();
            return Verdict::EndsOtherwise(text.lines().take(FAILURE_LINES).collect::<Vec<_>>().join("\n"));
        }
        if found.stdout != expected.stdout {
            let mut complaint = self.first_difference(&found.stdout);
            if found.end != expected.end {
                complaint += &format!("\nand it ends with `{}`, not `{}`", found.end, expected.end);
            }
            Verdict::PrintsOtherwise(complaint)
        } else if found.end != expected.end {
            Verdict::EndsOtherwise(format!(
                "ends with `{}`, but {} has `{}`",
                found.end, self.end_from, expected.end
            ))
        } else {
            Verdict::Agrees
        }
    }

    fn first_difference(&self, found: &[u8]) -> String {
        let expected = &self.outcome.stdout;
        let at = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
        let line = found[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let line_start = found[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let from = line_start.max(at.saturating_sub(CONTEXT_BYTES));
        let quote = |stdout: &[u8]| {
            let Some(rest) = stdout[from..].split_inclusive(|&byte| byte == b'\n').next() else {
                return "(the end of the output)".to_owned();
            };
            let shown = &rest[..rest.len().min(2 * CONTEXT_BYTES)];
            let dots = |is_cut: bool| if is_cut { "..." } else { "" };
            format!(
                "{}\"{}\"{}",
                dots(from > line_start),
                shown.escape_ascii(),
                dots(shown.len() < rest.len())
            )
        };
        let author = &self.stdout_from;
        format!(
            "differs from {author} at line {line}\nexpected: {}\nfound:    {}",
            quote(expected),
            quote(found)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crosscheck::End;

    fn outcome(stdout: &str, end: &str) -> Outcome {
        Outcome { stdout: Vec::from(stdout).into(), end: End::parse(end).unwrap() }
    }

    fn judge(stdout: &str, end: &str) -> Verdict {
        Expectation::like("reference".into(), outcome("a\nb\n", "exit 0")).judge(&outcome(stdout, end))
    }

    #[test]
    fn an_overflow_is_no_excuse_by_itself() {
        assert!(matches!(judge("a\n", "trap: stack overflow"), Verdict::PrintsOtherwise(_)));
        assert!(matches!(judge("a\nb\n", "trap: stack overflow"), Verdict::EndsOtherwise(_)));
    }

    #[test]
    fn the_first_differing_line_is_quoted() {
        let complaint = "differs from reference at line 2\nexpected: \"b\\n\"\nfound:    \"b\\r\\n\"";
        assert_eq!(judge("a\nb\r\n", "exit 0"), Verdict::PrintsOtherwise(complaint.into()));
        assert!(judge("a\n", "exit 0").complaint().unwrap().ends_with("(the end of the output)"));
    }

    #[test]
    fn the_status_counts_too() {
        assert_eq!(judge("a\nb\n", "exit 0"), Verdict::Agrees);
        assert!(matches!(judge("a\nb\n", "exit 3"), Verdict::EndsOtherwise(_)));
    }
}
