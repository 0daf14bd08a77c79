//! `commonplace migrate`

use super::database::Database;
use crate::client::note;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    commonplace_database::migrate(&options.database.connect().await?).await?;
    note("The database is up to date.");
    Ok(())
}
