//! A progress bar on stderr, which shows only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(steps: usize) -> ProgressBar {
    show(ProgressBar::new(steps as u64), "[{bar:30}] {pos}/{len} {elapsed} {wide_msg}")
}

/// For work whose amount is not known.
pub fn spinner() -> ProgressBar {
    show(ProgressBar::new_spinner(), "{spinner} {elapsed} {wide_msg}")
}

fn show(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = bar.with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(500));
    }
    bar
}
