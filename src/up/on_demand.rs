//! The local server, for a command that starts it whenever it is needed.

use std::{path::Path, time::Duration};

use anyhow::ensure;

use super::{
    credentials::ADMIN_TOKEN,
    data::secret_file,
    launch::Launcher,
    lock::{self, Phase, SERVER_LOCK},
    start_settings::StartSettings,
};
use crate::{settings::CONNECTION_FILE, terminal::note};

/// The start goes on after this, so a later request may find the server ready.
const START_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Clone)]
pub(crate) struct LocalServer(Launcher);

impl LocalServer {
    /// The server of `dir`, or `None` if that only holds the address of one that someone else runs.
    pub(crate) fn of(dir: &Path) -> anyhow::Result<Option<Self>> {
        // A server makes its lock before its connection file, and never removes the lock.
        if dir.join(CONNECTION_FILE).exists() && !dir.join(SERVER_LOCK).exists() {
            return Ok(None);
        }
        Ok(Some(Self(Launcher::new(dir)?)))
    }

    /// Only then is `connection.env` true: a crash leaves one whose port anyone may have taken.
    pub(crate) fn is_ready(&self) -> bool {
        matches!(lock::find(&self.0.dir), Ok(Some(holder)) if holder.phase == Phase::Ready)
    }

    /// Starts it if need be, and does not wait until it is ready.
    pub(crate) async fn start(&self) -> anyhow::Result<()> {
        if !self.is_ready() {
            self.0.launch(settings).await?;
        }
        Ok(())
    }

    /// Starts it if need be, and waits until it is ready.
    pub(crate) async fn ensure_ready(&self) -> anyhow::Result<()> {
        if !self.is_ready() {
            let mut launched = self.0.launch(settings).await?;
            self.0.await_ready(&mut launched, START_TIMEOUT, false).await?;
        }
        Ok(())
    }
}

/// The directory's own settings, so that it does not matter which client happens to start the server.
fn settings(dir: &Path) -> anyhow::Result<StartSettings> {
    let given = StartSettings::given(dir, None);
    let Some(remembered) = StartSettings::remembered(dir)? else {
        // The defaults might open another database than the one that holds the user's documents.
        ensure!(
            !secret_file(dir, ADMIN_TOKEN).exists(),
            "{} is missing, so it is not known how to start this server: \
             run `commonplace up --detach` once, with the options that you use",
            StartSettings::file(dir).display()
        );
        return Ok(given.without_otel());
    };
    let ignored = given.differing_from(&remembered);
    if !ignored.is_empty() {
        note(format_args!(
            "note: the server starts with the settings in {}, so the environment's {} is ignored",
            StartSettings::file(dir).display(),
            ignored.join(", ")
        ));
    }
    Ok(remembered)
}
