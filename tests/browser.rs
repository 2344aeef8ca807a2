//! The page of `--target wasm --emit html`, in headless Chromium.

mod common;

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use common::browser::Browser;
use common::{Folder, Run, kbackend, repo};

fn page(folder: &Folder, program: &Path) -> PathBuf {
    let page = folder.join("page.html");
    kbackend().arg(program).args(["--target", "wasm", "--emit", "html", "-o"]).arg(&page).succeeds();
    page
}

#[test]
fn the_page_sorts_what_is_typed() {
    let folder = Folder::new();
    let case = |suffix| repo("tests/cases/eir/sortlines").with_extension(suffix);
    let mut browser = Browser::open(&page(&folder, &case("eir")));
    assert_eq!(browser.text("h1"), "sortlines.eir");
    let (output, status) = browser.run_program(&read_to_string(case("in")).unwrap());
    assert_eq!(output, read_to_string(case("out")).unwrap());
    assert_eq!(status, "Exited with status 0");
    assert_eq!(browser.run_program("é\n<b>\n").0, "<b>\né\né\n<b>\n");
    assert_eq!(
        browser.eval(
            "performance.getEntriesByType('resource').filter((r) => !r.name.startsWith('blob:')).length"
        ),
        0
    );
}

#[test]
fn the_page_shows_traps_and_stops_endless_output() {
    let program = r#"kir 1
source "<img src=x>{{script}}.kal"
entry @main
func @deeper() {
  call @deeper()
  putc 63
  return
}
func @main() {
  %key = getc
  putc %key
  switch %key, flood [116: stop, 114: recurse]
stop:
  trap "</script><b>bold</b>"
recurse:
  call @deeper()
  return
flood:
  putc 121
  putc 10
  jump flood
}
"#;
    let folder = Folder::new();
    let mut browser = Browser::open(&page(&folder, &folder.write("program.kir", program)));
    assert_eq!(browser.text("h1"), "<img src=x>{{script}}.kal");
    assert_eq!(browser.run_program("t"), ("t".into(), "trap: </script><b>bold</b>".into()));
    assert_eq!(browser.run_program("r"), ("r".into(), "trap: stack overflow".into()));

    browser.eval("document.querySelector('#input').value = ''");
    browser.click("#run");
    browser.wait_until("!document.querySelector('#cut').hidden");
    assert_eq!(browser.text("#status"), "Running…");
    browser.click("#stop");
    assert_eq!(browser.text("#status"), "Stopped");
    assert!(browser.text("#output").contains("y\ny\n"));
    assert_eq!(browser.run_program("t").0, "t");
}

#[test]
fn the_page_has_the_host_calls_but_no_files() {
    let folder = Folder::new();
    let case = |suffix| repo("tests/cases/kir2/host_streams_and_time").with_extension(suffix);
    let mut browser = Browser::open(&page(&folder, &case("kir")));
    let (output, status) = browser.run_program(&read_to_string(case("in")).unwrap());
    assert_eq!(output, read_to_string(case("out")).unwrap() + "?");
    assert_eq!(status, "trap: index out of range");

    let mut browser = Browser::open(&page(&folder, &repo("tests/cases/kir2/host_large_transfers.kir")));
    assert!(browser.run_program("").0.starts_with("-8.000000\n-8.000000\n"));
}
