//! Gets a message to the gateway, which is started first if it is the local one.

use std::time::{Duration, Instant};

use anyhow::bail;
use commonplace_client::{Client, Error};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::sleep};

use crate::{
    cli::connection::{ConnectionOptions, Target},
    up::LocalServer,
};

/// The requests that are at the gateway at once.
const MAX_RUNNING: usize = 16;
/// How long a local server that claims to be ready may refuse connections, while it revives its gateway.
const REVIVAL_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
pub(super) const LOST: &str = "the gateway's answer was lost, so a write may or may not have landed: \
    read first, and repeat it only if it is missing, with the hash that you read as replaces";

pub(super) struct Gateway {
    options: ConnectionOptions,
    /// `None` if the gateway is not this bridge's to start.
    local: Option<LocalServer>,
    /// The last client, which keeps its connections for as long as the target stays the same.
    client: Mutex<Option<(Target, Client)>>,
    slots: Semaphore,
}

impl Gateway {
    /// Fails for options that can never work.
    pub(super) fn new(options: ConnectionOptions) -> anyhow::Result<Self> {
        let local = options.local_dir()?.map(|dir| LocalServer::of(&dir)).transpose()?.flatten();
        match local {
            Some(_) => options.check_without_server()?,
            None => drop(options.connect()?),
        }
        Ok(Self { options, local, client: Mutex::default(), slots: Semaphore::new(MAX_RUNNING) })
    }

    pub(super) fn local(&self) -> Option<&LocalServer> {
        self.local.as_ref()
    }

    /// Whether a request would have to wait for the local server, and then act as its admin.
    pub(super) fn is_starting_for_admin(&self) -> bool {
        self.options.uses_local_token() && self.local().is_some_and(|local| !local.is_ready())
    }

    /// The status and body of the answer. A message that may have arrived is never sent again.
    pub(super) async fn post(
        &self,
        tools: &str,
        headers: &[(&str, &str)],
        message: Vec<u8>,
    ) -> anyhow::Result<(u16, String)> {
        let _slot = self.slots.acquire().await?;
        let mut first_failure = None;
        loop {
            if let Some(local) = &self.local {
                local.ensure_ready().await?;
            }
            let failure = match self.client() {
                Ok(client) => match client.post_mcp(tools, headers, message.clone()).await {
                    Err(error @ Error::Unreachable { .. }) => error.into(),
                    Err(Error::Interrupted(cause)) => bail!("{LOST}: {cause}"),
                    outcome => return Ok(outcome?),
                },
                // The server has stopped since it was found ready, and taken its address with it.
                Err(error) if self.local().is_some_and(|local| !local.is_ready()) => error,
                Err(error) => return Err(error),
            };
            let since = *first_failure.get_or_insert_with(Instant::now);
            if self.local.is_none() || since.elapsed() > REVIVAL_TIMEOUT {
                return Err(failure);
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// A client for where the gateway is now, since a restart may change its port and its token.
    fn client(&self) -> anyhow::Result<Client> {
        let target = self.options.target()?;
        let mut last = self.client.lock();
        if let Some((_, client)) = last.as_ref().filter(|(last, _)| *last == target) {
            return Ok(client.clone());
        }
        let client = self.options.connect_to(&target)?;
        *last = Some((target, client.clone()));
        Ok(client)
    }
}
