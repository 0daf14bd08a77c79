//! What every session needs of its server, whatever that server's defaults are.

use std::io;

use sqlx::{ConnectOptions, PgConnection, postgres::PgConnectOptions};

/// These override the defaults of the server, the database and the role.
pub(crate) const SETTINGS: [(&str, &str); 9] = [
    // A writer takes a lock and must then see what was committed while it waited.
    ("default_transaction_isolation", "read committed"),
    ("standard_conforming_strings", "on"),
    ("array_nulls", "on"),
    ("bytea_output", "hex"),
    ("jit", "off"),
    // A migration may take long. Services set limits of their own.
    ("statement_timeout", "0"),
    ("lock_timeout", "0"),
    ("idle_session_timeout", "0"),
    // A frozen replica must not keep its locks.
    ("idle_in_transaction_session_timeout", "10s"),
];

/// The settings that depend on the server: an acknowledged write must be on disk, while a stronger
/// `synchronous_commit` stays, and only Postgres 17 and later know `transaction_timeout`.
const ADJUST: &str = "
    SELECT CASE WHEN current_setting('synchronous_commit') = 'off'
                THEN set_config('synchronous_commit', 'on', false) END,
           CASE WHEN current_setting('transaction_timeout', true) <> '0'
                THEN set_config('transaction_timeout', '0', false) END";

/// Opens a connection outside any pool.
pub(crate) async fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let mut connection = options.connect().await?;
    begin(&mut connection).await?;
    Ok(connection)
}

/// Makes a new connection fit for use, or fails if its server is not.
pub(crate) async fn begin(connection: &mut PgConnection) -> sqlx::Result<()> {
    require_primary(connection).await?;
    sqlx::query(ADJUST).persistent(false).execute(connection).await.map(drop)
}

/// Fails on a standby, and on a primary that was made read-only, as is done to the old one in a
/// switchover. Either may lack the latest writes, so it is treated like a server that is away.
pub(crate) async fn require_primary(connection: &mut PgConnection) -> sqlx::Result<()> {
    let read_only = sqlx::query_scalar("SELECT current_setting('transaction_read_only') = 'on'");
    if read_only.fetch_one(connection).await? {
        return Err(
            io::Error::other("the server is a standby or read-only, not the primary").into()
        );
    }
    Ok(())
}
