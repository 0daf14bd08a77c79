//! Watches whether a primary answers.

use std::{io::ErrorKind, time::Duration};

use commonplace_runtime::report_primary;
use sqlx::PgPool;
use tokio::time::{sleep, timeout};

use crate::{pool::CONNECT_TIMEOUT, session};

const PROBE_PAUSE: Duration = Duration::from_secs(1);
const PROBE_PAUSE_WHILE_AWAY: Duration = Duration::from_millis(250);

/// Keeps readiness and the metric true to whether a primary answers, even while no request asks.
/// It has a connection of its own, so that a busy pool is not taken for an outage.
pub async fn probe_forever(pool: PgPool) {
    let options = pool.connect_options();
    let mut open = None;
    let mut answered = true;
    loop {
        let probe = async {
            if let Some(mut connection) = open.take()
                && session::require_primary(&mut connection).await.is_ok()
            {
                return Ok(connection);
            }
            session::connect(&options).await
        };
        let outcome = timeout(CONNECT_TIMEOUT, probe).await;
        match outcome.unwrap_or_else(|_| Err(sqlx::Error::Io(ErrorKind::TimedOut.into()))) {
            Ok(connection) => open = Some(connection),
            Err(cause) if answered => tracing::warn!(%cause, "no Postgres primary answers"),
            Err(_) => {}
        }
        if open.is_some() && !answered {
            tracing::info!("Postgres is back");
        }
        answered = open.is_some();
        report_primary(answered);
        sleep(if answered { PROBE_PAUSE } else { PROBE_PAUSE_WHILE_AWAY }).await;
    }
}
