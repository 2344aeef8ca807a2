//! A region's order before and after scheduling, with a bar for the cycles of each instruction.

use kir_backends::views::{RegionSchedule, Schedule};

use super::markup::{caption, grid, html, svg, tooltip};

/// Of the bars of a schedule, together.
const TIMELINE_WIDTH: f64 = 200.0;
const MAX_CYCLE_WIDTH: f64 = 10.0;

pub fn draw(region: &RegionSchedule) -> String {
    let RegionSchedule { block, before, after, reason, .. } = region;
    let scale = (TIMELINE_WIDTH / f64::from(before.cycles.max(after.cycles).max(1))).min(MAX_CYCLE_WIDTH);
    let timelines = match region.is_reordered() {
        true => {
            timeline(region, before, "as selected", scale, "")
                + &timeline(region, after, "as scheduled", scale, "moved")
        }
        false => timeline(region, before, "as selected", scale, ""),
    };
    caption(&format!("{block}: {reason}")) + &timelines
}

/// A row for each instruction, with `scale` pixels to a cycle.
fn timeline(region: &RegionSchedule, schedule: &Schedule, title: &str, scale: f64, class: &str) -> String {
    let rows = schedule.starts.iter().map(|&(index, cycle)| {
        let inst = &region.insts[index];
        let (x, width) = (f64::from(cycle - 1) * scale, (f64::from(inst.latency) * scale).max(2.0));
        let hint = tooltip(&format!(
            "starts in cycle {cycle}, takes {}, has priority {}",
            inst.latency, inst.priority
        ));
        let bar = format!(
            r#"<rect class="bar {class}" x="{x:.1}" width="{width:.1}" height="10" rx="2">{hint}</rect>"#
        );
        (
            inst.loc.line,
            vec![cycle.to_string(), svg([0.0; 2], [TIMELINE_WIDTH + 2.0, 10.0], &bar), html(&inst.text)],
        )
    });
    let total = format!("{} cycle{}", schedule.cycles, if schedule.cycles == 1 { "" } else { "s" });
    grid(&["cycle", &total, title], rows)
}
