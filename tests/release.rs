//! What installing relies on: one package to install, and a manual for each command.

mod common;

use std::fs;

use common::{Folder, Run, kir, repo};
use walkdir::{DirEntry, WalkDir};

const SUBCOMMANDS: [&str; 9] =
    ["run", "build", "opt", "check", "compare", "fuzz", "reduce", "repl", "explain"];

#[test]
fn cargo_install_from_git_finds_one_package_with_executables() {
    // As Cargo searches: through no link, hidden folder or build folder.
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    };
    let entries = WalkDir::new(repo("")).into_iter().filter_entry(is_searched);
    let installable: Vec<_> = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.ends_with("Cargo.toml"))
        .filter(|manifest| {
            fs::read_to_string(manifest).unwrap().contains("[[bin]]")
                || ["src/main.rs", "src/bin"].iter().any(|path| manifest.with_file_name(path).exists())
        })
        .collect();
    assert_eq!(installable, [repo("Cargo.toml")]);
}

#[test]
fn the_help_describes_each_subcommand() {
    let help = kir().arg("--help").succeeds();
    for subcommand in SUBCOMMANDS {
        let description = help.lines().find_map(|line| line.strip_prefix(&format!("  {subcommand} ")));
        assert!(description.is_some_and(|text| !text.trim().is_empty()), "{subcommand}");
    }
}

#[test]
fn each_command_has_a_man_page_with_an_example_and_completions() {
    let folder = Folder::new();
    kir().arg("manuals").arg(folder.path()).succeeds();
    let read = |path: String| fs::read_to_string(folder.join(&path)).expect(&path);
    for command in ["kir", "kfront", "kbackend"] {
        assert!(read(format!("man/man1/{command}.1")).contains("Example"), "{command}");
        assert!(read(format!("bash-completion/completions/{command}")).contains("--help"), "{command}");
    }
    for subcommand in SUBCOMMANDS {
        assert!(read(format!("man/man1/kir-{subcommand}.1")).contains("Example"), "{subcommand}");
        assert!(read("zsh/site-functions/_kir".into()).contains(&format!("({subcommand})")), "{subcommand}");
    }
}
