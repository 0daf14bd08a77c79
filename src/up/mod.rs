//! The server on this machine: `commonplace up`, `status` and `down`.

mod credentials;
mod data;
mod detach;
mod disk;
pub(crate) mod down;
mod embedding;
mod launch;
mod lock;
mod logs;
mod on_demand;
mod options;
mod service;
mod start_settings;
pub(crate) mod status;
mod system;
mod welcome;

use std::{
    env, fs,
    net::{SocketAddr, TcpListener},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    pin::pin,
    process::Command,
    time::Duration,
};

use anyhow::Context;
use clap::ArgMatches;
use commonplace_local::Dependency;
use data::DataDir;
use launch::DetachStep;
pub(crate) use on_demand::LocalServer;
pub(crate) use options::{DataOption, Options};
use start_settings::StartSettings;
use system::System;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use crate::{
    cli::{explain, import_folder},
    terminal::note,
};

/// `matches` are those that `options` were made from.
pub(crate) async fn run(options: Options, matches: Option<&ArgMatches>) -> anyhow::Result<()> {
    if let Some(folder) = &options.folder {
        fs::read_dir(folder).with_context(|| format!("cannot import {}", folder.display()))?;
    }
    let dir = options.data_dir()?;
    let given = StartSettings::given(&dir, matches);
    match options.detach_step {
        Some(DetachStep::Session) => launch::begin_session(&dir),
        Some(DetachStep::Server) => run_here(options, dir, &given).await,
        None if options.detach => detach::run(&options, &dir, given).await,
        None => match recall(&dir, &given)? {
            Some(remembered) => run_again_with(&remembered),
            None => run_here(options, dir, &given).await,
        },
    }
}

/// The settings of the last start, if `up` was given none and so is to use them.
fn recall(dir: &Path, given: &StartSettings) -> anyhow::Result<Option<StartSettings>> {
    if given.has_options() {
        return Ok(None);
    }
    let Some(last) = StartSettings::remembered(dir)?.filter(StartSettings::has_options) else {
        return Ok(None);
    };
    note(format_args!(
        "Using the settings of the last start: {}",
        last.missing_from(given).join(", ")
    ));
    Ok(Some(last.overridden_by(given.clone())))
}

/// Replaces this process, since options and services alike read their settings from its environment.
fn run_again_with(settings: &StartSettings) -> anyhow::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    settings.apply(command.args(env::args_os().skip(1)));
    Err(command.exec()).context("cannot run this program again")
}

/// Runs the server in this process, until it is told to stop.
async fn run_here(
    mut options: Options,
    dir: PathBuf,
    settings: &StartSettings,
) -> anyhow::Result<()> {
    let mut stop = pin!(stop_signal()?);
    let data = DataDir::open(dir, options.detach_step.is_some())?;
    options.listen = free_address(options.listen).await?;
    // Settings replace earlier ones only once they have worked. The first are kept at once, so that
    // a first start that is cut short is not taken up again with the defaults.
    if !StartSettings::file(data.path()).exists() {
        settings.remember(data.path())?;
    }

    note(format_args!("Starting, with data in {}", data.path().display()));
    if options.given_url(Dependency::Postgres).is_some() {
        let variable = Dependency::Postgres.variable();
        note(format_args!(
            "The database is not there, but where --database-url or {variable} says"
        ));
    }
    let mut disk = disk::DiskWatch::default();
    disk.check(data.path());
    let mut system = tokio::select! {
        system = System::start(options.clone(), &data) => system?,
        () = &mut stop => {
            note("Stopped before it was ready");
            return Ok(());
        }
    };
    let outcome = tokio::select! {
        outcome = serve(&options, settings, &data, &mut system, disk) => outcome,
        () = &mut stop => Ok(()),
    };
    note("Stopping");
    data.withdraw_connection();
    system.stop();
    outcome
}

const RETRY_ON_FULL_DISK: Duration = Duration::from_secs(4);

/// Ends only if a process dies and cannot be started again.
async fn serve(
    options: &Options,
    settings: &StartSettings,
    data: &DataDir,
    system: &mut System,
    mut disk: disk::DiskWatch,
) -> anyhow::Result<()> {
    let last = StartSettings::remembered(data.path()).ok().flatten().unwrap_or_default();
    let dropped = last.missing_from(settings);
    if !dropped.is_empty() {
        note(format_args!("note: the last start had {}, and this one has not", dropped.join(", ")));
    }
    settings.remember(data.path())?;
    if let Some(folder) = &options.folder {
        // What is stored is still worth serving, not least to settle a conflict.
        if let Err(error) = import_folder(&data.client(Some(system.token()))?, folder).await {
            note(format_args!("error: {}", explain(&error)));
        }
    }
    data.publish_connection(system.connection())?;
    if options.detach_step.is_none() {
        welcome::print_for_foreground(system.url(), data.path());
    }
    loop {
        sleep(Duration::from_secs(1)).await;
        let is_full = disk.check(data.path());
        logs::rotate(data.path());
        match data.link_socket().and_then(|()| system.revive()) {
            // Postgres cannot start on a full disk, but can once the user has made room.
            Err(_) if is_full => sleep(RETRY_ON_FULL_DISK).await,
            outcome => outcome?,
        }
    }
}

fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Whether this may run under `nohup`, which a handler for SIGHUP would undo.
fn ignores_hangup() -> bool {
    // A child inherits an ignored signal, and only then survives sending it to itself.
    let child = Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status();
    child.is_ok_and(|status| status.success())
}

/// Tries the address before anything slow is started, and chooses a port for port 0.
async fn free_address(address: SocketAddr) -> anyhow::Result<SocketAddr> {
    let mut bound = TcpListener::bind(address);
    if bound.is_err() {
        // The gateway of an `up` that was killed just now may not have ended yet.
        sleep(Duration::from_secs(1)).await;
        bound = TcpListener::bind(address);
    }
    let hint = || format!("cannot listen on {address}, so choose another address with --listen");
    Ok(bound.with_context(hint)?.local_addr()?)
}
