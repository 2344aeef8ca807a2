//! Work on all cores, with the results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;

/// Does `work` for each job, and hands the results to `receive` in the order of the jobs, each as
/// soon as it can. An error from `receive` stops the work.
pub fn for_each<Job: Sync, Output: Send>(
    jobs: &[Job],
    work: impl Fn(&Job) -> Output + Sync,
    mut receive: impl FnMut(&Job, Output) -> Result<()>,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in vec![sender; cores] {
            let (next, work) = (&next, &work);
            thread::Builder::new().spawn_scoped(scope, move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    if jobs.get(index).is_none_or(|job| sender.send((index, work(job))).is_err()) {
                        break;
                    }
                }
            })?;
        }
        let (mut early, mut due) = (BTreeMap::new(), 0);
        for (index, output) in results {
            early.insert(index, output);
            while let Some(output) = early.remove(&due) {
                receive(&jobs[due], output)?;
                due += 1;
            }
        }
        Ok(())
    })
}
