//! Bounds the number of runs at one time, across all the cases that are under way.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};

use indicatif::ProgressBar;

const NO_PANIC: &str = "nothing panics under this lock";

pub struct Slots {
    count: usize,
    /// What is under way, from the oldest.
    taken: Mutex<BTreeMap<u64, String>>,
    freed: Condvar,
    bar: ProgressBar,
}

struct Slot<'a>(&'a Slots, u64);

impl Slots {
    pub fn new(count: usize, bar: ProgressBar) -> Self {
        Self { count, taken: Mutex::default(), freed: Condvar::new(), bar }
    }

    /// Waits for a free slot, and does `work` in it. The work must not ask for another.
    pub fn with<T>(&self, label: String, work: impl FnOnce() -> T) -> T {
        let taken = self.taken.lock().expect(NO_PANIC);
        let mut taken = self.freed.wait_while(taken, |taken| taken.len() >= self.count).expect(NO_PANIC);
        let slot = Slot(self, taken.last_key_value().map_or(0, |(last, _)| last + 1));
        taken.insert(slot.1, label);
        self.announce(&taken);
        drop(taken);
        work()
    }

    /// The bar names what has been going longest, since that is what is being waited for.
    fn announce(&self, taken: &BTreeMap<u64, String>) {
        taken.values().take(1).for_each(|label| self.bar.set_message(label.clone()));
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let Slot(slots, number) = self;
        let mut taken = slots.taken.lock().expect(NO_PANIC);
        taken.remove(number);
        slots.announce(&taken);
        slots.freed.notify_one();
    }
}
