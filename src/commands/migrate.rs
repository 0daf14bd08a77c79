//! `commonplace migrate`

use super::database::Database;
use crate::client::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    options.database.migrate().await?;
    note("The database is up to date.");
    Ok(())
}
