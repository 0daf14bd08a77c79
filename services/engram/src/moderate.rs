//! What an operator can do to an engram.

use anyhow::{Context, ensure};
use clap::ValueEnum;
use commonplace_postgres::DatabaseOptions;
use sqlx::PgConnection;

use crate::{SESSION, id::Id, search::index};

/// Whether an engram's text is served.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum State {
    /// Served to everyone
    Visible,
    /// Removed while you decide
    Quarantined,
    /// Removed by your decision
    Tombstoned,
}

/// The category of a decision.
#[derive(Clone, Copy, ValueEnum)]
enum Reason {
    Privacy,
    Spam,
    Safety,
    Legal,
    Other,
}

/// One decision about one engram.
#[derive(clap::Args)]
pub struct Moderation {
    /// The engram's id
    #[arg(value_parser = |id: &str| Id::parse("the id", id))]
    id: Id,
    /// Its new state
    state: State,
    /// The category, which readers of a removed engram see
    #[arg(long)]
    reason: Reason,
    /// Also destroy its text, words and hashes; this cannot be undone
    #[arg(long)]
    erase: bool,
}

impl Moderation {
    /// The id of the engram whose text this destroys, if it does.
    pub fn erases(&self) -> Option<String> {
        self.erase.then(|| self.id.to_string())
    }

    /// Applies and records the decision in one transaction. Every request that begins after it
    /// returns sees the result. It gives a line that says what was done.
    pub async fn apply(&self, database: &DatabaseOptions) -> anyhow::Result<String> {
        let id = self.id;
        let is_visible = self.state == State::Visible;
        ensure!(!(is_visible && self.erase), "--erase needs the state quarantined or tombstoned");
        let pool = database.connect(&[SESSION, &[("statement_timeout", "60s")]].concat()).await?;
        let mut transaction = pool.begin().await.context("cannot reach Postgres")?;
        if self.erase {
            index::lock(&mut transaction).await?;
        }
        let row = sqlx::query_as(
            "SELECT seq, state, content IS NULL FROM engrams WHERE id = $1 FOR UPDATE",
        );
        let row = row.bind(id).fetch_optional(&mut *transaction).await?;
        let (seq, previous, was_erased): (i64, String, bool) = row.ok_or(id.not_found())?;
        ensure!(!(is_visible && was_erased), "engram {id} was erased, so it cannot be visible");

        let state = name(self.state);
        sqlx::query(
            "WITH audited AS (
                 INSERT INTO engram_moderations (engram, state, reason, previous, erased)
                 VALUES ($1, $2, $3, $4, $5)
             )
             UPDATE engrams SET state = $2, reason = CASE WHEN $2 <> 'visible' THEN $3 END
             WHERE id = $1",
        )
        .bind(id)
        .bind(&state)
        .bind(name(self.reason))
        .bind(&previous)
        .bind(self.erase)
        .execute(&mut *transaction)
        .await?;
        if self.erase {
            erase(&mut transaction, id, seq).await?;
        }
        // Take the board's lock last, so that writers are blocked only during the commit.
        sqlx::query("SELECT lock_engram_board()").execute(&mut *transaction).await?;
        transaction.commit().await?;
        let erased = if self.erase || was_erased { ", and its text is erased" } else { "" };
        Ok(format!("{id} was {previous}; it is now {state}{erased}."))
    }
}

/// The database spells a value as the command line does.
fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no variant is hidden").get_name().into()
}

async fn erase(connection: &mut PgConnection, id: Id, seq: i64) -> sqlx::Result<()> {
    let query = sqlx::query(
        "WITH forgotten AS (UPDATE engram_keys SET request = '' WHERE engram = $1)
         UPDATE engrams SET content = NULL, words = '' WHERE id = $1",
    );
    query.bind(id).execute(&mut *connection).await?;
    index::rebuild_around(connection, seq).await
}
