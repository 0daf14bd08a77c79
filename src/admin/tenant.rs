//! `commonplace tenant`

use std::num::NonZero;

use anyhow::ensure;
use commonplace_commit::admin::{Admin, Tenant};
use commonplace_types::TenantName;

use super::database::{Database, all_tenants};
use crate::{
    confirmation::Confirmation,
    terminal::{counted, note, print_line},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List tenants and their sizes as TSV
    List(Database),
    /// Delete a tenant with its documents, history and tokens
    Delete(Target),
    /// Drop a tenant's old revisions, and the text that only they held
    Prune {
        /// How many of the newest revisions to keep
        #[arg(long, value_name = "N")]
        keep: NonZero<u32>,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The tenant
    #[arg(value_name = "TENANT", required_unless_present = "tenant")]
    name: Option<String>,
    /// The same, as other commands take it
    #[arg(long)]
    tenant: Option<String>,
    #[command(flatten)]
    confirmation: Confirmation,
    #[command(flatten)]
    database: Database,
}

impl Target {
    /// The tenant and its database, once the user has agreed to the `action` on it.
    async fn confirm(
        self,
        action: impl FnOnce(&str) -> String,
    ) -> anyhow::Result<(TenantName, Admin)> {
        if let (Some(name), Some(other)) = (&self.name, &self.tenant) {
            ensure!(name == other, "both {name} and {other} are named: give one tenant");
        }
        let tenant: TenantName = self.name.or(self.tenant).unwrap_or_default().parse()?;
        let admin = self.database.connect().await?;
        self.confirmation.ask(&action(&tenant))?;
        Ok((tenant, admin))
    }
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::List(database) => {
                let tenants = all_tenants(&database.connect().await?).await?;
                print_line("tenant\tdocuments\tbytes\trevision\thistory_bytes")?;
                for Tenant { name, head, history_bytes } in tenants {
                    let revision =
                        head.revision.committed().map_or("-".into(), |id| id.to_string());
                    print_line(&format!(
                        "{name}\t{}\t{}\t{revision}\t{history_bytes}",
                        head.size.documents, head.size.bytes
                    ))?;
                }
            }
            Self::Delete(target) => {
                let action =
                    |it: &str| format!("delete {it} with its documents, history and tokens");
                let (tenant, admin) = target.confirm(action).await?;
                admin.delete_tenant(tenant.clone()).await?;
                note(format_args!("Deleted {tenant}."));
            }
            Self::Prune { keep, target } => {
                let action = |it: &str| format!("drop all revisions of {it} but the newest {keep}");
                let (tenant, admin) = target.confirm(action).await?;
                let dropped = admin.prune(&tenant, keep).await?;
                note(format_args!("Dropped {}.", counted(dropped as usize, "revision")));
            }
        }
        Ok(())
    }
}
