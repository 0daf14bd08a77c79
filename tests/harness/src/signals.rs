//! Finds and signals the children of a process that a test started. Linux only.

use std::fs;

use commonplace_local::{Process, Signal};
use rustix::process::{Pid, kill_process};

/// Signals `process` and its children, of which Postgres has one for each connection.
pub(crate) fn signal_family(process: &mut Process, signal: Signal) {
    if process.exit_status().is_some() {
        return;
    }
    // Stopped, it can neither start children nor reap them while they are listed.
    process.signal(Signal::STOP);
    for child in children(process.id()) {
        send(child, signal);
    }
    process.signal(signal);
}

/// Sends `signal` to the process `id`.
pub fn send(id: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(id.cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}

/// The ids of the processes whose parent is `parent`.
pub fn children(parent: u32) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(|&id| status(id, 1) == Some(parent.to_string())).collect()
}

/// Whether the process `id` exists and is no zombie.
pub fn is_running(id: u32) -> bool {
    status(id, 0).is_some_and(|state| state != "Z")
}

/// A field of `/proc/ID/stat`, counted from the one after the name.
fn status(id: u32, field: usize) -> Option<String> {
    let line = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    line.rsplit_once(") ")?.1.split(' ').nth(field).map(str::to_owned)
}
