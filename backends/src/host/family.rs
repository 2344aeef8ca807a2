//! A command and every process that it has started, as `/proc` shows them.
//!
//! A limit on addresses would not do for measuring memory, since fences and Node reserve far more than they
//! use. Nor would the process group alone, since each tool that a run starts has a group of its own. Where
//! there is no `/proc`, a family has no members.

use std::collections::BTreeMap;
use std::fs;

use libc::pid_t;

pub(super) struct Family {
    /// It leads a process group.
    head: pid_t,
    /// Whether each living process belongs. That is settled when it is first seen, so one that is orphaned
    /// later stays in.
    belongs: BTreeMap<pid_t, bool>,
}

impl Family {
    pub fn of(head: u32) -> Self {
        Self { head: head as pid_t, belongs: BTreeMap::new() }
    }

    pub fn resident_bytes(&mut self) -> u64 {
        let pages = |id: pid_t| -> Option<u64> {
            fs::read_to_string(format!("/proc/{id}/statm")).ok()?.split(' ').nth(1)?.parse().ok()
        };
        // SAFETY: `sysconf` takes no memory.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        self.members().into_iter().filter_map(pages).sum::<u64>() * page_bytes
    }

    /// Gives no time to clean up, in which a process could go on taking memory.
    pub fn kill(&mut self) {
        // SAFETY: `kill` takes no memory, and these have just been seen to descend from our own child.
        self.members().into_iter().for_each(|id| _ = unsafe { libc::kill(id, libc::SIGKILL) });
    }

    /// Whether it has been seen to have more members than its head.
    pub fn has_grown(&self) -> bool {
        self.belongs.iter().any(|(&id, &belongs)| belongs && id != self.head)
    }

    fn members(&mut self) -> Vec<pid_t> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let (known, mut newcomers) = (std::mem::take(&mut self.belongs), Vec::new());
        for id in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            self.belongs.insert(id, known.get(&id) == Some(&true));
            if !known.contains_key(&id) {
                newcomers.extend(parent_and_group(id).map(|ties| (id, ties)));
            }
        }
        // Numbers wrap, so a child may be listed before its parent.
        while let Some(at) = newcomers
            .iter()
            .position(|(_, (parent, group))| *group == self.head || self.belongs.get(parent) == Some(&true))
        {
            self.belongs.insert(newcomers.swap_remove(at).0, true);
        }
        self.belongs.iter().filter(|&(_, &belongs)| belongs).map(|(&id, _)| id).collect()
    }
}

fn parent_and_group(id: pid_t) -> Option<(pid_t, pid_t)> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    // The name before them is in parentheses, and may hold any bytes.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace().skip(1).map(str::parse);
    Some((fields.next()?.ok()?, fields.next()?.ok()?))
}
