//! Cuts the library's files into items.

use std::collections::BTreeMap;

/// A Rust array of each item's name and text, in the order of the names. An item starts in the first column.
pub fn write(texts: &[String]) -> String {
    let mut items = BTreeMap::<&str, String>::new();
    for text in texts {
        let mut current = None;
        for line in text.lines() {
            if let Some(name) = declared_name(line) {
                assert!(items.insert(name, String::new()).is_none(), "the library defines `@{name}` twice");
                current = Some(name);
            }
            let code = without_comment(line).trim();
            if let Some(item) = current.and_then(|name| items.get_mut(name)).filter(|_| !code.is_empty()) {
                item.extend([code, "\n"]);
            }
        }
    }
    format!("{:?}", items.into_iter().collect::<Vec<_>>())
}

fn declared_name(line: &str) -> Option<&str> {
    let rest =
        ["func @", "extern @", "global @", "array @"].iter().find_map(|start| line.strip_prefix(start))?;
    rest.split(['(', ':', ' ']).next()
}

/// A `#` after a quote may be part of a string, so such a line is left to the parser.
fn without_comment(line: &str) -> &str {
    line.split_once('#').map(|(code, _)| code).filter(|code| !code.contains('"')).unwrap_or(line)
}
