//! `commonplace moderate`

use commonplace_engram::Moderation;

use super::database::Database;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    moderation: Moderation,
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    println!("{}", options.moderation.apply(&options.database.options()?).await?);
    Ok(())
}
