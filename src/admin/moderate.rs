//! `commonplace moderate`

use commonplace_engram::Moderation;

use super::database::Database;
use crate::confirmation::Confirmation;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    moderation: Moderation,
    #[command(flatten)]
    confirmation: Confirmation,
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let database = options.database.options()?;
    if let Some(id) = options.moderation.erases() {
        options.confirmation.ask(&format!("erase the text of engram {id}"))?;
    }
    println!("{}", options.moderation.apply(&database).await?);
    Ok(())
}
