//! What installing relies on: one package to install, a manual for each command, and a documented API that
//! is enough for a front end.

mod common;

use std::fs;

use common::{Folder, Run, kir, repo};
use walkdir::{DirEntry, WalkDir};

const SUBCOMMANDS: [&str; 9] =
    ["run", "build", "opt", "check", "compare", "fuzz", "reduce", "repl", "explain"];

#[test]
fn cargo_install_from_git_finds_one_package_with_executables() {
    // As Cargo searches: through no link, hidden folder or build folder. A clone has none of npm's packages.
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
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

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}

#[test]
fn our_front_ends_use_only_what_kir_documents() {
    let rust_in = |folder| {
        let files = WalkDir::new(repo(folder)).into_iter().map(|entry| entry.unwrap().into_path());
        let files = files.filter(|path| path.extension().is_some_and(|suffix| suffix == "rs"));
        files.map(|path| (fs::read_to_string(&path).unwrap(), path))
    };
    // The lines that follow the attribute say what is hidden.
    let mut hidden = Vec::new();
    for (text, path) in rust_in("kir/src") {
        for item in text.split("#[doc(hidden)]\n").skip(1).filter_map(|rest| rest.lines().next()) {
            if path.ends_with("src/lib.rs") {
                hidden.extend(words(item).skip(2).filter(|word| !word.is_empty()).map(String::from));
            } else {
                assert!(item.starts_with("impl") && item.ends_with(" Program {"), "{item} is hidden");
            }
        }
    }
    assert!(hidden.iter().any(|name| name == "ir"));

    for (text, path) in rust_in("kfront/src") {
        for (_, rest) in text.match_indices("kir::").map(|(at, _)| text.split_at(at + "kir::".len())) {
            let list = rest.strip_prefix('{').and_then(|list| list.split(';').next());
            let mut names = words(list.unwrap_or(rest)).take(list.map_or(1, str::len));
            assert_eq!(names.find(|name| hidden.iter().any(|it| it == name)), None, "in {}", path.display());
        }
        // What is hidden of a program is its methods and its data, so a front end only hands one on.
        let code: String = text.lines().filter_map(|line| line.split("//").next()).collect();
        let looks_inside = code.split("program.").skip(1).any(|rest| rest.starts_with(char::is_alphabetic));
        assert!(!looks_inside && !code.contains("Program::"), "in {}", path.display());
    }
}
