//! Writing a tenant's documents to a folder: `export`.

mod destination;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use commonplace_client::{Client, api};
use commonplace_types::Address;
use destination::{Destination, Saved};

use super::{
    options::{At, note_redacted},
    run::Run,
};
use crate::terminal::{counted, note, print_line, progress};

/// Write every document to DIR/BUNDLE/PATH, byte for byte
///
/// Nothing is overwritten, and no link inside DIR is followed. A document that cannot be written is
/// named, the others are written, and the exit status is 1.
#[derive(clap::Args)]
pub(crate) struct Export {
    /// Where to write; it is created if need be
    dir: PathBuf,
    #[command(flatten)]
    at: At,
}

impl Run for Export {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let mut export = client.export(self.at.revision(client).await?.as_deref()).await?;
        note_redacted(&export);
        let dir = self.dir.display();
        let mut destination =
            Destination::open(&self.dir).with_context(|| format!("cannot write to {dir}"))?;

        let bar = progress("Exporting", export.value.total().unwrap_or_default());
        let (mut written, mut present, mut failed) = (0, 0, 0);
        while let Some(api::ExportedDocument { bundle, path, content, .. }) =
            export.value.next().await?
        {
            // An address has no `..` and no leading `/`, whatever the server sent.
            let address = Address::new(&bundle, &path).map_err(anyhow::Error::from);
            match address.and_then(|address| destination.save(&address, &content)) {
                Ok(Saved::Written) => written += 1,
                Ok(Saved::AlreadyThere) => present += 1,
                Err(cause) => {
                    bar.suspend(|| note(format_args!("cannot write {bundle}/{path}: {cause:#}")));
                    failed += 1;
                }
            }
            bar.inc(1);
        }
        drop(bar);

        let mut report = format!("Wrote {} to {dir}", counted(written, "file"));
        if let Some(revision) = export.revision {
            report += &format!(" from revision {revision}");
        }
        if present > 0 {
            report += &format!("; found {} already there", counted(present, "identical file"));
        }
        let printed = print_line(&(report + "."));
        let failures = counted(failed, "document");
        ensure!(
            failed == 0,
            "{failures} could not be written: try an empty folder, or, if this disk cannot hold a \
             name, change it with `commonplace move`"
        );
        printed
    }
}
