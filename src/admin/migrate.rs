//! `commonplace migrate`

use super::database::Database;
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    commonplace_postgres::migrate(&options.database.options()?).await?;
    note("The database is up to date.");
    Ok(())
}
