//! `commonplace verify`

use anyhow::ensure;
use clap::builder::StringValueParser;

use super::database::{Database, all_tenants};
use crate::{
    environment::{Given, WithSource},
    terminal::{counted, note, print_line, progress},
};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only this tenant
    #[arg(long, value_parser = WithSource(StringValueParser::new()))]
    tenant: Option<Given<String>>,
    #[command(flatten)]
    database: Database,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let admin = options.database.connect().await?;
    let mut tenants = all_tenants(&admin).await?;
    if let Some(Given { value: name, is_typed }) = &options.tenant {
        if !is_typed {
            note(format_args!("note: only {name} is checked, as COMMONPLACE_TENANT is set"));
        }
        tenants.retain(|tenant| tenant.name.as_str() == name);
        ensure!(!tenants.is_empty(), "there is no tenant {name}: see `commonplace tenant list`");
    }

    let bar = progress("Verifying", tenants.len());
    let mut damaged = 0;
    for tenant in bar.wrap_iter(tenants.iter().map(|tenant| &tenant.name)) {
        let found = admin.verify(tenant).await?;
        let mut lines = found.faults;
        if lines.is_empty() {
            let revisions = counted(found.revisions as usize, "revision");
            let documents = counted(found.documents as usize, "document");
            let caveat = if found.other_compiler { "; digest is of another compiler" } else { "" };
            lines.push(format!("ok ({revisions}, {documents}{caveat})"));
        } else {
            damaged += 1;
        }
        for line in lines {
            bar.suspend(|| print_line(&format!("{tenant}: {line}")))?;
        }
    }
    ensure!(damaged == 0, "{} damaged: restore from a backup", counted(damaged, "tenant"));
    Ok(())
}
