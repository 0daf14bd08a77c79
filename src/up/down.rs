//! `commonplace down`

use std::{path::Path, thread::sleep, time::Instant};

use anyhow::{Context, ensure};
use commonplace_local::Server;
use rustix::{
    io::Errno,
    process::{Pid, Signal, kill_process},
};

use super::{
    launch::{LAUNCH_LOCK, POLL_INTERVAL, STOP_TIMEOUT, take_turn},
    lock::{self, SERVER_LOCK},
    options::DataOption,
};
use crate::terminal::note;

pub(crate) fn run(options: &DataOption) -> anyhow::Result<()> {
    let dir = options.dir()?;
    // No file is made in a folder that never had a server.
    let is_data_dir = [SERVER_LOCK, LAUNCH_LOCK].iter().any(|name| dir.join(name).exists());
    // A launch that is under way finishes first, and the next waits until this server is gone.
    let _turn = is_data_dir.then(|| take_turn(&dir)).transpose()?;
    let Some(holder) = lock::find(&dir)? else {
        note(format_args!("No server is running with data in {}", dir.display()));
        return Ok(());
    };
    let pid =
        holder.pid.context("the server runs in another container or machine: stop it there")?;
    // A server that was suspended with Ctrl-Z must go on in order to stop.
    for signal in [Signal::TERM, Signal::CONT] {
        match kill_process(pid, signal) {
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => return Err(error).context("cannot signal the server"),
        }
    }
    let deadline = Instant::now() + STOP_TIMEOUT;
    while !is_gone(&dir, pid)? {
        ensure!(
            Instant::now() < deadline,
            "the server, process {}, has not stopped after {} s: see {}",
            pid.as_raw_nonzero(),
            STOP_TIMEOUT.as_secs(),
            dir.join("logs").display()
        );
        sleep(POLL_INTERVAL);
    }
    note(format_args!("Stopped the server with data in {}", dir.display()));
    Ok(())
}

fn is_gone(dir: &Path, pid: Pid) -> anyhow::Result<bool> {
    Ok(match lock::find(dir)? {
        Some(holder) => holder.pid != Some(pid),
        // An `up` that is stopped while it starts does not wait for its Postgres to end.
        None => !Server::postgres_is_running(dir),
    })
}
