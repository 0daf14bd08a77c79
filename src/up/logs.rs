//! The logs in a data directory, and their bounds.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;

const MAX_LOG_BYTES: u64 = 8 << 20;

/// The file that takes the output of a detached server.
pub(super) fn server_log(dir: &Path) -> PathBuf {
    dir.join("logs/up.log")
}

/// Begins an empty log for a detached server, and keeps the last one beside it.
pub(super) fn begin_server_log(dir: &Path) -> anyhow::Result<File> {
    let log = server_log(dir);
    let _ = fs::rename(&log, previous(&log));
    let file = File::options().create(true).append(true).mode(0o600).open(&log);
    file.with_context(|| format!("cannot write {}", log.display()))
}

/// Moves the text of each log that is too long to the file beside it. Its writer keeps it open and
/// appends, so it is copied and truncated rather than renamed.
pub(super) fn rotate(dir: &Path) {
    for entry in fs::read_dir(dir.join("logs")).into_iter().flatten().flatten() {
        let log = entry.path();
        if log.extension().is_some_and(|extension| extension == "log")
            && entry.metadata().is_ok_and(|file| file.len() > MAX_LOG_BYTES)
        {
            // On a full disk the copy fails, and truncating matters all the more.
            let _ = fs::copy(&log, previous(&log));
            let _ = File::options().write(true).truncate(true).open(&log);
        }
    }
}

fn previous(log: &Path) -> PathBuf {
    log.with_added_extension("1")
}

/// Follows the log of one start. It keeps the file open, since a later start begins another.
pub(super) struct LogReader {
    file: File,
    text: Vec<u8>,
    /// How much of `text` has been given out by [`Self::new_lines`].
    given: usize,
}

impl LogReader {
    pub(super) fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(server_log(dir))?, text: Vec::new(), given: 0 })
    }

    /// The whole lines that were written since the last call.
    pub(super) fn new_lines(&mut self) -> String {
        let _ = self.file.read_to_end(&mut self.text);
        let end = memchr::memrchr(b'\n', &self.text).map_or(0, |at| at + 1);
        let start = std::mem::replace(&mut self.given, end);
        String::from_utf8_lossy(&self.text[start..end]).into_owned()
    }
}
