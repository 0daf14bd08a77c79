//! The one place where database errors are classified.

use std::time::Duration;

use commonplace_runtime::{metrics::METRICS, traced};
use commonplace_types::{Error, Reason, Result};
use sqlx::postgres::{PgDatabaseError, PgSeverity};

/// Runs a statement with a time limit, in a span, and classifies its error.
///
/// The limit is ours, not the server's, so it also holds when Postgres is frozen or cut off.
pub trait TimeLimit<T>: Future<Output = sqlx::Result<T>> + Send + Sized {
    /// For a statement that cannot have made anything durable if it fails: a read, or a write
    /// inside a transaction.
    fn within(self, name: &'static str, limit: Duration) -> impl Future<Output = Result<T>> + Send {
        async move { limited(name, limit, self).await.map_err(classify) }
    }

    /// For `COMMIT`, or a write outside a transaction: unless Postgres itself refuses it, its
    /// outcome is unknown. Run it on a connection already acquired, in a task that is not dropped.
    fn commits_within(
        self,
        name: &'static str,
        limit: Duration,
    ) -> impl Future<Output = Result<T>> + Send {
        async move {
            limited(name, limit, self).await.map_err(|error| match server_error(&error) {
                Some(refusal) if refusal.severity() == PgSeverity::Error => classify(error),
                _ => {
                    note_full_disk(&error);
                    Error::indeterminate(describe(&error))
                }
            })
        }
    }
}

impl<T, F: Future<Output = sqlx::Result<T>> + Send> TimeLimit<T> for F {}

async fn limited<T>(
    name: &'static str,
    limit: Duration,
    query: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let outcome = tokio::time::timeout(limit, traced(name, query)).await;
    outcome.unwrap_or_else(|_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())))
}

/// Tells an outage, which is worth a retry, from a fault of ours.
pub fn classify(error: sqlx::Error) -> Error {
    // Connection, read-only standby, login, rollback, missing database, resources, lock, operator
    // intervention and I/O; then a table or function that is missing during a restore.
    const OUTAGES: [&str; 11] =
        ["08", "25", "28", "40", "3D", "53", "55", "57", "58", "42P01", "42883"];
    if note_full_disk(&error) {
        let message =
            "the database's disk is full: nothing was written, and an operator must make room";
        return Error::new(Reason::Unavailable, message)
            .because(format_args!("the disk is full: {}", describe(&error)));
    }
    let outage = match server_error(&error) {
        Some(refusal) => OUTAGES.iter().any(|class| refusal.code().starts_with(class)),
        None => {
            use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
            matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed)
        }
    };
    if !outage {
        return Error::internal(describe(&error));
    }
    METRICS.refused("database");
    Error::unavailable(describe(&error))
}

/// Whether `error` says that the server's disk is full, which is then counted for its alert.
fn note_full_disk(error: &sqlx::Error) -> bool {
    let is_full = server_error(error).is_some_and(|refusal| refusal.code() == "53100");
    METRICS.disk_full_errors.inc_by(is_full.into());
    is_full
}

fn server_error(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

/// Leaves out the server's detail, which may quote a row.
fn describe(error: &sqlx::Error) -> String {
    match server_error(error) {
        Some(refusal) => format!("postgres {}: {}", refusal.code(), refusal.message()),
        None => format!("postgres: {error}"),
    }
}
