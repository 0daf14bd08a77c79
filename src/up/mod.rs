//! `commonplace up`

mod credentials;
mod data;
mod embedding;
mod options;
mod service;
mod system;
mod welcome;

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    pin::pin,
    process::Command,
    time::Duration,
};

use anyhow::Context;
use commonplace_local::Dependency;
use data::DataDir;
pub(crate) use options::Options;
use system::System;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use crate::{
    cli::{explain, import_folder},
    settings::default_data_dir,
    terminal::note,
};

pub(crate) async fn run(mut options: Options) -> anyhow::Result<()> {
    let mut stop = pin!(stop_signal()?);
    if let Some(folder) = &options.folder {
        fs::read_dir(folder).with_context(|| format!("cannot import {}", folder.display()))?;
    }
    let data = DataDir::open(&options.data.clone().map_or_else(default_data_dir, Ok)?)?;
    options.listen = free_address(options.listen).await?;

    note(format_args!("Starting, with data in {}", data.path().display()));
    if options.given_url(Dependency::Postgres).is_some() {
        let variable = Dependency::Postgres.variable();
        note(format_args!(
            "The database is not there, but where --database-url or {variable} says"
        ));
    }
    let mut system = tokio::select! {
        system = System::start(options.clone(), &data) => system?,
        () = &mut stop => return Ok(()),
    };
    let outcome = tokio::select! {
        outcome = serve(&options, &data, &mut system) => outcome,
        () = &mut stop => Ok(()),
    };
    note("Stopping");
    data.withdraw_connection();
    system.stop();
    outcome
}

/// Ends only if a process dies and cannot be started again.
async fn serve(options: &Options, data: &DataDir, system: &mut System) -> anyhow::Result<()> {
    if let Some(folder) = &options.folder {
        // What is stored is still worth serving, not least to settle a conflict.
        if let Err(error) = import_folder(&data.client(Some(system.token()))?, folder).await {
            note(format_args!("error: {}", explain(&error)));
        }
    }
    data.publish_connection(system.connection())?;
    welcome::print(system.url(), data);
    loop {
        sleep(Duration::from_secs(1)).await;
        data.link_socket()?;
        system.revive()?;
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
