//! `commonplace status`

use std::process::ExitCode;

use super::{
    disk,
    lock::{self, Phase},
    logs::server_log,
    options::DataOption,
};
use crate::{
    settings::local_setting,
    terminal::{print_line, unless_pipe_closed},
};

/// What init scripts and systemd exit with for a service that is not running. 1 is for errors.
const NOT_RUNNING: u8 = 3;

pub(crate) fn run(options: &DataOption) -> anyhow::Result<ExitCode> {
    let dir = options.dir()?;
    let holder = lock::find(&dir)?;
    let phase = holder.as_ref().map(|holder| holder.phase);
    let is_ready = phase == Some(Phase::Ready);
    let state = match phase {
        Some(Phase::Starting) => "starting",
        Some(Phase::Ready) => "running",
        Some(Phase::Stopping) => "stopping",
        None => "stopped",
    };
    let log = match &holder {
        Some(holder) if !holder.is_detached => Some("the output of `commonplace up`".into()),
        _ => Some(server_log(&dir)).filter(|log| log.exists()).map(|log| log.display().to_string()),
    };
    let fields = [
        ("state", Some(state.into())),
        ("url", local_setting(&dir, "COMMONPLACE_URL").ok().filter(|_| is_ready)),
        ("pid", holder.and_then(|holder| holder.pid).map(|pid| pid.as_raw_nonzero().to_string())),
        ("data", Some(dir.display().to_string())),
        ("log", log),
        ("disk", disk::shortage(&dir)),
    ];
    let lines =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name:7}{}\n", value?)));
    print_line(&lines.collect::<String>()).or_else(unless_pipe_closed)?;
    Ok(if is_ready { ExitCode::SUCCESS } else { NOT_RUNNING.into() })
}
