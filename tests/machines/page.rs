//! The panes of the steps in the page of `kir explain`.

use std::sync::LazyLock;

use crate::common::tools::OWN_MACHINE;
use crate::common::{Run, kir};
use crate::support::BINDINGS;

const DRAWN: [&str; 5] = ["dependences", "schedule", "liveness", "interference", "colouring"];
const LONG_NAME: &str = "%a_rather_long_name_for_a_value";

static PAGE: LazyLock<String> =
    LazyLock::new(|| kir().args(["explain", "-O0", "--regs", "3"]).write_stdin(BINDINGS).succeeds());

fn pane(id: &str, target: &str) -> &'static str {
    let id = if target == OWN_MACHINE { id.into() } else { format!("{id}-{target}") };
    let (_, rest) =
        PAGE.split_once(&format!("<section id=\"pane-{id}\"")).unwrap_or_else(|| panic!("no {id} pane"));
    // The first paragraph says what the pane is.
    rest.split_once("</p>").unwrap().1.split_once("</section>").unwrap().0
}

#[test]
fn each_step_links_a_value_to_its_line() {
    for target in ["x64", "arm64", "textbook"] {
        for id in DRAWN {
            let html = pane(id, target);
            let mut rows = html.split("data-line=\"").filter(|row| row.starts_with("3\""));
            assert!(rows.any(|row| row.contains("class=\"value\">%sum<")), "{id} of {target}");
        }
        assert!(pane("schedule", target).contains("class=\"bar"));
        assert!(pane("dependences", target).contains("class=\"edge to-end on-true\""));
        assert!(pane("liveness", target).contains("live in: <span class=\"value\">%a</span>"));
        assert!(pane("colouring", target).contains("may spill: cost/degree"));
    }
}

#[test]
fn every_name_is_a_value_and_a_piece_or_a_cut_one_tells_the_whole() {
    for id in DRAWN {
        let pieces = pane(id, OWN_MACHINE).split('<').filter_map(|piece| piece.split_once('>'));
        for (tag, text) in pieces.filter(|&(tag, text)| tag != "title" && text.contains('%')) {
            assert!(tag.contains("class=\"value\"") && text.starts_with('%'), "{id}: <{tag}>{text}");
            assert!(!text.contains('\'') || tag.contains("data-value=\"%"), "{id}: <{tag}>{text}");
        }
    }
    for id in ["dependences", "liveness", "interference"] {
        let cut: Vec<_> = pane(id, OWN_MACHINE).split("<g ").filter(|group| group.contains('…')).collect();
        assert!(cut.iter().all(|group| group.contains("<title>")), "{id}");
        assert!(cut.iter().any(|group| group.contains(&format!("data-value=\"{LONG_NAME}\""))), "{id}");
    }
}

#[test]
fn no_drawing_of_a_step_is_scaled() {
    for id in DRAWN {
        assert!(
            pane(id, OWN_MACHINE).split("<svg ").skip(1).all(|svg| svg.starts_with("class=\"exact\"")),
            "{id}"
        );
    }
}

#[test]
fn phis_have_a_pane() {
    let page = kir().arg("explain").write_stdin("def f(x)\n  (if x then 1 else x * x) + 2;").succeeds();
    let (_, pane) = page.split_once("<section id=\"pane-phi\"").unwrap();
    let mut lines = pane.split("</section>").next().unwrap().split("<div ");
    assert!(lines.any(|line| line.starts_with("data-line=\"2\"") && line.contains(" = phi [")));
}
