//! Whether the disk of a data directory is full.

use std::path::Path;

use indicatif::HumanBytes;

use crate::terminal::note;

/// Postgres needs 16 MiB at a time for its log, and stops altogether if it cannot get that.
const NEEDED_BYTES: u64 = 64 << 20;

/// What to tell the user, if the disk of `dir` has too little room left.
pub(super) fn shortage(dir: &Path) -> Option<String> {
    let disk = rustix::fs::statvfs(dir).ok()?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    // A file system that has no size reports no blocks at all.
    (disk.f_blocks > 0 && free < NEEDED_BYTES).then(|| {
        format!(
            "full, with {} free. Writes may fail until you make room; `commonplace tenant list` shows what \
             history takes",
            HumanBytes(free)
        )
    })
}

/// Tells the user when the disk fills up, and when it has room again.
#[derive(Default)]
pub(super) struct DiskWatch {
    was_full: bool,
}

impl DiskWatch {
    /// Whether the disk of `dir` is full now.
    pub(super) fn check(&mut self, dir: &Path) -> bool {
        let shortage = shortage(dir);
        match (std::mem::replace(&mut self.was_full, shortage.is_some()), shortage) {
            (false, Some(it)) => note(format_args!("error: the disk of {} is {it}", dir.display())),
            (true, None) => note("The disk has room again"),
            _ => {}
        }
        self.was_full
    }
}
