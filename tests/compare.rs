//! The reports of `kir compare`.

mod common;

use common::{Folder, Run, kbackend, kir};

/// A name that means something in CSV, Markdown, HTML and the shell.
const NAME: &str = "=1+1,\"<b>|*$(x)&.kal";

fn report(folder: &Folder, format: &str) -> String {
    folder.write(NAME, "printd(getchard());");
    let options = ["--targets", "interp,c", "--repeats", "2", "--format", format];
    kir().current_dir(folder.path()).args(["compare", NAME]).args(options).succeeds()
}

#[test]
fn json_gives_the_sizes_of_what_the_other_commands_make() {
    let folder = Folder::new();
    let rows: Vec<serde_json::Value> = serde_json::from_str(&report(&folder, "json")).unwrap();
    let row = rows.iter().find(|row| row["target"] == "c" && row["level"] == 2).unwrap();
    let code = kbackend().current_dir(folder.path()).args([NAME, "--target", "c"]).succeeds();
    kir().current_dir(folder.path()).args(["build", NAME, "--target", "c", "-o", "exe"]).succeeds();
    assert_eq!((rows.len(), &row["program"]), (4, &NAME.into()));
    assert_eq!((&row["code_lines"], &row["code_bytes"]), (&code.lines().count().into(), &code.len().into()));
    assert_eq!(row["executable_bytes"], folder.join("exe").metadata().unwrap().len());
    let figure = |key: &str| row[key].as_f64().unwrap();
    assert!(
        figure("run_min_seconds") <= figure("run_median_seconds")
            && figure("run_median_seconds") <= figure("run_max_seconds")
    );
    assert!(
        figure("compile_seconds") > 0.0 && figure("peak_memory_bytes") > 0.0 && figure("run_ratio") >= 1.0
    );
}

#[test]
fn a_name_stays_text_in_every_format() {
    let folder = Folder::new();
    assert!(report(&folder, "table").starts_with(NAME));
    assert!(report(&folder, "markdown").starts_with("### =1+1,\"&#60;b&#62;\\|\\*\\$(x)&#38;.kal\n"));
    let page = report(&folder, "html");
    assert!(
        page.contains("&lt;b&gt;|*$(x)&amp;.kal") && !page.contains("<b>") && page.contains("class=\"bar")
    );
    let csv = report(&folder, "csv");
    let names: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).records().map(|row| row.unwrap()[0].to_owned()).collect();
    assert_eq!(names, vec![format!("./{NAME}"); 4]);
}

#[test]
fn several_programs_get_a_summary() {
    let folder = Folder::new();
    let programs = [folder.write("a.kal", "1;"), folder.write("b.kal", "extern cbrt(x); cbrt(8);")];
    let table = kir().args(["compare", "--targets", "interp,lua"]).args(programs).succeeds();
    assert!(
        table.contains("Geometric means over 2 programs") && table.contains("skipped: foreign extern"),
        "{table}"
    );
}
